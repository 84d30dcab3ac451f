"""YAML 1.2 values from libyaml's events, built without recursion and within the limits."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import yaml

from agent_graph import limits
from agent_graph.files.marks import Mark, TextError, mark_at_offset
from agent_graph.files.yaml_scalars import resolve_plain
from agent_graph.identity.canonical import stringify
from agent_graph.record import Json

_RESOLVED_TAGS = {f"tag:yaml.org,2002:{name}" for name in ("null", "bool", "int", "float")}
# libyaml breaks lines at these, as YAML 1.1 does, so it is shown non-characters in their place.
_OLD_BREAKS, _STAND_INS = "\x85\u2028\u2029", "\ufdd0\ufdd1\ufdd2"
_RESTORE_BREAKS = str.maketrans(_STAND_INS, _OLD_BREAKS)


@dataclass(slots=True)
class _Built:
    """A value, with what it would amount to if every alias in it were written out."""

    value: Json
    mark: Mark | None
    anchor: str | None = None
    values: int = 1
    characters: int = 0
    height: int = 0
    key: "tuple[str, Mark | None] | None" = None


def parse_yaml(text: str, subject: str) -> Json:
    return _Builder(subject, marked=False).build(text).value


def yaml_marks(text: str) -> Mark:
    """The marks of a text that is known to be YAML."""
    return _Builder("", marked=True).build(text).mark or Mark(1, 1)


class _Builder:
    def __init__(self, subject: str, *, marked: bool) -> None:
        self._subject = subject
        self._marked = marked
        self._open: list[_Built] = []
        self._anchors: dict[str, _Built] = {}
        self._result: _Built | None = None

    def build(self, text: str) -> _Built:
        for event in _events(text):
            kind = type(event)
            mark = _mark(event) if self._marked else None
            if kind is yaml.ScalarEvent:
                self._add(_Built(_scalar(event), mark, event.anchor, 1, len(event.value)), event)
            elif kind is yaml.MappingStartEvent or kind is yaml.SequenceStartEvent:
                if len(self._open) >= limits.NESTING.most:
                    raise limits.NESTING.exceeded(self._subject)
                self._anchors.pop(event.anchor, None)
                empty: Json = {} if kind is yaml.MappingStartEvent else []
                self._open.append(_Built(empty, mark, event.anchor, height=1))
            elif kind is yaml.MappingEndEvent or kind is yaml.SequenceEndEvent:
                self._add(self._open.pop(), event)
            elif kind is yaml.AliasEvent:
                self._add(self._alias(event, mark), event)
            elif kind is yaml.DocumentStartEvent and self._result:
                raise TextError("a file holds one document, and this is a second", _mark(event))
        return self._result or _Built(None, None)

    def _alias(self, event: Any, mark: Mark | None) -> _Built:
        if not (named := self._anchors.get(event.anchor)):
            raise TextError(f"no finished value has the anchor &{event.anchor}", _mark(event))
        if len(self._open) + named.height > limits.NESTING.most:
            raise limits.NESTING.exceeded(self._subject)
        if mark and named.mark:
            mark.children = named.mark.children
        return _Built(named.value, mark, None, named.values, named.characters, named.height)

    def _add(self, built: _Built, event: Any) -> None:
        if built.anchor:
            self._anchors[built.anchor] = built
        if not self._open:
            self._result = built
            return
        parent = self._open[-1]
        parent.characters += built.characters
        if parent.characters > limits.YAML_CHARACTERS.most:
            raise limits.YAML_CHARACTERS.exceeded(self._subject)
        step: str | int
        if type(parent.value) is list:
            step, key_mark = len(parent.value), None
            parent.value.append(built.value)
        elif parent.key is None:
            name = _key_text(built.value)
            if name in parent.value:
                raise TextError(f'the key "{name}" appears twice', _mark(event))
            parent.key = name, built.mark
            return
        else:
            (step, key_mark), parent.key = parent.key, None
            parent.value[step] = built.value
        if parent.mark and built.mark:
            parent.mark.children[step], built.mark.key = built.mark, key_mark
        if built.height >= parent.height:
            parent.height = built.height + 1
        parent.values += built.values
        if parent.values > limits.YAML_VALUES.most:
            raise limits.YAML_VALUES.exceeded(self._subject)


def _events(text: str) -> Iterator[Any]:
    has_old_breaks = any(character in text for character in _OLD_BREAKS)
    shown = text.translate(str.maketrans(_OLD_BREAKS, _STAND_INS)) if has_old_breaks else text
    encoded = shown.encode("utf-8", "surrogatepass")
    parser: Any = yaml.CBaseLoader(encoded)
    try:
        while (event := parser.get_event()) is not None:
            if has_old_breaks and type(event) is yaml.ScalarEvent:
                event.value = event.value.translate(_RESTORE_BREAKS)
            yield event
    except yaml.MarkedYAMLError as error:
        where = error.problem_mark
        mark = Mark(where.line + 1, where.column + 1) if where else Mark(1, 1)
        raise TextError(" ".join(filter(None, (error.problem, error.context))), mark) from error
    except yaml.reader.ReaderError as error:
        offset = len(encoded[: error.position].decode(errors="ignore"))
        raise TextError(str(error.reason), mark_at_offset(text, offset)) from error
    except UnicodeDecodeError as error:
        raise TextError("a tag is not valid UTF-8", Mark(1, 1)) from error


def _scalar(event: Any) -> Json:
    resolved = event.tag in _RESOLVED_TAGS if event.tag else event.implicit[0]
    return resolve_plain(event.value) if resolved else event.value


def _key_text(key: Json) -> str:
    return key if isinstance(key, str) else "" if key is None else stringify(key)


def _mark(event: Any) -> Mark:
    start, end = event.start_mark, event.end_mark
    length = end.column - start.column if end.line == start.line else 1
    return Mark(start.line + 1, start.column + 1, max(length, 1))
