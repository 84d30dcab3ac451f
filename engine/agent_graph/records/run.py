"""The Run record."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

from agent_graph.core.errors import AgentGraphError
from agent_graph.core.serialisation import Json, Record
from agent_graph.records.evaluation import Evaluation
from agent_graph.records.state import State

if TYPE_CHECKING:
    from agent_graph.api.provider import Provider

RUN_SCHEMA = "agent-graph.run.v1"


@dataclass(frozen=True)
class Run(Record):
    """`outcomes` and `events` are as the file holds them."""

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

    def state(
        self,
        facts: Mapping[str, Json] | None = None,
        outcomes: Mapping[str, Json] | None = None,
        authorities: Iterable[str] = (),
    ) -> State:
        """Its state. Facts and outcomes given here replace its own by key; authorities add."""
        extra = State(facts, outcomes, authorities)
        return State(
            {**self.facts, **extra.facts},
            {**self.outcomes, **extra.outcomes},
            self.authorities + extra.authorities,
        )

    def evaluate(self, provider: "Provider") -> Evaluation:
        self.require_provider(provider.id)
        return provider.graph(self.graph, self.entry).evaluate(self.state())

    def require_provider(self, provider: str) -> None:
        if self.provider != provider:
            raise run_mismatch("provider", self.provider, provider)


def run_mismatch(part: str, found: Json, wanted: str) -> AgentGraphError:
    message = f'this Run is of the {part} "{found}", not "{wanted}"'
    return AgentGraphError(f"run-{part}-mismatch", message)


def run_from(value: Json) -> Run:
    return Run(
        id=value["id"],
        provider=value["provider"],
        graph=value["graph"],
        entry=value["entry"],
        workspace=value.get("workspace"),
        created_at=value["createdAt"],
        updated_at=value["updatedAt"],
        facts=value["facts"],
        outcomes=value["outcomes"],
        authorities=tuple(value["authorities"]),
        events=tuple(value["events"]),
    )
