"""Whatever a host sends, and in whatever order, a Run keeps its guarantees."""

import json
import tempfile
from collections import Counter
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
from agent_graph import AgentGraphError, LateReportError, Run
from agent_graph.api.run import program_of
from agent_graph.runs.deltas import has_value, value_at
from agent_graph.runs.graph import RunGraph
from tests.support.careless import awkward_files, random_patch
from tests.support.providers import write_provider

LEASE = 10
OUTCOMES = ["completed", "completed", "failed", "skipped", "partial", "unverified"]


@cache
def loaded(seed):
    graphs, files = awkward_files(seed)
    with tempfile.TemporaryDirectory() as folder:
        return agent_graph.load(write_provider(Path(folder), *graphs, files=files))


class CarelessHost(RuleBasedStateMachine):
    @initialize(seed=st.integers(0, 299))
    def start(self, seed):
        self.provider, self.now = loaded(seed), datetime(2026, 1, 1, tzinfo=UTC)
        self.program = program_of(self.provider.graph("main"))
        self.nodes = RunGraph.of(self.program).nodes
        self.work = [key for key, node in self.nodes.items() if node.takes_steps]
        self.checks = [each.definition.to_dict() for each in self.program.compiled.checks.values()]
        run = Run.start(self.provider.graph("main"), facts={"ready": True}, history=True)
        self.run = run.migrate(self.provider)
        self.claims, self.requests = [], 0
        self.begun = Counter()  # the tries of each one-off Action since the Graph last asked for it

    def send(self, change, *, by_operator=False):
        """Make a change twice under one request id, and check what it did."""
        before, self.requests = self.run, self.requests + 1
        sending = {"now": self.now, "request_id": str(self.requests)}
        try:
            self.run = change(before, **sending)
        except LateReportError as error:
            self.run = error.run
            assert self.run.state() == before.tick(now=self.now).state()
        except AgentGraphError:
            return []
        else:
            assert change(self.run, **sending).state() == self.run.state()
        events = self.run.events[len(before.events) :]
        if by_operator:
            self.begun.clear()
        else:
            self.an_ending_is_final(before)
            for event in events:
                self.no_effect_is_begun_twice(event)
                self.a_lap_leaves_nothing_old_downstream(event)
        return events

    def an_ending_is_final(self, before):
        old, new = (each.evaluate(self.provider) for each in (before, self.run))
        assert old.status_code != "complete" or (new.status_code, new.outcome) == (
            "complete",
            old.outcome,
        )

    def no_effect_is_begun_twice(self, event):
        """Only a repeat edge, which is the author's wish, has a one-off Action done again."""
        key, detail = event.get("node"), event.get("detail", {})
        earlier = self.run.state_at(event["sequence"] - 1)
        if any(each.repeats_in for each in self.nodes.values()):
            rearmed = self.program.trace(earlier)[1]
            for node in self.nodes.values():
                asks = [
                    source
                    for edge, source in node.repeats_in
                    if rearmed.outcome(source.key) in edge.outcomes
                    or earlier.outcomes.get(source.key) in edge.outcomes
                ]
                for each in [node, *node.downstream()] if asks else ():
                    self.begun.pop(each.key, None)
        if event["type"] == "claim.released":
            self.begun.pop(key, None)
        begins = event["type"] == "node.claimed" or (
            event["type"] == "run.stepped" and "claim" not in detail
        )
        if begins and self.nodes[key].is_one_off:
            self.begun[key] += 1
            assert self.begun[key] == 1, key

    def a_lap_leaves_nothing_old_downstream(self, event):
        after = self.run.state_at(event["sequence"])
        for key in event.get("detail", {}).get("laps", ()):
            for node in self.nodes[key].downstream():
                assert (
                    node.policy.keep
                    or node.key == event.get("node")
                    or node.key not in after.outcomes
                )

    def likely_node(self, data):
        offered = [each.key for each in self.program.decide(self.run.state()).candidates]
        return data.draw(st.sampled_from(offered * 5 + self.work))

    def patch(self, data, key=None):
        """The node's own evidence, and perhaps that of others, or an echo of the Run's facts."""
        own = [check.to_dict() for check in self.nodes[key].definition.satisfied_by] if key else []
        most = data.draw(st.sampled_from([0, 0, 1, 3])) if key else 3
        others = (
            data.draw(st.lists(st.sampled_from(self.checks), max_size=most)) if self.checks else []
        )
        return random_patch(
            lambda each: data.draw(st.sampled_from(each)), own + others, self.run.facts
        )

    def about(self, data):
        return data.draw(st.sampled_from([{"_laps": self.run.facts.get("_laps")}, None]))

    def step(self, data, key, claim=None):
        outcome, patch, about = (
            data.draw(st.sampled_from(OUTCOMES)),
            self.patch(data, key),
            self.about(data),
        )
        events = self.send(
            lambda run, **sending: run.step(
                self.provider, key, outcome, patch=patch, claim=claim, about=about, **sending
            )
        )
        for event in (each for each in events if each["type"] == "run.stepped"):
            before, after = (self.run.state_at(event["sequence"] - back) for back in (1, 0))
            self.only_its_own_evidence_came(self.nodes[key], before.facts, after.facts)
            if outcome != "completed":
                self.the_outcome_stands(self.nodes[key], after)

    def only_its_own_evidence_came(self, stepped, before, after):
        for path in {path for node in self.nodes.values() for path in node.evidence}:
            is_own = any(f"{each}.".startswith(f"{path}.") for each in stepped.named_paths)
            is_around = any(
                each.startswith(f"{path}.") for n in self.nodes.values() for each in n.evidence
            )
            if has_value(after, path) and not (is_own or is_around):
                assert value_at(after, path) == value_at(before, path), path

    def the_outcome_stands(self, node, after):
        others = {
            path for each in self.nodes.values() if each is not node for path in each.named_paths
        }
        if set(node.evidence) - others:
            assert not all(check.holds_in(after) for check in node.checks)

    @rule(data=st.data(), count=st.integers(1, 4))
    def take_steps(self, data, count):
        for _ in range(count):
            self.step(data, self.likely_node(data))

    @rule(data=st.data(), by=st.sampled_from(["one", "two"]), names_it=st.booleans())
    def claim(self, data, by, names_it):
        key = self.likely_node(data) if names_it else None
        events = self.send(
            lambda run, **sending: run.claim(self.provider, key, by=by, lease=LEASE, **sending)[0]
        )
        self.claims += [(e["sequence"], e["node"]) for e in events if e["type"] == "node.claimed"]

    @precondition(lambda self: self.claims)
    @rule(data=st.data(), use=st.sampled_from(["step", "step", "renew", "release"]))
    def use_a_claim_however_old(self, data, use):
        number, key = data.draw(st.sampled_from(self.claims[::-1]))
        if use == "step":
            self.step(data, key, number)
        else:
            self.send(lambda run, **sending: getattr(run, use)(number, **sending))

    @rule(ticks=st.booleans())
    def let_time_pass(self, ticks):
        self.now += timedelta(seconds=LEASE)
        if ticks:
            self.send(Run.tick)

    @rule(data=st.data(), how=st.sampled_from(["patch", "keys", "all"]))
    def observe(self, data, how):
        facts, about = self.patch(data), self.about(data)
        if how == "patch":
            self.send(lambda run, **sending: run.patch_facts(facts, about=about, **sending))
        else:
            self.send(
                lambda run, **sending: run.update_facts(
                    facts, replace_all=how == "all", about=about, **sending
                )
            )

    @rule(change=st.sampled_from(["grant", "withdraw", "checkpoint", "resume"]))
    def change_authorities(self, change):
        changes = {
            "grant": lambda run, **sending: run.set_authorities(["ship"], **sending),
            "withdraw": lambda run, **sending: run.set_authorities([], **sending),
            "checkpoint": lambda run, **sending: run.checkpoint("saved", **sending)[0],
            "resume": lambda run, **sending: run.resume("saved", **sending),
        }
        self.send(changes[change])

    @rule(data=st.data(), change=st.sampled_from(["reset", "reset all", "record", "migrate"]))
    def operate(self, data, change):
        key = self.likely_node(data)
        changes = {
            "reset": lambda run, **sending: run.reset(self.provider, key, **sending),
            "reset all": lambda run, **sending: run.reset(
                self.provider, key, downstream=True, **sending
            ),
            "record": lambda run, **sending: run.record(key, "completed", **sending),
            "migrate": lambda run, **sending: run.migrate(self.provider, **sending),
        }
        self.send(changes[change], by_operator=True)

    @invariant()
    def its_file_holds_all_that_it_knows(self):
        stored = Run.from_dict(json.loads(json.dumps(self.run.to_dict())))
        assert vars(stored._head) == vars(self.run._head)

    @invariant()
    def its_facts_fit_their_schema(self):
        if schema := self.program.definitions.policy.facts:
            schema.require_fit(self.run.facts)


@pytest.mark.parametrize("examples", [25, pytest.param(200, marks=pytest.mark.slow)])
def test_a_run_keeps_its_guarantees(examples):
    trials = settings(
        max_examples=examples,
        stateful_step_count=30,
        derandomize=True,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(CarelessHost, settings=trials)
