"""Random steps, claims, observations, resets and reloads do to a Run what they do to the model."""

import json
import random
import tempfile
from datetime import UTC, datetime, timedelta
from functools import cache
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

import agent_graph
from agent_graph import AgentGraphError, Run
from tests.support.providers import write_provider
from tests.support.random_loops import policy_file, random_plan
from tests.support.run_model import ModelRun, RefusedError

START = datetime(2026, 1, 1, tzinfo=UTC)
LEASE = 10


@cache
def loaded(seed):
    plan = random_plan(seed)
    with tempfile.TemporaryDirectory() as folder:
        files = policy_file(plan.policy)
        manifest = write_provider(Path(folder), *plan.graphs.values(), files=files)
        return plan, agent_graph.load(manifest)


class Runs(RuleBasedStateMachine):
    @initialize(seed=st.integers())
    def start(self, seed):
        self.rng = random.Random(seed)  # Hypothesis's own draws favour the first node too much
        self.plan, self.provider = loaded(self.rng.randrange(200))
        self.run = Run.start(self.provider.graph("main"), facts={"ready": True}, history=True)
        self.model, self.time = ModelRun(self.plan, {"ready": True}), 0
        self.states, self.claims = [self.run.state()], []
        self.done_at = {}  # by key: the event that last gave the node an outcome or evidence
        self.changed_at = {}  # by key: the event at which its work was last done again

    def both(self, change_run, change_model):
        model, refusal, before = self.model.copy(), None, self.run
        try:
            change_model(model)
        except RefusedError as error:
            refusal = error.args[0]
        try:
            self.run = change_run(before, START + timedelta(seconds=self.time))
        except AgentGraphError as error:
            assert error.code == refusal, error.message
            return False
        assert refusal is None
        self.model, events = model, self.run.events[len(before.events) :]
        self.states += [self.run.state_at(event["sequence"]) for event in events]
        for event in events:
            if event["type"] in ("run.stepped", "run.gave-up"):
                self.done_at[event["node"]] = event["sequence"]
            self.changed_at |= dict.fromkeys(event["detail"].get("laps", ()), event["sequence"])
        return True

    def note_evidence(self, patch, number):
        given = {path for path, value in patch.items() if value is not None}
        self.done_at |= {key: number for key in self.plan.work if given & self.plan.evidence(key)}

    def step(self, key, outcome, value, claim=None):
        checks = self.plan.checks(key) if outcome == "completed" else []
        patch, number = {c["path"]: c.get("equals", value) for c in checks}, len(self.run.events)
        if self.both(
            lambda run, now: run.step(
                self.provider, key, outcome, patch=patch, claim=claim, now=now
            ),
            lambda model: model.step(key, outcome, patch, claim, self.time),
        ):
            self.note_evidence(patch, number + 1)

    def pick(self, items):
        return self.rng.choice(sorted(items))

    def work(self):
        """Each rule first takes the Run some way on, or few Runs would come to their second lap."""
        for _ in range(self.rng.randint(0, 4)):
            if not (offered := self.model.result.candidates):
                return
            key = self.pick(offered)
            self.step(key, self.pick(["completed", *self.plan.listed(key)]), self.pick("aab"))
            self.agrees()

    @rule()
    def step_any_node(self):
        self.work()
        key = self.pick(self.rng.choice([self.plan.nodes, self.model.attempts or self.plan.work]))
        self.step(key, self.pick(["completed", "failed", "skipped", "partial"]), "a")

    @rule(by=st.sampled_from(["one", "two"]), wait=st.sampled_from([0, LEASE]))
    def claim(self, by, wait):
        self.work()
        self.time += wait
        key = self.pick({*self.model.result.candidates, *self.model.claims} or self.plan.work)
        number = len(self.run.events) + 1
        if self.both(
            lambda run, now: run.claim(self.provider, key, by=by, lease=LEASE, now=now)[0],
            lambda model: model.claim(key, by, number, self.time, self.time + LEASE),
        ):
            self.claims.append((number, key))

    @precondition(lambda self: self.claims)
    @rule()
    def step_with_a_claim(self):
        number, key = self.pick(self.claims[-3:])
        self.step(key, self.pick(["completed", "failed"]), "b", number)

    @rule()
    def observe(self):
        self.work()
        paths, patch = sorted({"ready"}.union(*map(self.plan.evidence, self.plan.work))), {}
        values = {"ready": [True, True, None], "built": [True, None]}
        for path in self.rng.choices(paths, k=self.rng.randint(1, 3)):
            patch[path] = self.rng.choice(values.get(path, ["a", "b", "passed", None]))
        if self.both(lambda run, now: run.patch_facts(patch), lambda model: model.observe(patch)):
            self.note_evidence(patch, len(self.run.events))

    @rule(downstream=st.booleans())
    def reset(self, downstream):
        self.work()
        key = self.pick(self.plan.nodes)
        self.both(
            lambda run, now: run.reset(self.provider, key, downstream=downstream),
            lambda model: model.reset(key, downstream),
        )

    @rule()
    def reload(self):
        self.run = Run.from_dict(json.loads(json.dumps(self.run.to_dict())))

    @invariant()
    def agrees(self):
        state, model = self.run.state(), self.model
        assert state.facts == model.facts | ({"_laps": model.laps} if model.laps else {})
        assert state.outcomes == model.outcomes
        status = self.run.status(self.provider)
        assert status.attempts == model.attempts
        assert status.evaluation.status_code == model.result.status

    @invariant()
    def nothing_downstream_counts_on_older_work(self):
        """Evidence that a fresh node shares is the one exception, which `check` warns of."""
        plan, state = self.plan, self.run.state()
        for redone, number in self.changed_at.items():
            for key in plan.downstream(redone).intersection(plan.work):
                others = set().union(*(plan.evidence(each) for each in plan.work if each != key))
                has_own = (plan.evidence(key) - others) & state.facts.keys()
                if (key in state.outcomes or has_own) and not plan.has(key, "keep"):
                    assert self.done_at[key] >= number, (key, redone)

    def teardown(self):
        if hasattr(self, "run"):
            assert [self.run.state_at(e["sequence"]) for e in self.run.events] == self.states


@pytest.mark.parametrize("examples", [30, pytest.param(150, marks=pytest.mark.slow)])
def test_real_runs_agree_with_the_model(examples):
    trials = settings(
        max_examples=examples,
        stateful_step_count=20,
        derandomize=True,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(Runs, settings=trials)
