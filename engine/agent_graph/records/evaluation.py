"""The Evaluation record."""

from dataclasses import dataclass

from agent_graph.core.errors import Diagnostic
from agent_graph.core.serialisation import Record
from agent_graph_rulesets.language import Availability, Outcome, Status


@dataclass(frozen=True, slots=True)
class RouteSummary(Record):
    """A candidate, as an Evaluation lists it. `Graph.route` resolves its `route_id`."""

    route_id: str
    graph: str
    node: str
    status_code: Status
    reason_code: str
    hint: str | None
    availability: Availability
    label: str


@dataclass(frozen=True, slots=True)
class Evaluation(Record):
    """What may happen next, for one state."""

    SCHEMA = "agent-graph.evaluation.v1"

    provider: str
    graph: str
    entry: str
    revision: str
    status_code: Status
    outcome: Outcome | None
    primary_route: RouteSummary | None
    alternative_routes: tuple[RouteSummary, ...]
    diagnostics: tuple[Diagnostic, ...]
