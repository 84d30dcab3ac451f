"""Where the two kinds of graph meet. Nothing above this interface asks which kind it has."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Protocol

from agent_graph.core.errors import AgentGraphError, did_you_mean, unknown_name
from agent_graph.evaluator.program.decision import Candidate, Decision
from agent_graph.evaluator.program.outline import Outline
from agent_graph.evaluator.session.encoding import Ruleset
from agent_graph.evaluator.session.trace import Trace
from agent_graph.records.receipts import Receipts
from agent_graph.records.state import State

if TYPE_CHECKING:
    from agent_graph.records.route import PlannedCommand, RouteAction, RouteGate, RouteResources


class RouteContext(NamedTuple):
    """What a Route depends on besides its candidate."""

    revision: str
    workspace: Path
    receipts: Receipts


class Plan(NamedTuple):
    """The parts of a Route that say what to do."""

    resources: RouteResources
    action: RouteAction | None = None
    command_plan: tuple[PlannedCommand, ...] = ()
    gate: RouteGate | None = None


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

    def decide_many(self, states: Iterable[State]) -> list[Decision]:
        """Memory grows with the number of states times the program's size."""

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
        raise AgentGraphError(
            "node-missing", message + did_you_mean(program.outline.nearest_key(key))
        )
    return key
