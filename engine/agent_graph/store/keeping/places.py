"""Where a Run stands, in the form that the queue and the lists look up."""

from collections.abc import Mapping
from typing import NamedTuple

from agent_graph.evaluator.agent_graphs.dead_ends import dead_ends
from agent_graph.evaluator.agent_graphs.program import AgentGraphProgram
from agent_graph.evaluator.agent_graphs.reader import SingleState
from agent_graph.evaluator.program import Candidate
from agent_graph.runs.deciding.draft import OneHead
from agent_graph.runs.deciding.timers import deadlines_of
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


Places = Mapping[str, Place]
"""By state key."""


def places_of(program: AgentGraphProgram, run: OneHead, waits: Waits) -> Places:
    head = run.head
    if head.is_cancelled:
        return {}
    if Status.BLOCKED in run.prospects.status:
        return {end.node: Place(STUCK) for end in dead_ends(run.flow(SingleState(head.state)))}
    leases = head.open_leases
    deadlines = deadlines_of(head, run.graph) if head.deadlines_from else {}
    places = {}
    for candidate, _ in run.prospects.offers:
        key = candidate.key
        since = waits.offered[key]
        ready_at = None
        if candidate.availability is Availability.IMMEDIATE and key not in leases:
            backoff_end = head.not_before.get(key)
            ready_at = max(since, milliseconds(backoff_end)) if backoff_end else since
        places[key] = Place(
            str(candidate.availability),
            handler_of(program, candidate),
            ready_at,
            since,
            leases[key].holder if key in leases else None,
            milliseconds(deadlines[key]) if key in deadlines else None,
        )
    return places


def handler_of(program: AgentGraphProgram, candidate: Candidate) -> str | None:
    """That of its Action or, for a Gate, of the Action that carries out the decision."""
    definitions = program.definitions
    work = definitions.graphs[candidate.graph].nodes[candidate.node].work_for(candidate.resolution)
    path = work.action or work.resolution
    handler = definitions.actions[path].handler if path else None
    return handler and storable(handler)
