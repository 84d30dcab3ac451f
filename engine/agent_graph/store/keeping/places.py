"""Where a Run stands, in the form that the queue and the lists look up."""

from typing import NamedTuple

from agent_graph.evaluator.agent_graphs.dead_ends import dead_ends
from agent_graph.evaluator.agent_graphs.program import AgentGraphProgram
from agent_graph.evaluator.agent_graphs.reader import SingleState
from agent_graph.evaluator.program import Candidate, Decision
from agent_graph.runs.deciding.timers import deadlines_of
from agent_graph.runs.graph import RunGraph
from agent_graph.runs.head import Head
from agent_graph.store.databases.database import storable
from agent_graph.store.keeping.times import milliseconds
from agent_graph.store.keeping.waits import Waits
from agent_graph_rulesets.language import Availability, Status

STUCK = "stuck"


class Place(NamedTuple):
    """A node that is offered, or at which the Run is stuck. The first three are in `places`."""

    kind: str  # its availability, or STUCK
    handler: str | None = None
    ready_at: int | None = None
    since: int | None = None
    holder: str | None = None
    deadline: int | None = None


def places_of(
    program: AgentGraphProgram, head: Head, decision: Decision, waits: Waits
) -> dict[str, Place]:
    if head.is_cancelled:
        return {}
    if decision.status is Status.BLOCKED:
        ends = dead_ends(program.run(SingleState(head.state)))
        return {end.node: Place(STUCK) for end in ends}
    leases = head.open_leases
    deadlines = deadlines_of(head, RunGraph.of(program))

    def place_of(candidate: Candidate) -> Place:
        key = candidate.key
        since = waits.offered[key]
        ready_at = None
        if candidate.availability is Availability.IMMEDIATE and key not in leases:
            ready_at = (
                max(since, milliseconds(head.not_before[key])) if key in head.not_before else since
            )
        return Place(
            candidate.availability.value,
            handler_of(program, candidate),
            ready_at,
            since,
            leases[key].holder if key in leases else None,
            milliseconds(deadlines[key]) if key in deadlines else None,
        )

    return {candidate.key: place_of(candidate) for candidate in decision.candidates}


def handler_of(program: AgentGraphProgram, candidate: Candidate) -> str | None:
    """That of its Action or, for a Gate, of the Action that carries out the decision."""
    definitions = program.definitions
    work = definitions.graphs[candidate.graph].nodes[candidate.node].work_for(candidate.resolution)
    path = work.action or work.resolution
    handler = definitions.actions[path].handler if path else None
    return handler and storable(handler)
