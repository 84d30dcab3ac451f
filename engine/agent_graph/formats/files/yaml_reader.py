"""YAML 1.2 values from libyaml's events, built without recursion and within the limits."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import yaml

from agent_graph.core import limits
from agent_graph.core.serialisation import Json
from agent_graph.formats.files.marks import Mark, TextError
from agent_graph.formats.files.misreadings import Misreadings, misreading_of
from agent_graph.formats.files.yaml_events import (
    ONLY_LIBYAML_REFUSES,
    TOO_DEEP,
    libyaml_events,
    python_events,
)
from agent_graph.formats.files.yaml_scalars import resolve_plain
from agent_graph.formats.identity.canonical import stringify

_RESOLVED_TAGS = {f"tag:yaml.org,2002:{name}" for name in ("null", "bool", "int", "float")}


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


def parse_yaml(text: str, subject: str, misreadings: Misreadings | None = None) -> Json:
    try:
        return _build(text, subject, misreadings, marked=False).value
    except TextError as error:
        if not error.__cause__:  # it is ours, not the parser's, and says why already
            raise
        from agent_graph.formats.files.causes import yaml_cause

        raise yaml_cause(text, error) from error


def yaml_marks(text: str) -> Mark:
    """The marks of a text that is known to be YAML."""
    return _build(text, "", None, marked=True).mark or Mark(1, 1)


def _build(text: str, subject: str, misreadings: Misreadings | None, *, marked: bool) -> _Built:
    try:
        return _Builder(subject, misreadings, marked=marked).build(libyaml_events(text))
    except TextError as error:
        if error.problem.startswith(TOO_DEEP):
            raise limits.NESTING.exceeded(subject) from error
        if not error.problem.startswith(ONLY_LIBYAML_REFUSES):
            raise
    return _Builder(subject, misreadings, marked=marked).build(python_events(text))


class _Builder:
    def __init__(self, subject: str, misreadings: Misreadings | None, *, marked: bool) -> None:
        self._subject = subject
        self._misreadings = misreadings
        self._marked = marked
        self._open: list[_Built] = []
        self._anchors: dict[str, _Built] = {}
        self._result: _Built | None = None

    def build(self, events: Iterator[Any]) -> _Built:
        for event in events:
            kind = type(event)
            mark = _mark(event) if self._marked else None
            if kind is yaml.ScalarEvent:
                value = self._scalar(event)
                self._add(_Built(value, mark, event.anchor, 1, len(event.value)), event)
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

    def _scalar(self, event: Any) -> Json:
        if not (event.tag in _RESOLVED_TAGS if event.tag else event.implicit[0]):
            return event.value
        value = resolve_plain(event.value)
        if self._misreadings and (problem := misreading_of(event.value, value)):
            self._misreadings.add(problem, _mark(event))
        return value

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


def _key_text(key: Json) -> str:
    return key if isinstance(key, str) else "" if key is None else stringify(key)


def _mark(event: Any) -> Mark:
    start, end = event.start_mark, event.end_mark
    length = end.column - start.column if end.line == start.line else 1
    return Mark(start.line + 1, start.column + 1, max(length, 1))
