"""`runs stats`: where time goes, and which work is redone. The database does the adding up."""

from collections.abc import Sequence
from itertools import accumulate, groupby

from agent_graph.records.store import NodeStats, Percentiles, Stats
from agent_graph.store.databases.database import Database, Values
from agent_graph.store.lanes import FIRST


def stats_of(database: Database, since: int | None, latest: int | None) -> Stats:
    """`since` leaves out earlier events, and the Runs that had finished by then."""
    first = 0
    if latest:
        sql = f"SELECT number FROM runs ORDER BY number DESC LIMIT 1 OFFSET {latest - 1:d}"
        first = next((number for (number,) in database.query(sql)), 0)
    bounds = first, FIRST[0] if since is None else since
    by_status = database.query(
        "SELECT status, count(*) FROM runs WHERE number >= ? AND coalesce(finished_at >= ?, TRUE)"
        " GROUP BY status ORDER BY 2 DESC, 1",
        *bounds,
    )
    tallies = "FROM tallies WHERE run >= ? AND at >= ?"

    def percentiles(column: str) -> dict[str, Percentiles]:
        sql = (
            f"SELECT node, {column}, count(*) {tallies} AND {column} IS NOT NULL"
            " GROUP BY 1, 2 ORDER BY 1, 2"
        )
        by_node = groupby(database.query(sql, *bounds), lambda row: row[0])
        return {key: _percentiles(list(rows)) for key, rows in by_node}

    waiting = percentiles("waiting")
    working = percentiles("working")
    sql = f"SELECT node, sum(steps), sum(failed), sum(laps), sum(expired) {tallies} GROUP BY node"
    nodes = {
        key: NodeStats(
            steps,
            failed,
            laps,
            expired,
            waiting.get(key, Percentiles()),
            working.get(key, Percentiles()),
        )
        for key, steps, failed, laps, expired in sorted(database.query(sql, *bounds))
    }
    return Stats(sum(count for _, count in by_status), dict(by_status), nodes)


def _percentiles(counts: Sequence[Values]) -> Percentiles:
    """By nearest rank, from each duration's count, the shortest first."""
    so_far = list(accumulate(count for _, _, count in counts))

    def at(percent: int) -> float:
        reached = zip(counts, so_far, strict=True)
        return (
            next(float(row[1]) for row, rank in reached if 100 * rank >= percent * so_far[-1])
            / 1000
        )

    return Percentiles(at(50), at(95))
