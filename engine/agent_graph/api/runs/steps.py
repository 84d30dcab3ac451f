"""Whether a step may be taken, and which outcomes a step or a reset removes."""

from collections.abc import Iterable
from itertools import accumulate

from agent_graph.core.errors import AgentGraphError
from agent_graph.core.text import listed
from agent_graph.core.walks import reachable
from agent_graph.evaluator.program.interface import require_key
from agent_graph.evaluator.program.outline import Outline
from agent_graph.evaluator.program.projection import Projection, require_revision
from agent_graph.evaluator.session.trace import Trace
from agent_graph.records.state import State
from agent_graph_rulesets.words import Resolution


def require_offered(
    projection: Projection, state: State, key: str, revision: str | None, *, for_user: bool
) -> Trace:
    require_key(projection.program, key)
    require_revision(projection.revision(state), revision)
    decision, trace = projection.program.trace(state)
    offered = {candidate.key: candidate for candidate in decision.candidates}
    if key not in offered:
        instead = (
            f"offered now: {listed(list(offered))}"
            if offered
            else f"the status is {decision.status}"
        )
        raise AgentGraphError("route-stale", f"{key} is not offered; {instead}")
    if offered[key].resolution is Resolution.USER and not for_user:
        raise AgentGraphError("gate-requires-user", f"{key} is a Gate that only a user may decide")
    return trace


def downstream_of(outline: Outline, key: str) -> list[str]:
    """The nodes that its ordinary edges lead to, at any distance."""
    onward = reachable([key], lambda k: (e.target for e in outline.outgoing[k] if not e.repeats))
    return list(onward)[1:]


def stale_after(outline: Outline, trace: Trace, key: str) -> list[str]:
    """Once a re-armed node is done again: what came after it, and what asked for it again."""
    rearming = [e.source for e in outline.incoming[key] if e.repeats and e.key in trace.taken]
    askers = [source for source in rearming if source != key]
    return [*downstream_of(outline, key), *askers] if askers else []


def recorded_within(recorded: Iterable[str], keys: Iterable[str]) -> list[str]:
    """Those of the recorded keys that are of these nodes, or are inside them."""
    nodes = set(keys)
    return [
        key for key in recorded if not nodes.isdisjoint(accumulate(key.split(">"), "{}>{}".format))
    ]
