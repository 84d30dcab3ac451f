"""A host with one Run in memory and a clock, to tell a Run's story in few words."""

from datetime import UTC, datetime, timedelta

from agent_graph import LateReportError, Run
from tests.support.shipping import offered

LEASE = 10


class Host:
    def __init__(self, provider, **start):
        self.provider = provider
        self.now = datetime(2026, 1, 1, tzinfo=UTC)
        self.run = Run.start(provider.graph("main"), history=True, now=self.now, **start)

    def step(self, name, outcome="completed", patch=None, **more):
        try:
            self.run = self.run.step(
                self.provider, f"main/{name}", outcome, patch=patch, now=self.now, **more
            )
        except LateReportError as error:
            self.run = error.run
            raise
        return self

    def observe(self, patch, **more):
        self.run = self.run.patch_facts(patch, now=self.now, **more)
        return self

    def claim(self, name, by="worker"):
        key = name and f"main/{name}"
        self.run, claim = self.run.claim(self.provider, key, by=by, lease=LEASE, now=self.now)
        return claim

    def cancel(self, **more):
        self.run = self.run.cancel(self.provider, now=self.now, **more)
        return self

    def wait(self, seconds, ticks=True):
        self.now += timedelta(seconds=seconds)
        self.run = self.run.tick(now=self.now) if ticks else self.run
        return self

    def let_leases_end(self):
        return self.wait(LEASE)

    @property
    def offered(self):
        return offered(self.run, self.provider)

    @property
    def outcomes(self):
        return {key.removeprefix("main/"): each for key, each in self.run.state().outcomes.items()}

    @property
    def attempts(self):
        counts = self.run.status(self.provider).attempts
        return {key.removeprefix("main/"): count for key, count in counts.items()}

    @property
    def last_event(self):
        return self.run.events[-1]["type"]
