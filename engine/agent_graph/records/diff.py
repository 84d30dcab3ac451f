"""What `diff` reports."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from agent_graph.core.serialisation import INTERNAL, Json, Record
from agent_graph.records.definitions import (
    Effect,
    Folder,
    ResourceKind,
    Runner,
    Runtime,
)
from agent_graph.records.state import State
from agent_graph_rulesets.language import Availability, Outcome, Status


@dataclass(frozen=True)
class Invocation(Record):
    """The fields of an Action that bear on what is run. `role` is its part in the Route."""

    role: Literal["action", "inspection", "resolution", "materializer"]
    runner: Runner
    effect: Effect
    cwd: Folder
    command: str | None
    handler: str | None
    runtime: Runtime | None
    entry: str | None
    args: tuple[str, ...]
    skill: str | None


@dataclass(frozen=True)
class RequiredResource(Record):
    """The fields of a Resource that bear on what is read. A static one has a `path`."""

    id: str
    kind: ResourceKind
    media_type: str
    path: str | None
    materializer: Invocation | None
    input_schema: str | None
    output_schema: str | None
    input: Json = field(compare=False)
    input_digest: str = field(metadata=INTERNAL)  # unlike `input`, it tells 1 from true


@dataclass(frozen=True)
class Leader(Record):
    """A primary Route, without its id. `does` says in short what it `runs`."""

    node: str
    reason_code: str
    availability: Availability
    does: tuple[str, ...] = field(compare=False)
    runs: tuple[Invocation, ...] = ()
    requires: tuple[RequiredResource, ...] = ()
    prompt: str | None = None


@dataclass(frozen=True)
class Behaviour(Record):
    """What a version does in a state. `primary` has several Routes if only their ids rank them."""

    status_code: Status
    outcome: Outcome | None
    candidates: tuple[str, ...]
    primary: tuple[Leader, ...]


@dataclass(frozen=True)
class Difference(Record):
    """One kind of change. `state` is the first of the `count` states that change in this way.

    A search also gives the `cause`: the key of a node that is treated differently although every
    node before it is treated alike. It is None if no single node is to blame.
    """

    before: Behaviour
    after: Behaviour
    count: int
    state: State
    graph: str
    entry: str
    cause: str | None = None


@dataclass(frozen=True)
class DiffReport(Record):
    """How two versions differ. The counts are of the given states, or of the witnesses found.

    Only a search, which is `exhaustive`, can say `equivalent`; that is None if the budget ran out
    first. `complete` is False if the budget ran out before every cause was found. `changed_files`
    are scripts and Skills whose contents differ; they change no state, but a search with any does
    not pass. `entries` were compared, and each is `{graph, entry}`. An entry that only one version
    has, or a changed policy, makes the versions not equivalent.
    """

    states: int
    changed: int
    changes: tuple[Difference, ...]
    changed_files: tuple[str, ...] = ()
    exhaustive: bool = field(default=False, metadata=INTERNAL)
    equivalent: bool | None = None
    complete: bool | None = None
    entries: tuple[Mapping[str, str], ...] = ()
    entries_added: tuple[Mapping[str, str], ...] = ()
    entries_removed: tuple[Mapping[str, str], ...] = ()
    policy_changed: bool = False

    @property
    def passed(self) -> bool:
        """The versions are proved equivalent with no changed file, or no given state changes."""
        if self.exhaustive:
            return self.equivalent is True and not self.changed_files
        return not self.changed

    def to_dict(self) -> dict[str, Json]:
        """The JSON form, as the command line prints it."""
        return super().to_dict() | ({"equivalent": self.equivalent} if self.exhaustive else {})
