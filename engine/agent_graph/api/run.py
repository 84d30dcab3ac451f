"""The Run record."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from agent_graph.api.provider import Provider
from agent_graph.core.errors import require_type
from agent_graph.core.serialisation import Json, Record, fields_in
from agent_graph.formats.files.document import Document
from agent_graph.formats.schemas.exchange import RUN
from agent_graph.formats.schemas.validation import check_schema
from agent_graph.records.evaluation import Evaluation
from agent_graph.records.state import RUN_SCHEMA, State, run_mismatch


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

    @classmethod
    def from_dict(cls, value: Mapping[str, Json] | Document) -> "Run":
        """Validate and read what `to_dict` wrote."""
        check_schema(document := Document.given("the Run", value), RUN)
        lists = {name: tuple(document.value[name]) for name in ("authorities", "events")}
        return cls(**fields_in(cls, document.value | lists))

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

    def evaluate(self, provider: Provider) -> Evaluation:
        """Evaluate its state on its own Graph and entry."""
        require_type(Provider, "a Provider", provider=provider)
        self.require_provider(provider.id)
        return provider.graph(self.graph, self.entry).evaluate(self.state())

    def require_provider(self, provider: str) -> None:
        """Raise `run-provider-mismatch` unless it is a Run of the Provider with this id."""
        if self.provider != provider:
            raise run_mismatch("provider", self.provider, provider)
