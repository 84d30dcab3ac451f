"""Since when each node has been offered, and what each event adds to the statistics.

No rule reads any of this. It is followed event by event, so that no command replays a history.
"""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import NamedTuple

from agent_graph.runs.events import (
    Claimed,
    Event,
    Expired,
    GaveUp,
    Migrated,
    Observed,
    Released,
    SteppedLate,
    is_step,
    with_keys_renamed,
)
from agent_graph_rulesets.language import Outcome


class Tally(NamedTuple):
    """One event's share of a node's statistics. The last two are milliseconds."""

    steps: int = 0
    failed: int = 0
    laps: int = 0
    expired: int = 0
    waiting: int | None = None
    working: int | None = None


@dataclass
class Waits:
    """Times, by state key."""

    offered: dict[str, int] = field(default_factory=dict)  # since it was offered, or last stepped
    claimed: dict[str, int] = field(default_factory=dict)  # its latest claim, until the step
    freed: dict[str, int] = field(default_factory=dict)  # its latest claim ended with no step
    finished_at: int | None = None

    def copy(self) -> "Waits":
        return Waits(self.offered.copy(), self.claimed.copy(), self.freed.copy(), self.finished_at)

    def note(self, event: Event, at: int) -> dict[str, Tally]:
        tallies = self._tallies(event, at)
        for key in event.aftermath.laps:
            tallies[key] = tallies.get(key, Tally())._replace(laps=1)
        return tallies

    def settle(self, offered: Collection[str], at: int, *, is_finished: bool) -> None:
        """Note where the Run stands after a change."""
        self.offered = {key: self.offered.get(key, at) for key in offered}
        if self.freed:
            self.freed = {key: time for key, time in self.freed.items() if key in offered}
        self.finished_at = (self.finished_at or at) if is_finished else None

    def _tallies(self, event: Event, at: int) -> dict[str, Tally]:
        what = event.what
        if is_step(what) or (isinstance(what, SteppedLate) and what.claim and not what.refusal):
            waiting = self._wait_ends(what.node, at)
            working = _between(self.claimed.pop(what.node, None), at)
            failed = int(what.outcome is Outcome.FAILED)
            if what.claim:  # the claim ended its wait
                return {what.node: Tally(steps=1, failed=failed, working=working)}
            return {what.node: Tally(steps=1, failed=failed, waiting=waiting)}
        match what:
            case Claimed(key):
                self.claimed[key] = at
                return {key: Tally(waiting=self._waited(key, at))}
            case Released(key):
                self.freed[key] = at
            case Expired(key):
                self.freed[key] = at
                return {key: Tally(expired=1)}
            case GaveUp(key, timed_out=True):
                return {key: Tally(waiting=self._wait_ends(key, at))}
            case Observed(seen_first=keys):
                return {
                    key: Tally(waiting=self._wait_ends(key, at))
                    for key in keys
                    if key not in self.claimed
                }
            case Migrated(renames):
                self.offered = with_keys_renamed(self.offered, renames)
                self.claimed = with_keys_renamed(self.claimed, renames)
                self.freed = with_keys_renamed(self.freed, renames)
        return {}

    def _waited(self, key: str, at: int) -> int | None:
        return _between(self.freed.pop(key, None) or self.offered.get(key), at)

    def _wait_ends(self, key: str, at: int) -> int | None:
        waited = self._waited(key, at)
        self.offered.pop(key, None)
        return waited


def _between(start: int | None, end: int) -> int | None:
    """To three digits, so that a percentile has few distinct values to count."""
    if start is None:
        return None
    duration = max(end - start, 0)
    return duration if duration < 1000 else round(duration, 3 - len(str(duration)))
