"""A Graph that has changed under a Run: noticing when that does harm, and accepting it."""

from collections import Counter
from collections.abc import Mapping
from contextlib import suppress

from agent_graph.core.errors import AgentGraphError, Diagnostic, unknown_name
from agent_graph.core.keys import is_within
from agent_graph.core.text import listed
from agent_graph.evaluator.session.sets import EVERY, every_if
from agent_graph.records.state import State
from agent_graph.runs.commands import Migrate
from agent_graph.runs.deciding.draft import Draft, OneState
from agent_graph.runs.deciding.operator import made_stale, stored_keys
from agent_graph.runs.deciding.proposal import watch_patch
from agent_graph.runs.deciding.refusals import only_rule
from agent_graph.runs.deltas import fingerprints_at
from agent_graph.runs.events import Aftermath, Event, Migrated, renamed_key
from agent_graph.runs.graph import RunGraph
from agent_graph.runs.head import Head
from agent_graph.runs.rules.tables import refusal_of
from agent_graph.runs.rules.versions import Harm, Work


def require_harmless(head: Head, graph: RunGraph, renames: Mapping[str, str] = {}) -> None:
    """Raise `run-graph-changed` unless the Run may go on under this Graph, after any renames."""
    if head.version != graph.version and (head.is_guarded or head.standing):
        moved = _renamed(head, renames) if renames else head
        _require_accepted(_harm(head, head.stored_graph(), moved, graph), migrating=False)


def renamable_keys(head: Head) -> list[str]:
    """A node that was reset stores nothing, but `notBy` still goes by who stepped it."""
    return [*stored_keys(head), *head.stepped_as]


def intact_graph(head: Head) -> RunGraph | None:
    """The stored Graph, unless it is damaged: to migrate is how that is mended."""
    with suppress(AgentGraphError):
        return head.stored_graph()
    return None


def migrate(draft: Draft, graph: RunGraph, command: Migrate) -> None:
    head = draft.head
    earlier = intact_graph(draft.head)
    renames = command.renames
    _require_possible(head, graph, renames)
    moved = _renamed(head, renames)
    harm = _harm(head, earlier, moved, graph)
    _require_accepted(harm, migrating=True)
    if harm.missing:
        message = (
            f"{listed(harm.missing)}: stepped or claimed, but no action or Gate of today's Graph;"
            " give --rename OLD=NEW, or drop the work with run reset"
        )
        raise AgentGraphError("node-missing", message)

    facts = head.state.facts
    aftermath = Aftermath()
    if harm.gates:
        reason = "today's Gate would not accept the authority that passed it"
        stale = {graph.nodes[key]: reason for key in harm.gates}
        facts, aftermath = made_stale(moved, graph, stale, forgets=False)
        # An event clears outcomes before it renames them.
        old_keys = {renamed_key(key, renames): key for key in head.state.outcomes}
        aftermath = aftermath._replace(cleared=[old_keys[key] for key in aftermath.cleared])
    paths = graph.nodes_by_watched_path
    watched = {path: last for path, last in head.watched.items() if path in paths}
    watched |= fingerprints_at(paths, facts)
    aftermath = aftermath._replace(watched=watch_patch(head, watched), graph=draft.adopting(graph))
    draft.graph = graph
    draft.log(Migrated(renames), aftermath, State(facts, None, head.state.authorities))
    _require_accepted(_harm(head, earlier, draft.head, graph), migrating=True)


def _renamed(head: Head, renames: Mapping[str, str]) -> Head:
    event = Event(head.sequence + 1, "", Migrated(renames))
    state = head.state
    return head.after(
        [event], State(state.facts, event.outcomes_after(state.outcomes), state.authorities)
    )


def _harm(head: Head, earlier: RunGraph | None, moved: Head, graph: RunGraph) -> Harm:
    """The harm to a Run that is `head` under the earlier Graph, and would be `moved` under this."""
    standing = {key: each for key, each in moved.standing.items() if key in moved.state.outcomes}
    old_nodes = earlier.nodes if earlier else {}
    external = {
        lease.number
        for key, lease in head.open_leases.items()
        if key in old_nodes and old_nodes[key].is_external
    }
    work = Work(
        stepped=dict.fromkeys(standing, EVERY),
        in_flight={key: EVERY for key, lease in moved.leases.items() if lease.number in external},
        passed_by={
            (key, each.authority): EVERY for key, each in standing.items() if each.authority
        },
        has_left_today=every_if(graph.version in head.graphs),
    )
    before = OneState(earlier, head.entry, head.state).flow() if earlier else None
    return Harm(graph, work, before, OneState(graph, head.entry, moved.state).flow())


def _require_accepted(harm: Harm, *, migrating: bool) -> None:
    rule = only_rule(harm.verdicts(migrating=migrating))
    if not rule.then.refusal:
        return
    ways = {"has no node": harm.missing, "no longer reaches": harm.unreached}
    losses = " and ".join(f"{how} {listed(keys)}" for how, keys in ways.items() if keys)
    error = refusal_of(
        rule, losses=losses, ending=listed(harm.lost_endings), gates=listed(harm.gates)
    )
    detail = {"nodes": [*harm.missing, *harm.unreached, *harm.gates]}
    raise AgentGraphError.of(Diagnostic(error.code, "error", error.message, detail=detail))


def _require_possible(head: Head, graph: RunGraph, renames: Mapping[str, str]) -> None:
    stored = stored_keys(head)
    for old, new in renames.items():
        if not any(is_within(key, old) for key in renamable_keys(head)):
            message = f'this Run stores nothing under "{old}"'
            raise unknown_name("node-missing", message, old, stored)
        graph.node(new)
    arrivals = Counter(renamed_key(key, renames) for key in stored)
    if crowded := [key for key, count in arrivals.items() if count > 1]:
        message = f"two nodes' work would be stored under {listed(crowded)}; run reset drops one"
        raise AgentGraphError("run-rename-conflict", message)
