"""Random steps, claims, observations, resets and reloads do to a Run what they do to the model."""

import json
import tempfile
from datetime import UTC, datetime, timedelta
from functools import cache
from pathlib import Path

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

import agent_graph
from agent_graph import AgentGraphError, Run
from tests.support.providers import write_provider
from tests.support.random_loops import policy_file, random_plan
from tests.support.run_model import ModelRun, RefusedError

START = datetime(2026, 1, 1, tzinfo=UTC)
LEASE = 10
PICK = st.integers(0, 59)


@cache
def loaded(seed):
    plan = random_plan(seed)
    with tempfile.TemporaryDirectory() as folder:
        files = policy_file(plan.policy)
        manifest = write_provider(Path(folder), *plan.graphs.values(), files=files)
        return plan, agent_graph.load(manifest)


def pick(items, number):
    return sorted(items)[number % len(items)]


class Runs(RuleBasedStateMachine):
    @initialize(seed=st.integers(0, 79))
    def start(self, seed):
        self.plan, self.provider = loaded(seed)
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

    @precondition(lambda self: self.model.result.candidates)
    @rule(picks=st.lists(st.tuples(PICK, PICK, st.sampled_from("ab")), min_size=1, max_size=4))
    def step_what_is_offered(self, picks):
        for node, word, value in picks:
            if offered := self.model.result.candidates:
                key = pick(offered, node)
                self.step(key, pick([*["completed"] * 2, *self.plan.listed(key)], word), value)

    @rule(node=PICK, outcome=st.sampled_from(["completed", "failed", "skipped", "partial"]))
    def step_any_node(self, node, outcome):
        self.step(pick(self.plan.nodes, node), outcome, "a")

    @rule(node=PICK, by=st.sampled_from(["one", "two"]), wait=st.sampled_from([0, 0, LEASE]))
    def claim(self, node, by, wait):
        self.time += wait
        key = pick({*self.model.result.candidates, *self.model.claims} or self.plan.work, node)
        number = len(self.run.events) + 1
        if self.both(
            lambda run, now: run.claim(self.provider, key, by=by, lease=LEASE, now=now)[0],
            lambda model: model.claim(key, by, number, self.time, self.time + LEASE),
        ):
            self.claims.append((-number, key))

    @precondition(lambda self: self.claims)
    @rule(which=st.integers(0, 2), outcome=st.sampled_from(["completed", "failed"]))
    def step_with_a_claim(self, which, outcome):
        number, key = pick(self.claims, which)
        self.step(key, outcome, "b", -number)

    @rule(changes=st.lists(st.tuples(PICK, PICK), min_size=1, max_size=2))
    def observe(self, changes):
        paths = {"ready"}.union(*map(self.plan.evidence, self.plan.work))
        values = {"ready": [True, True, None], "built": [True, None]}
        patch = {}
        for path, value in changes:
            choices = values.get(name := pick(paths, path), ["a", "b", "passed", None])
            patch[name] = choices[value % len(choices)]
        if self.both(lambda run, now: run.patch_facts(patch), lambda model: model.observe(patch)):
            self.note_evidence(patch, len(self.run.events))

    @rule(node=PICK, downstream=st.booleans())
    def reset(self, node, downstream):
        key = pick(self.plan.nodes, node)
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


TestRuns = Runs.TestCase
TestRuns.settings = settings(
    max_examples=60,
    stateful_step_count=30,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
