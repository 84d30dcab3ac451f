"""A Run as a value, with its changes as pure functions."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

from agent_graph.api.graph import Graph, unsupported
from agent_graph.api.provider import Provider
from agent_graph.core.errors import AgentGraphError, require_type
from agent_graph.core.logs import warn
from agent_graph.core.serialisation import Json, fields_in
from agent_graph.evaluator.agent_graphs.program import AgentGraphProgram
from agent_graph.evaluator.projection import revision_of
from agent_graph.formats.files.document import Document
from agent_graph.formats.files.json_text import require_object
from agent_graph.formats.files.paths import PathLike, PathOrStream, absolute
from agent_graph.formats.files.writing import write_text
from agent_graph.formats.identity.collation import in_code_unit_order
from agent_graph.formats.schemas.exchange import RUN
from agent_graph.formats.schemas.validation import check_schema
from agent_graph.records.evaluation import Evaluation
from agent_graph.records.explanation import Explanation
from agent_graph.records.run import Claim, RunStatus, Timeline
from agent_graph.records.state import State, outcome_word, run_mismatch
from agent_graph.runs.account import past_of, timeline_of
from agent_graph.runs.changes import with_authorities, with_facts, with_record, with_reset
from agent_graph.runs.deltas import merge_patched
from agent_graph.runs.log import (
    RunLog,
    history_of,
    memory_of,
    moment,
    new_run,
    own_copy,
    state_of,
    with_event,
)
from agent_graph.runs.memory import FACTS_REPLACED, FACTS_UPDATED
from agent_graph.runs.migration import require_same_work, with_migration
from agent_graph.runs.steps import StepReport, with_claim, with_step
from agent_graph_rulesets.checks import ABSENT

_LONGEST_LEASE = 10**9  # seconds; much more would pass the last date that can be written


@dataclass(frozen=True)
class Run(RunLog):
    """A state and the numbered log of its changes. `outcomes` and `events` are as a file has them.

    A method that makes a change returns a new Run. Its event has the time `now`: by default, the
    present. Nothing is locked or written, so a host can keep Runs wherever it likes.
    """

    @classmethod
    def from_dict(cls, value: Mapping[str, Json]) -> "Run":
        """Validate and read what `to_dict` wrote."""
        check_schema(document := Document.given("the Run", value), RUN)
        lists = {name: tuple(document.value[name]) for name in ("authorities", "events")}
        return cls(**fields_in(cls, document.value | lists))

    @classmethod
    def start(
        cls,
        graph: Graph,
        *,
        workspace: PathLike = ".",
        facts: Mapping[str, Json] | None = None,
        authorities: Iterable[str] = (),
        history: bool = False,
        now: datetime | None = None,
    ) -> "Run":
        """A new Run. With `history`, its events keep enough to rebuild every earlier state."""
        require_type(Graph, "a Graph", graph=graph)
        state, folder = State(facts, None, authorities), str(absolute(workspace))
        program = program_of(graph)
        return new_run(cls, program, state, workspace=folder, with_history=history, now=now)

    def record(
        self, key: str, outcome: str, detail: Json = ABSENT, *, now: datetime | None = None
    ) -> "Run":
        """Record an outcome under a state key, whatever is offered, with any JSON `detail`."""
        require_type(str, "text", key=key)
        return with_record(self, key, outcome, detail, moment(now))

    def update_facts(
        self, facts: Mapping[str, Json], *, replace_all: bool = False, now: datetime | None = None
    ) -> "Run":
        """Merge facts by their top-level keys, or replace them all. New evidence starts a lap."""
        given = own_copy(require_object("facts", facts))
        kind, detail = FACTS_REPLACED if replace_all else FACTS_UPDATED, _keys(given)
        merged = given if replace_all else {**self.facts, **given}
        return with_facts(self, merged, {"type": kind, "detail": detail}, now)

    def patch_facts(self, patch: Mapping[str, Json], *, now: datetime | None = None) -> "Run":
        """Apply a JSON Merge Patch: objects merge at every depth, and null removes."""
        given = own_copy(require_object("a patch", patch))
        event = {"type": FACTS_UPDATED, "detail": _keys(given)}
        return with_facts(self, merge_patched(self.facts, given), event, now)

    def set_authorities(self, authorities: Iterable[str], *, now: datetime | None = None) -> "Run":
        """Replace all the authorities."""
        return with_authorities(self, State(authorities=authorities).authorities, now)

    def step(
        self,
        provider: Provider,
        key: str,
        outcome: str,
        *,
        patch: Mapping[str, Json] | None = None,
        revision: str | None = None,
        claim: int | None = None,
        by: str | None = None,
        detail: Json = ABSENT,
        for_user: bool = True,
        now: datetime | None = None,
    ) -> "Run":
        """Start a lap if one is due, patch the facts, and record an offered node's outcome.

        It is refused if the Run has moved on from `revision` or, unless the caller speaks
        `for_user`, if the node is a Gate that needs one. `claim` is the number of a claim on the
        node, which takes the place of a revision. Where attempts are then spent, the Run gives up.
        """
        require_type(str, "text", key=key)
        require_type(str | None, "text", by=by)
        require_type(int | None, "a claim's number", claim=claim)
        given = own_copy(require_object("a patch", {} if patch is None else patch))
        said = {} if by is None else {"by": by}
        if detail is not ABSENT:
            said["detail"] = own_copy(detail)
        report = StepReport(key, outcome_word(key, outcome), given, revision, claim, for_user, said)
        return with_step(self, program_of(self.select(provider)), report, now)

    def claim(
        self,
        provider: Provider,
        key: str | None = None,
        *,
        by: str,
        lease: float = 600,
        now: datetime | None = None,
    ) -> "tuple[Run, Claim | None]":
        """Reserve an offered node for `lease` seconds, or renew the lease.

        With no `key`, it takes the best immediate node that nobody holds, if there is one.
        """
        require_type(str | None, "text", key=key)
        require_type(str, "text", by=by)
        require_type(int | float, "a number of seconds", lease=lease)
        if not by.strip():
            raise AgentGraphError("option-invalid", "a claim needs the name of its worker")
        if not 0 < lease <= _LONGEST_LEASE:
            message = f"a lease is more than 0 and at most {_LONGEST_LEASE:,} seconds, not {lease}"
            raise AgentGraphError("option-invalid", message)
        program = program_of(graph := self.select(provider))
        if (run := with_claim(self, program, key, by, lease, now)) is self:
            return self, None
        event, state = run.events[-1], run.state()
        revision, route = revision_of(program, state), None
        for candidate in program.decide(state).candidates:
            if candidate.key == event["node"]:
                route = graph.route(state, candidate.route_id(revision), workspace=run._folder)
        attempt, expires_at = event["detail"]["attempt"], event["detail"]["expiresAt"]
        return run, Claim(event["sequence"], event["node"], attempt, expires_at, route)

    def reset(
        self, provider: Provider, key: str, *, downstream: bool = False, now: datetime | None = None
    ) -> "Run":
        """Make a node stale and clear its attempts. If asked, make all downstream stale too."""
        require_type(str, "text", key=key)
        return with_reset(self, program_of(self.select(provider)), key, downstream, now)

    def migrate(
        self,
        provider: Provider,
        *,
        rename: Mapping[str, str] | None = None,
        now: datetime | None = None,
    ) -> "Run":
        """Accept today's Graph. `rename` moves what is stored under old state keys to new ones."""
        renames = require_object("rename", {} if rename is None else rename)
        for key in (*renames, *renames.values()):
            require_type(str, "a map of state keys", rename=key)
        return with_migration(self, program_of(self.select(provider)), renames, now)

    def checkpoint(self, name: str, *, now: datetime | None = None) -> "tuple[Run, Run]":
        """The Run with the event logged, and the copy to keep, which has no authorities."""
        require_type(str, "text", name=name)
        now, event = moment(now), {"type": "run.checkpointed", "detail": {"checkpoint": name}}
        copy = replace(self, authorities=(), _file_name=name)
        return with_event(self, self, now, event), with_event(self, copy, now, event)

    def resume(self, name: str, *, now: datetime | None = None) -> "Run":
        """The Run that goes on from this checkpoint, which is called `name`."""
        require_type(str, "text", name=name)
        event = {"type": "run.resumed", "detail": {"checkpoint": name}}
        return with_event(self, replace(self, authorities=()), now, event)

    def state(
        self,
        facts: Mapping[str, Json] | None = None,
        outcomes: Mapping[str, Json] | None = None,
        authorities: Iterable[str] = (),
    ) -> State:
        """Its state. Any arguments are added to it as `State.extended` adds them."""
        return state_of(self).extended(facts, outcomes, authorities)

    def state_at(self, sequence: int) -> State:
        """Its state just after the event with this number."""
        require_type(int, "a number", sequence=sequence)
        return history_of(self).state_at(sequence)

    def select(self, provider: Provider) -> Graph:
        """Its own Graph, at its own entry."""
        require_type(Provider, "a Provider", provider=provider)
        self.require_provider(provider.id)
        return provider.graph(self.graph, self.entry)

    def evaluate(self, provider: Provider) -> Evaluation:
        """Evaluate its state on its own Graph and entry. It may raise as `check_graph` does."""
        self.check_graph(provider)
        return self.select(provider).evaluate(self.state())

    def status(self, provider: Provider, *, at: int | None = None) -> RunStatus:
        """Its Evaluation, its primary Route and its attempts: now, or just after the event `at`."""
        self.check_graph(provider)
        graph, state = self.select(provider), self.state() if at is None else self.state_at(at)
        evaluation = graph.evaluate(state)
        route = graph.route(state, workspace=self._folder) if evaluation.primary_route else None
        return RunStatus(evaluation, route, dict(memory_of(self, at).attempts))

    def explain(
        self,
        provider: Provider,
        node: str | None = None,
        *,
        at: int | None = None,
        html: PathOrStream | None = None,
        unfold: bool = False,
        all_facts: bool = False,
    ) -> Explanation:
        """As `Graph.explain`, with what the events add: laps, attempts and claims."""
        graph, state = self.select(provider), self.state() if at is None else self.state_at(at)
        explanation = (explainer := graph._explainer(state)).explain(node)
        past = tuple(past_of(explanation.node, program_of(graph), memory_of(self, at), state))
        if html is not None:
            from agent_graph.explanation.page.run import run_page

            page = run_page(
                program_of(graph),
                self,
                at,
                node,
                unfold=unfold,
                all_facts=all_facts,
                explainer=explainer,
            )
            write_text(html, page)
        return replace(explanation, history=past)

    def timeline(self, provider: Provider) -> Timeline:
        """The Evaluation after each event, by the Provider as it is today."""
        self.check_graph(provider, refuse=False)
        return timeline_of(self.id, history_of(self), self.select(provider)._program)

    def explain_html(
        self,
        provider: Provider,
        node: str | None = None,
        *,
        at: int | None = None,
        unfold: bool = False,
        all_facts: bool = False,
    ) -> str:
        """One offline page of every event and what it changed. It opens `at` an event.

        It shows only the facts that the Graph checks, unless you ask for `all_facts`.
        """
        from agent_graph.explanation.page.run import run_page

        require_type(int | None, "a number", at=at)
        program = program_of(self.select(provider))
        return run_page(program, self, at, node, unfold=unfold, all_facts=all_facts)

    def write_scenario(
        self, provider: Provider, path: PathLike, *, name: str | None = None
    ) -> Path:
        """Write its history as a scenario, and return the file's absolute path."""
        from agent_graph.testing.recording import write_history

        require_type(str | None, "text", name=name)
        target = absolute(path)
        write_history(name or target.stem, program_of(self.select(provider)), self, target)
        return target

    def check_graph(self, provider: Provider, *, refuse: bool = True) -> None:
        """Raise `run-graph-changed`, or only log it, if an edit has put finished work at risk."""
        try:
            require_same_work(self, program_of(self.select(provider)))
        except AgentGraphError as error:
            if refuse or error.code != "run-graph-changed":
                raise
            warn(error.message, code=error.code)

    def require_provider(self, provider: str) -> None:
        """Raise `run-provider-mismatch` unless it is a Run of the Provider with this id."""
        if self.provider != provider:
            raise run_mismatch("provider", self.provider, provider)

    @property
    def _folder(self) -> str:
        return self.workspace or "."


def program_of(graph: Graph) -> AgentGraphProgram:
    if not isinstance(graph._program, AgentGraphProgram):
        raise unsupported(graph.id, "a Run")
    return graph._program


def _keys(facts: Mapping[str, Json]) -> dict[str, Json]:
    return {"keys": in_code_unit_order(facts)}
