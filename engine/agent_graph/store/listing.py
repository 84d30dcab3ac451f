"""`runs list`, the inbox, and the counts of where Runs stand."""

import re
from collections import Counter
from collections.abc import Sequence

from agent_graph.core.errors import AgentGraphError
from agent_graph.records.run import RunStage
from agent_graph.records.store import GraphCounts, ListedRun, Offer, RunList
from agent_graph.store.databases.database import Database
from agent_graph.store.keeping.places import STUCK
from agent_graph.store.keeping.rows import places_in
from agent_graph.store.keeping.times import time_text
from agent_graph.store.lanes import FIRST, Lane, Position, merged, one_of
from agent_graph_rulesets.language import Availability, Outcome

_CURSOR = re.compile(r"(-?[0-9]{1,18})\.([0-9]{1,18})")


def list_runs(
    database: Database,
    statuses: Sequence[str],
    at: Sequence[str],
    limit: int,
    after: str | None,
    *,
    waiting: bool,
) -> RunList:
    lanes = _inbox if waiting else _lanes
    page, values = merged(lanes(statuses, at), _position_of(after), limit + 1)
    found = database.query(
        "SELECT page.time, number, id, graph, status, outcome, bundle, created_at, places"
        f" FROM ({page}) AS page JOIN runs ON number = page.run"
        f" ORDER BY page.time, page.run LIMIT {limit + 1:d}",
        *values,
    )
    cursor = "{}.{}".format(*found[limit - 1]) if found[limit:] else None
    return RunList(tuple(_listed(*each[2:]) for each in found[:limit]), cursor)


def _position_of(cursor: str | None) -> Position:
    if cursor is None:
        return FIRST
    if not (parts := _CURSOR.fullmatch(cursor)):
        raise AgentGraphError("option-invalid", "after must be the next of an earlier list")
    return int(parts[1]), int(parts[2])


def _lanes(statuses: Sequence[str], at: Sequence[str]) -> list[Lane]:
    if at:
        filters = one_of("(SELECT status FROM runs WHERE number = run)", statuses)
        return [Lane("places", "created_at", "run", {"node": key}, filters) for key in at]
    by_age = Lane("runs", "created_at", "number")
    return [by_age._replace(key={"status": status}) for status in statuses] or [by_age]


def _inbox(statuses: Sequence[str], at: Sequence[str]) -> list[Lane]:
    places = (
        "SELECT count(*) FROM places WHERE places.created_at = runs.created_at AND run = number"
    )
    is_at = [(f"({places} AND {test}) > 0", keys) for test, keys in one_of("node", at)]
    return [Lane("runs", "waiting_since", "number", {}, [*one_of("status", statuses), *is_at])]


def _listed(
    id: str,
    graph: str,
    status: RunStage,
    outcome: str | None,
    version: str,
    created_at: int,
    written: str,
) -> ListedRun:
    places = places_in(written)
    offered = tuple(
        Offer(
            key,
            Availability(each.kind),
            time_text(each.since or 0),
            each.holder,
            time_text(each.deadline) if each.deadline else None,
        )
        for key, each in places.items()
        if each.kind != STUCK
    )
    stuck = tuple(key for key, each in places.items() if each.kind == STUCK)
    ending = Outcome(outcome) if outcome else None
    return ListedRun(
        id, graph, status, ending, version, time_text(created_at), offered, stuck or None
    )


def graph_counts(database: Database) -> tuple[GraphCounts, ...]:
    """The Graphs that have Runs, those with the most first."""
    statuses: dict[tuple[str, str], Counter[str]] = {}
    newest: dict[tuple[str, str], int] = {}
    sql = "SELECT provider, graph, status, count(*), max(number) FROM runs GROUP BY 1, 2, 3"
    for provider, graph, status, count, number in database.query(sql):
        statuses.setdefault((provider, graph), Counter())[status] = count
        newest[provider, graph] = max(number, newest.get((provider, graph), 0))
    places = database.query("SELECT node, kind, count(*) FROM places GROUP BY node, kind")

    def counts_of(provider: str, graph: str) -> GraphCounts:
        def nodes(kind: str) -> dict[str, int]:
            own = {
                key: count
                for key, each, count in places
                if each == kind and key.startswith(f"{graph}/")
            }
            return dict(Counter(own).most_common())

        by_status = statuses[provider, graph]
        found = database.query(
            "SELECT bundle, entry FROM runs WHERE number = ?", newest[provider, graph]
        )
        version, entry = found[0] if found else ("", "")  # it has just been pruned
        return GraphCounts(
            provider,
            graph,
            entry,
            version,
            dict(by_status.most_common()),
            nodes(Availability.IMMEDIATE),
            nodes(Availability.REQUIRES_USER),
            nodes(STUCK),
        )

    most_first = sorted(statuses, key=lambda each: -statuses[each].total())
    return tuple(counts_of(*each) for each in most_first)
