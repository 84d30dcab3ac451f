"""Editing JSON values without changing them: merge patches, undo lists and edits at a path."""

import json
from collections.abc import Collection, Iterable, Iterator
from difflib import SequenceMatcher
from hashlib import sha256
from itertools import takewhile

from agent_graph.core.serialisation import Json
from agent_graph.formats.files.json_text import json_bytes
from agent_graph_rulesets.checks import ABSENT, array_index, find

_Path = list[str | int]
_SORTED_JSON = json.JSONEncoder(sort_keys=True)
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
        for key in new:
            if key not in old:
                yield {"path": [*path, key]}
        for key, value in old.items():
            if key not in new:
                yield {"path": [*path, key], "value": value}
            elif value is not new[key]:
                yield from undo_list(value, new[key], [*path, key])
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
    before = list(map(json_bytes, old))
    after = list(map(json_bytes, new))
    start = _common_length(before, after)
    tail = _common_length(before[start:][::-1], after[start:][::-1])
    before = before[start : len(old) - tail]
    after = after[start : len(new) - tail]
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
    return value_at(facts, path) is not ABSENT


def leaves(value: Json, above: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Json]]:
    """The innermost members of nested maps, each with its keys. A list or an empty map is one."""
    for name, member in value.items():
        if isinstance(member, dict) and member:
            yield from leaves(member, (*above, name))
        else:
            yield (*above, name), member


def without(facts: Json, paths: Collection[str]) -> Json:
    """A copy with nothing at these paths. The other items of an array keep their paths.

    So an array that loses an item from its middle becomes a map by index, which fact checks read in
    the same way. A null in the gap would not do, since it passes `exists: true`.
    """
    if not paths:
        return facts
    # Later items go first, so that an array that loses its end stays an array.
    for path in sorted(paths, key=lambda each: (len(each), each), reverse=True):
        if has_value(facts, path):
            facts = _without(facts, path.split("."))
    return facts


def _without(holder: Json, segments: list[str]) -> Json:
    first, *rest = segments
    if rest:
        return with_value(holder, [first], _without(find(holder, [first]), rest))
    if isinstance(holder, dict):
        return {key: item for key, item in holder.items() if key != first}
    if int(first) == len(holder) - 1:
        return holder[:-1]
    return {str(index): item for index, item in enumerate(holder) if index != int(first)}


def is_same(one: Json, other: Json) -> bool:
    """Whether two values are equal in JSON. Either may be `ABSENT`."""
    if one is other or one is ABSENT or other is ABSENT:
        return one is other
    return fingerprint(one) == fingerprint(other)


def fingerprint(value: Json) -> str:
    """A short digest. Unlike a revision, it tells apart integers too long for a double."""
    return sha256(_SORTED_JSON.encode(_with_whole_numbers(value)).encode()).hexdigest()[:16]


def fingerprints_at(paths: Iterable[str], facts: Json) -> dict[str, str]:
    """The fingerprints of the values at those of the paths that have one."""
    return {
        path: fingerprint(value) for path in paths if (value := value_at(facts, path)) is not ABSENT
    }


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
        if not is_same(old.get(key, ABSENT), value):
            patch[key] = patch_between(old.get(key), value)
    return patch
