"""Which facts a Run's page shows, and how it writes their old and new values."""

from collections.abc import Iterator, Mapping
from itertools import takewhile
from typing import NamedTuple

from agent_graph.core.serialisation import Json
from agent_graph.core.text import shortened
from agent_graph.evaluator.agent_graphs.masks import FactPath
from agent_graph.formats.files.json_text import compact_json, json_bytes
from agent_graph_rulesets.checks import ABSENT, find

_LONGEST_VALUE = 200
_LEAD = 20  # characters that are kept before the first one that differs

_Difference = tuple[str, Json, Json]


class FactChange(NamedTuple):
    """The values are JSON text, perhaps cut short. None stands for an absent fact."""

    path: str
    old: str | None
    new: str | None


class ShownFacts:
    """People share a page, so it shows only the `checked` paths. With None, it shows every fact."""

    def __init__(self, checked: FactPath | None) -> None:
        self._checked = checked

    def has(self, path: str) -> bool:
        """Whether the fact at this path, or one below it, is shown."""
        place = self._checked
        for segment in path.split("."):
            if place and not (place := place.children.get(segment)):
                return False
        return True

    def changes(self, old: Json, new: Json) -> tuple[list[FactChange], list[str]]:
        """The changes that are shown, and the paths of those that are not."""
        every = list(_differences(old, new))
        if self._checked is None:
            return [self._change(*each) for each in every], []
        shown = [self._change(*each) for each in _checked_differences(self._checked, old, new)]
        paths = {change.path for change in shown}
        return shown, [path for path, _, _ in every if path not in paths]

    def value(self, path: str, value: Json) -> str | None:
        """None if the fact is not shown."""
        return shortened(self._text(value), _LONGEST_VALUE) if self.has(path) else None

    def host_detail(self, detail: Json) -> str | None:
        """No Graph checks what a host adds to an event, so it is shown only with every fact."""
        return None if self._checked else shortened(compact_json(detail), _LONGEST_VALUE)

    def _change(self, path: str, old: Json, new: Json) -> FactChange:
        """Long values that start alike are shown from near where they differ."""
        texts = [None if value is ABSENT else self._text(value) for value in (old, new)]
        before, after = (text or "" for text in texts)
        alike = sum(takewhile(bool, map(str.__eq__, before, after)))
        if alike > _LEAD and max(len(before), len(after)) > _LONGEST_VALUE:
            texts = [text and f"...{text[alike - _LEAD :]}" for text in texts]
        return FactChange(path, *(text and shortened(text, _LONGEST_VALUE) for text in texts))

    def _text(self, value: Json) -> str:
        """A check sees that a map or a list is there, but not what is in it."""
        if self._checked and _children(value):
            return "{...}" if isinstance(value, dict) else "[...]"
        return compact_json(value)


def _differences(old: Json, new: Json, path: str = "") -> Iterator[_Difference]:
    """The innermost values that differ, each with its path."""
    if _is_same(old, new):
        return
    olds, news = _children(old), _children(new)
    if (olds or news) and (type(old) is type(new) or old is ABSENT or new is ABSENT):
        for name in {**olds, **news}:
            inner = f"{path}.{name}" if path else str(name)
            yield from _differences(olds.get(name, ABSENT), news.get(name, ABSENT), inner)
    else:
        yield path, old, new


def _checked_differences(place: FactPath, old: Json, new: Json) -> Iterator[_Difference]:
    if _is_same(old, new):
        return
    if place.checks:
        yield place.checks[0].definition.path, old, new
    for segment, child in place.children.items():
        yield from _checked_differences(child, find(old, [segment]), find(new, [segment]))


def _is_same(old: Json, new: Json) -> bool:
    """Unlike ==, it tells 1 from true."""
    is_in_both = old is not ABSENT and new is not ABSENT
    return old is new or (is_in_both and json_bytes(old) == json_bytes(new))


def _children(value: Json) -> Mapping[Json, Json]:
    if isinstance(value, list):
        return dict(enumerate(value))
    return value if isinstance(value, dict) else {}
