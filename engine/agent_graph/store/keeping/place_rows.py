"""The statements that keep the table `places` up to date, which is the queue as well."""

from agent_graph.store.databases.database import Statement
from agent_graph.store.keeping.encoding import receipt_name
from agent_graph.store.keeping.places import Places

RunKey = tuple[int, int]
"""A Run's `created_at` and `number`."""

_AT = "WHERE node = ? AND created_at = ? AND run = ?"
_ADD = "INSERT INTO places VALUES (?, ?, ?, ?, ?, ?, '')"
_SET = f"UPDATE places SET kind = ?, handler = ?, ready_at = ?, barred = '' {_AT}"
_BAR = f"UPDATE places SET barred = barred || ? {_AT} AND barred NOT LIKE ?"
_DROP = f"DELETE FROM places {_AT}"


def between(run: RunKey, old: Places, new: Places, *, is_migrated: bool = False) -> list[Statement]:
    """Another version may bar other workers, so a migration sets every row again."""
    statements: list[Statement] = [(_DROP, (key, *run)) for key in old if key not in new]
    for key, place in new.items():
        if key not in old:
            statements.append((_ADD, (key, *run, *place[:3])))
        elif is_migrated or place[:3] != old[key][:3]:
            statements.append((_SET, (*place[:3], key, *run)))
    return statements


def bar(run: RunKey, key: str, worker: str) -> Statement:
    """Note that `notBy` keeps this worker from the node. Only a migration can change that."""
    mark = _mark_of(worker)
    return _BAR, (mark, key, *run, f"%{mark}%")


def not_barred(worker: str) -> Statement:
    """A test of a row."""
    return "barred NOT LIKE ?", (f"%{_mark_of(worker)}%",)


def _mark_of(worker: str) -> str:
    return f"<{receipt_name(worker).hex()}>"
