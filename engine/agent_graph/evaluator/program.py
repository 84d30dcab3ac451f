"""A `Program` is a compiled graph of either kind, and a `Decision` is its answer for one state."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Protocol

from agent_graph.core.errors import AgentGraphError, Diagnostic, did_you_mean, unknown_name
from agent_graph.core.logs import warn
from agent_graph.evaluator.outline import Outline
from agent_graph.evaluator.session.ruleset import Ruleset
from agent_graph.evaluator.session.trace import Trace
from agent_graph.formats.identity.canonical import canonical_json
from agent_graph.records.state import State
from agent_graph_rulesets.language import Availability, Outcome, Resolution, Status
from agent_graph_rulesets.ranking import Standing

if TYPE_CHECKING:  # `evaluate` needs none of these records
    from agent_graph.records import route


@dataclass(eq=False)
class Candidate:
    """A node that is offered."""

    key: str
    graph: str
    node: str
    call_path: tuple[str, ...]
    availability: Availability
    resolution: Resolution | None
    standing: Standing
    reason_code: str
    label: str
    hint: str | None = None

    def __post_init__(self) -> None:
        # The canonical JSON of what a Route id is the digest of, up to the revision.
        place = {"callPath": self.call_path, "graph": self.graph, "node": self.node, "revision": ""}
        self.identity_start = canonical_json(place).decode().removesuffix('"}')

    def route_id(self, revision: str) -> str:
        return "route:" + sha256(f'{self.identity_start}{revision}"}}'.encode()).hexdigest()[:20]

    @property
    def status(self) -> Status:
        immediate = self.availability is Availability.IMMEDIATE
        return Status.ACTIONABLE if immediate else Status.WAITING_USER


@dataclass(slots=True, eq=False)
class Decision:
    """What the rules concluded for a state. `candidates` are best first. It is never changed."""

    status: Status
    outcome: Outcome | None
    candidates: list[Candidate]
    diagnostics: list[Diagnostic]

    @property
    def leaders(self) -> list[Candidate]:
        """The candidates that some revision could make the primary Route."""
        return [each for each in self.candidates if each.standing == self.candidates[0].standing]


class RouteContext(NamedTuple):
    """What a Route depends on besides its candidate."""

    revision: str
    workspace: Path
    receipts: route.Receipts


class Plan(NamedTuple):
    """The parts of a Route that say what to do."""

    resources: route.RouteResources
    action: route.RouteAction | None = None
    command_plan: tuple[route.PlannedCommand, ...] = ()
    gate: route.RouteGate | None = None


class Program(Protocol):
    """One Graph at one entry, compiled to rules. It can be pickled, and reads no file."""

    provider: str
    root: Path
    graph: str
    entry: str
    entries: Mapping[str, str]
    size: int  # its nodes, once Subgraph calls are expanded
    digest: str
    ruleset: Ruleset
    cache: bool  # whether a Decision may be reused

    @property
    def outline(self) -> Outline: ...

    def decide(self, state: State) -> Decision: ...

    def trace(self, state: State) -> tuple[Decision, Trace]:
        """Decide, and keep the record of every firing."""

    def plan(self, candidate: Candidate, context: RouteContext) -> Plan: ...


def require_entry(program: Program) -> None:
    if program.entry not in program.entries:
        message = f'Graph {program.graph} has no entry "{program.entry}"'
        raise unknown_name("entry-missing", message, program.entry, program.entries)


def require_key(program: Program, key: str) -> str:
    if key not in program.outline.nodes:
        message = f'no node of {program.graph} has the key "{key}"'
        meant = program.outline.nearest_key(key)
        raise AgentGraphError("node-missing", message + did_you_mean(meant))
    return key


_MOST_WARNINGS = 100


class StrayKeys:
    """Warns, once for each key, of recorded outcomes that name no node and so are ignored."""

    def __init__(self, program: Program) -> None:
        self._program = program
        self._reported: set[str] = set()

    def notice(self, keys: Iterable[str]) -> None:
        for key in keys:
            if len(self._reported) >= _MOST_WARNINGS:
                return
            if key not in self._program.outline.nodes and key not in self._reported:
                self._reported.add(key)
                meant = self._program.outline.nearest_key(key)
                warn("outcome key names no node", key=key, nearest=meant)
