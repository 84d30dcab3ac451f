"""Differences between JSON values: merge patches going forward, and undo lists going back."""

from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import takewhile

from agent_graph.core.serialisation import Json
from agent_graph.formats.files.json_text import json_bytes

_Path = list[str | int]
_MOST_MATCHED = 4_000_000  # pairs of items, since matching is quadratic at worst


def merge_patched(target: Json, patch: Json) -> Json:
    """RFC 7396: objects merge at every depth, and null removes."""
    if not isinstance(patch, dict):
        return patch
    merged = dict(target) if isinstance(target, dict) else {}
    for key, value in patch.items():
        if value is None:
            merged.pop(key, None)
        else:
            merged[key] = merge_patched(merged.get(key), value)
    return merged


def undo_list(old: Json, new: Json, path: _Path) -> Iterator[dict[str, Json]]:
    """The edits that turn `new` back into `old`.

    Each has a `path`, and then a `value` to put there, a `splice` of the list there, or neither,
    to remove it.
    """
    if old is new:
        return
    if isinstance(old, dict) and isinstance(new, dict):
        yield from ({"path": [*path, key]} for key in new if key not in old)
        for key, value in old.items():
            yield from (
                undo_list(value, new[key], [*path, key])
                if key in new
                else [{"path": [*path, key], "value": value}]
            )
    elif isinstance(old, list) and isinstance(new, list):
        for start, end, items in reversed(_unlike_spans(old, new)):
            if len(items) == end - start:
                for at, item in enumerate(items, start):
                    yield from undo_list(item, new[at], [*path, at])
            else:
                yield {"path": path, "splice": [start, end, items]}
    elif json_bytes(old) != json_bytes(new):  # unlike ==, it tells 1 from true
        yield {"path": path, "value": old}


def _unlike_spans(old: list[Json], new: list[Json]) -> list[tuple[int, int, list[Json]]]:
    """Where `new` differs, each span with the items that `old` has in its place."""
    before, after = list(map(json_bytes, old)), list(map(json_bytes, new))
    start = sum(takewhile(bool, map(bytes.__eq__, before, after)))
    tail = sum(
        takewhile(bool, map(bytes.__eq__, reversed(before[start:]), reversed(after[start:])))
    )
    before, after = before[start : len(old) - tail], after[start : len(new) - tail]
    if len(before) * len(after) > _MOST_MATCHED:
        return [(start, len(new) - tail, old[start : len(old) - tail])]
    spans = SequenceMatcher(None, after, before).get_opcodes()
    return [
        (start + i, start + j, old[start + k : start + m])
        for kind, i, j, k, m in spans
        if kind != "equal"
    ]


def undone(value: Json, edits: list[dict[str, Json]]) -> Json:
    """The value is not changed: each container on an edited path is copied once."""
    top = [value]
    copies: dict[int, Json] = {}
    for edit in edits:
        holder: Json = top
        steps: list[Json] = [0, *edit["path"], *([None] if "splice" in edit else [])]
        *way, last = steps
        for step in way:
            if id(holder[step]) not in copies:
                holder[step] = holder[step].copy()
                copies[id(holder[step])] = holder[step]
            holder = holder[step]
        if "splice" in edit:
            start, end, items = edit["splice"]
            holder[start:end] = items
        elif "value" in edit:
            holder[last] = edit["value"]
        else:
            del holder[last]
    return top[0]
