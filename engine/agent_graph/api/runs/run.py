"""The Run record, and its changes as pure functions."""

import uuid
from collections.abc import Iterable, Mapping
from copy import deepcopy
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime

from agent_graph.api.graph import Graph, unsupported
from agent_graph.api.provider import Provider
from agent_graph.api.runs.deltas import merge_patched
from agent_graph.api.runs.history import History, history_detail, history_of
from agent_graph.api.runs.steps import downstream_of, recorded_within, require_offered, stale_after
from agent_graph.api.runs.timeline import history_page, timeline_of
from agent_graph.core.errors import require_type
from agent_graph.core.serialisation import INTERNAL, Json, Record, fields_in
from agent_graph.evaluator.program.interface import require_entry, require_key
from agent_graph.formats.files.document import Document, PathLike, absolute
from agent_graph.formats.files.json_text import require_object
from agent_graph.formats.identity.canonical import canonical_json
from agent_graph.formats.identity.collation import in_code_unit_order
from agent_graph.formats.schemas.exchange import RUN
from agent_graph.formats.schemas.validation import check_schema
from agent_graph.records.evaluation import Evaluation
from agent_graph.records.state import RUN_SCHEMA, State, outcome_word, run_mismatch
from agent_graph.records.timeline import Timeline
from agent_graph_rulesets.checks import ABSENT
from agent_graph_rulesets.words import Outcome


@dataclass(frozen=True)
class Run(Record):
    """`outcomes` and `events` are as a file holds them.

    A method that makes a change returns a new Run. Its event has the time `now`: by default, the
    present. Nothing is locked or written, so a host can keep Runs wherever it likes.
    """

    SCHEMA = RUN_SCHEMA

    id: str
    provider: str
    graph: str
    entry: str
    workspace: str | None
    created_at: str
    updated_at: str
    facts: Mapping[str, Json]
    outcomes: Mapping[str, Mapping[str, Json]]
    authorities: tuple[str, ...]
    events: tuple[Mapping[str, Json], ...]
    _file_name: str | None = field(default=None, metadata=INTERNAL, compare=False, repr=False)

    @classmethod
    def from_dict(cls, value: Mapping[str, Json] | Document) -> "Run":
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
        if graph.is_execution_graph:
            raise unsupported(graph.id, "a Run")
        require_entry(graph._program)
        state, time = State(facts, None, authorities), _timestamp(now)
        identity = str(uuid.uuid4()), graph.provider_id, graph.id, graph.entry
        folder, given = str(absolute(workspace)), _own(state.facts)
        started: dict[str, Json] = {"sequence": 1, "at": time, "type": "run.started"}
        if history:
            started["detail"] = {"history": history_detail(state, state)}
        return cls(*identity, folder, time, time, given, {}, state.authorities, (started,))

    def record(
        self, key: str, outcome: str, detail: Json = ABSENT, *, now: datetime | None = None
    ) -> "Run":
        """Record an outcome under a state key, whatever is offered, with any JSON `detail`."""
        require_type(str, "text", key=key)
        word, time = outcome_word(key, outcome).value, _timestamp(now)
        extra = {} if detail is ABSENT else {"detail": _own(detail)}
        outcomes = {**self.outcomes, key: {"outcome": word, "recordedAt": time, **extra}}
        event = {"type": "node.outcome-recorded", "node": key, "outcome": word, **extra}
        return replace(self, outcomes=outcomes)._logged(time, event)

    def update_facts(
        self, facts: Mapping[str, Json], *, replace_all: bool = False, now: datetime | None = None
    ) -> "Run":
        """Merge facts by their top-level keys, or replace them all."""
        given = _own(require_object("facts", facts))
        event = {"type": "facts.replaced" if replace_all else "facts.updated"}
        changed = replace(self, facts=given if replace_all else {**self.facts, **given})
        return self._became(changed, now, event, keys=in_code_unit_order(given))

    def patch_facts(self, patch: Mapping[str, Json], *, now: datetime | None = None) -> "Run":
        """Apply a JSON Merge Patch: objects merge at every depth, and null removes."""
        given = _own(require_object("a patch", patch))
        changed = replace(self, facts=merge_patched(self.facts, given))
        return self._became(changed, now, {"type": "facts.updated"}, keys=in_code_unit_order(given))

    def set_authorities(self, authorities: Iterable[str], *, now: datetime | None = None) -> "Run":
        """Replace all the authorities."""
        held, event = State(authorities=authorities).authorities, {"type": "authorities.updated"}
        return self._became(replace(self, authorities=held), now, event, authorities=list(held))

    def step(
        self,
        provider: Provider,
        key: str,
        outcome: str,
        *,
        patch: Mapping[str, Json] | None = None,
        revision: str | None = None,
        detail: Json = ABSENT,
        for_user: bool = True,
        now: datetime | None = None,
    ) -> "Run":
        """Patch the facts and record the outcome of an offered node, as one change.

        It is refused if the Run has moved on from `revision` or, unless the caller speaks
        `for_user`, if the node is a Gate that needs one. To complete a node that another's repeat
        edge re-armed starts a new lap: the outcomes downstream are removed.
        """
        now, given = (
            now or datetime.now(UTC),
            _own(require_object("a patch", {} if patch is None else patch)),
        )
        recorded = self.record(key, outcome, detail, now=now).outcomes[key]
        graph = self.select(provider)
        trace = require_offered(graph._projection, self.state(), key, revision, for_user=for_user)
        stale = (
            stale_after(graph._program.outline, trace, key)
            if recorded["outcome"] == Outcome.COMPLETED
            else []
        )
        cleared = recorded_within(self.outcomes, stale)
        outcomes = {**_without(self.outcomes, cleared), key: recorded}
        changed = replace(self, facts=merge_patched(self.facts, given), outcomes=outcomes)
        event = {"type": "run.stepped", "node": key, "outcome": recorded["outcome"]}
        said = {"keys": in_code_unit_order(given), "cleared": cleared}
        extra = {"detail": recorded["detail"]} if "detail" in recorded else {}
        return self._became(changed, now, event, **{k: v for k, v in said.items() if v}, **extra)

    def reset(
        self, provider: Provider, key: str, *, downstream: bool = False, now: datetime | None = None
    ) -> "Run":
        """Remove a node's outcome, those inside it and, if asked, those that its edges lead to."""
        require_type(str, "text", key=key)
        program = self.select(provider)._program
        if key not in self.outcomes:  # an outcome that was recorded under a wrong key can go too
            require_key(program, key)
        later = (
            downstream_of(program.outline, key)
            if downstream and key in program.outline.nodes
            else []
        )
        cleared = recorded_within(self.outcomes, [key, *later])
        changed = replace(self, outcomes=_without(self.outcomes, cleared))
        return self._became(
            changed, now, {"type": "node.outcome-cleared", "node": key}, cleared=cleared
        )

    def checkpoint(self, name: str, *, now: datetime | None = None) -> "tuple[Run, Run]":
        """The Run with the event logged, and the copy to keep, which has no authorities."""
        require_type(str, "text", name=name)
        now, event = now or datetime.now(UTC), {"type": "run.checkpointed"}
        copy = replace(self, authorities=(), _file_name=name)
        return self._became(self, now, event, checkpoint=name), self._became(
            copy, now, event, checkpoint=name
        )

    def resume(self, name: str, *, now: datetime | None = None) -> "Run":
        """The Run that goes on from this checkpoint, which is called `name`."""
        require_type(str, "text", name=name)
        return self._became(
            replace(self, authorities=()), now, {"type": "run.resumed"}, checkpoint=name
        )

    def state(
        self,
        facts: Mapping[str, Json] | None = None,
        outcomes: Mapping[str, Json] | None = None,
        authorities: Iterable[str] = (),
    ) -> State:
        """Its state. Facts and outcomes given here replace its own by key; authorities add."""
        return State(self.facts, self.outcomes, self.authorities).extended(
            facts, outcomes, authorities
        )

    def state_at(self, sequence: int) -> State:
        """Its state just after the event with this number."""
        require_type(int, "a number", sequence=sequence)
        return self._history().state_at(sequence)

    def select(self, provider: Provider) -> Graph:
        """Its own Graph, at its own entry."""
        require_type(Provider, "a Provider", provider=provider)
        self.require_provider(provider.id)
        return provider.graph(self.graph, self.entry)

    def evaluate(self, provider: Provider) -> Evaluation:
        """Evaluate its state on its own Graph and entry."""
        return self.select(provider).evaluate(self.state())

    def timeline(self, provider: Provider) -> Timeline:
        """The Evaluation after each event, by the Provider as it is today."""
        return timeline_of(self.id, self._history(), self.select(provider)._projection)

    def explain_html(
        self,
        provider: Provider,
        node: str | None = None,
        *,
        at: int | None = None,
        unfold: bool = False,
    ) -> str:
        """One offline page that steps through the known states. It opens `at` an event."""
        program, history = self.select(provider)._program, self._history()
        return history_page(
            program, history, self.state() if at is None else self.state_at(at), at, node, unfold
        )

    def require_provider(self, provider: str) -> None:
        """Raise `run-provider-mismatch` unless it is a Run of the Provider with this id."""
        if self.provider != provider:
            raise run_mismatch("provider", self.provider, provider)

    def _history(self) -> History:
        return History(self.events, self.state(), self._file_name)

    def _became(
        self, changed: "Run", now: datetime | None, event: dict[str, Json], /, **detail: Json
    ) -> "Run":
        if self.events and history_of(self.events[0]):
            detail["history"] = history_detail(self.state(), changed.state())
        return changed._logged(_timestamp(now), {**event, "detail": detail} if detail else event)

    def _logged(self, time: str, event: dict[str, Json]) -> "Run":
        numbered = {"sequence": len(self.events) + 1, "at": time, **event}
        return replace(self, updated_at=time, events=(*self.events, numbered))


def _own(value: Json) -> Json:
    """A copy, so that the caller's later edits do not rewrite the Run's past."""
    canonical_json(value)  # refuses what is not JSON
    return deepcopy(value)


def _without(outcomes: Mapping[str, Json], keys: list[str]) -> dict[str, Json]:
    gone = set(keys)
    return {key: record for key, record in outcomes.items() if key not in gone}


def _timestamp(now: datetime | None) -> str:
    require_type(datetime | None, "a datetime", now=now)
    time = datetime.now(UTC) if now is None else now.astimezone(UTC)
    return time.isoformat(timespec="milliseconds").replace("+00:00", "Z")
