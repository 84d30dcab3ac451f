"""Editing JSON values without changing them: merge patches, undo lists and edits at a path."""

import json
from collections.abc import Iterator
from difflib import SequenceMatcher
from hashlib import sha256
from itertools import takewhile

from agent_graph.core.serialisation import Json
from agent_graph.formats.files.json_text import json_bytes
from agent_graph_rulesets.checks import ABSENT, array_index, find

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

    Each edit has a `path`. It also has a `value` to put there, or a `splice` of the list there.
    With neither, what is at the path is removed.
    """
    if old is new:
        return
    if isinstance(old, dict) and isinstance(new, dict):
        yield from ({"path": [*path, key]} for key in new if key not in old)
        for key, value in old.items():
            if key in new:
                yield from undo_list(value, new[key], [*path, key])
            else:
                yield {"path": [*path, key], "value": value}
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
    """The spans in which `new` differs, each with the items that `old` has in its place."""
    before, after = list(map(json_bytes, old)), list(map(json_bytes, new))
    start = _common_length(before, after)
    tail = _common_length(before[start:][::-1], after[start:][::-1])
    before, after = before[start : len(old) - tail], after[start : len(new) - tail]
    if len(before) * len(after) > _MOST_MATCHED:
        return [(start, len(new) - tail, old[start : len(old) - tail])]
    spans = SequenceMatcher(None, after, before).get_opcodes()
    return [
        (start + i, start + j, old[start + k : start + m])
        for kind, i, j, k, m in spans
        if kind != "equal"
    ]


def _common_length(one: list[bytes], other: list[bytes]) -> int:
    return sum(takewhile(bool, map(bytes.__eq__, one, other)))


def undone(value: Json, edits: list[dict[str, Json]]) -> Json:
    """The value with an undo list applied. Only the containers on an edited path are copied."""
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


def prefixes(path: str) -> list[str]:
    """The path and those above it, the nearest first."""
    return [path.rsplit(".", cut)[0] for cut in range(path.count(".") + 1)]


def value_at(facts: Json, path: str) -> Json:
    """The value at a dotted path, or `ABSENT`."""
    return find(facts, path.split("."))


def has_value(facts: Json, path: str) -> bool:
    """A null does not count, since an item that is set aside from an array leaves a null behind."""
    return value_at(facts, path) not in (ABSENT, None)


def without(value: Json, segments: list[str], *, null_is_a_gap: bool) -> Json:
    """A copy with nothing at the path. The other items of an array keep their paths.

    An item in the middle of an array becomes null. If null would still pass as evidence, the array
    becomes a map by index, which fact checks read in the same way.
    """
    if find(value, segments) is ABSENT:
        return value
    first, *rest = segments
    if isinstance(value, dict):
        if rest:
            return {**value, first: without(value[first], rest, null_is_a_gap=null_is_a_gap)}
        return {key: item for key, item in value.items() if key != first}
    index, items = int(first), list(value)
    if not rest and index == len(items) - 1:
        return items[:-1]
    if not rest and not null_is_a_gap:
        return {str(at): item for at, item in enumerate(items) if at != index}
    items[index] = without(items[index], rest, null_is_a_gap=null_is_a_gap) if rest else None
    return items


def fingerprint(value: Json) -> str:
    """A short digest. Unlike a revision, it tells apart integers too long for a double."""
    return sha256(json.dumps(_with_whole_numbers(value), sort_keys=True).encode()).hexdigest()[:16]


def _with_whole_numbers(value: Json) -> Json:
    if isinstance(value, dict):
        return {key: _with_whole_numbers(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_with_whole_numbers, value))
    return int(value) if isinstance(value, float) and value.is_integer() else value


def with_value(holder: Json, segments: list[str], value: Json) -> Json:
    """A copy with the value at the path. An array that the path does not fit becomes a map."""
    if not segments:
        return value
    first, *rest = segments
    inner = with_value(find(holder, [first]), rest, value)
    if isinstance(holder, list):
        if (index := array_index(first)) is not None and index <= len(holder):
            return [*holder[:index], inner, *holder[index + 1 :]]
        holder = {str(at): item for at, item in enumerate(holder)}
    return {**(holder if isinstance(holder, dict) else {}), first: inner}


def patch_between(old: Json, new: Json) -> Json:
    """The merge patch that turns `old` into `new`. A patch cannot set a value to null."""
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return new
    patch = {key: None for key in old if key not in new}
    for key, value in new.items():
        is_kept = key in old and (old[key] is value or fingerprint(old[key]) == fingerprint(value))
        if not is_kept:
            patch[key] = patch_between(old.get(key), value)
    return patch
