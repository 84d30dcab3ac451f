"""A Provider's definitions, for a host to read. Files are named from the Provider's root."""

from collections.abc import Mapping
from dataclasses import dataclass

from agent_graph.core.serialisation import Record
from agent_graph.records.checks import FactCheck
from agent_graph.records.words import EdgeKind, Effect, Folder, NodeKind, Runner, Runtime
from agent_graph_rulesets.joins import Join
from agent_graph_rulesets.words import Outcome


@dataclass(frozen=True)
class ActionView(Record):
    """An Action's definition. Its `runner` says which of the optional fields it has."""

    id: str
    path: str
    runner: Runner
    effect: Effect
    cwd: Folder
    command: str | None
    handler: str | None
    runtime: Runtime | None
    entry: str | None
    args: tuple[str, ...]
    skill: str | None


@dataclass(frozen=True, slots=True)
class Gate(Record):
    """What a Gate asks, and which authority may answer in place of a user."""

    id: str
    prompt: str
    authority: str | None
    delegatable: bool | None

    @property
    def delegated_by(self) -> str | None:
        """The authority that lets the host decide, if there is one."""
        return self.authority if self.delegatable else None


@dataclass(frozen=True)
class NodeView(Record):
    """`actions` are the ids of those that its Route may name. `calls` is a Graph and an entry."""

    id: str
    kind: NodeKind
    description: str | None
    reason_code: str | None
    priority: int
    join: Join
    requires_facts: tuple[FactCheck, ...]
    satisfied_by: tuple[FactCheck, ...]
    actions: tuple[str, ...]
    gate: Gate | None
    calls: tuple[str, str] | None
    terminal_outcome: Outcome | None


@dataclass(frozen=True)
class EdgeView(Record):
    """An edge, by the ids of its nodes. It matches when its source has one of the `outcomes`."""

    source: str
    target: str
    kind: EdgeKind
    outcomes: tuple[Outcome, ...]


@dataclass(frozen=True)
class GraphView(Record):
    """A Graph's definition, with its nodes by id."""

    id: str
    description: str | None
    path: str
    entrypoints: Mapping[str, str]
    nodes: Mapping[str, NodeView]
    edges: tuple[EdgeView, ...]
