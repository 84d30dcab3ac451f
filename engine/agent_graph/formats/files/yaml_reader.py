"""Reading YAML 1.2 from PyYAML's parser events, without recursion and within the limits.

PyYAML's own loaders read YAML 1.1, in which `no` is false and `1:30` is a number.
"""

import math
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import yaml

from agent_graph.core import limits
from agent_graph.core.serialisation import Json
from agent_graph.formats.files.json_text import parse_integer
from agent_graph.formats.files.marks import (
    Mark,
    Misreadings,
    TextError,
    mark_at_offset,
    misreading_of,
)
from agent_graph.formats.identity.canonical import stringify

_WORDS: dict[str, Json] = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
    **dict.fromkeys((".nan", ".NaN", ".NAN"), math.nan),
    **{
        sign + word: -math.inf if sign == "-" else math.inf
        for sign in ("", "+", "-")
        for word in (".inf", ".Inf", ".INF")
    },
}
_NUMBER = re.compile(
    r"(?P<decimal>[-+]?[0-9]++)|(?P<based>0o[0-7]++|0x[0-9a-fA-F]++)"
    r"|[-+]?(?:\.[0-9]++|[0-9]++(?:\.[0-9]*+)?)(?:[eE][-+]?[0-9]++)?"
)


def resolve_plain(text: str) -> Json:
    """The value of a scalar that is written without quotes."""
    if text in _WORDS:
        return _WORDS[text]
    if not (number := _NUMBER.fullmatch(text)):
        return text
    if number["based"]:
        return int(text, 0) if len(text) < 400 else math.inf
    return parse_integer(text) if number["decimal"] else float(text)


TOO_DEEP = "exceeded maximum nesting depth"
ONLY_LIBYAML_REFUSES = (
    "found invalid Unicode character escape code",  # a surrogate pair, as JSON writes an emoji
    "found a tab character where an indentation space is expected",  # a block that starts with one
)
# For these errors, the fault is where the key or the quote starts, perhaps many lines earlier.
_NOTICED_LATE = ("could not find expected ':'", "found unexpected end of stream")

# PyYAML takes these characters for line breaks, as YAML 1.1 does, so it is given stand-ins.
_OLD_BREAKS, _STAND_INS = "\x85\u2028\u2029", "\ufdd0\ufdd1\ufdd2"


def libyaml_events(text: str) -> Iterator[Any]:
    return _events(text, yaml.CBaseLoader)


def python_events(text: str) -> Iterator[Any]:
    """PyYAML's own parser is many times slower, so it reads only what libyaml wrongly refuses."""
    for event in _events(text, yaml.BaseLoader):
        if type(event) is yaml.ScalarEvent:
            units = event.value.encode("utf-16-be", "surrogatepass")
            event.value = units.decode("utf-16-be", "surrogatepass")
        yield event


def _events(text: str, loader: Callable[[bytes], Any]) -> Iterator[Any]:
    has_old_breaks = any(character in text for character in _OLD_BREAKS)
    shown = text.translate(str.maketrans(_OLD_BREAKS, _STAND_INS)) if has_old_breaks else text
    encoded = shown.encode("utf-8", "surrogatepass")
    restore = str.maketrans(_STAND_INS, _OLD_BREAKS)
    try:
        parser = loader(encoded)
        while (event := parser.get_event()) is not None:
            if has_old_breaks and type(event) is yaml.ScalarEvent:
                event.value = event.value.translate(restore)
            yield event
    except yaml.MarkedYAMLError as error:
        where = error.context_mark if error.problem in _NOTICED_LATE else error.problem_mark
        mark = Mark(where.line + 1, where.column + 1) if where else Mark(1, 1)
        raise TextError(" ".join(filter(None, (error.problem, error.context))), mark) from error
    except yaml.reader.ReaderError as error:
        offset = len(encoded[: error.position].decode(errors="ignore"))
        raise TextError(str(error.reason), mark_at_offset(text, offset)) from error
    except (ValueError, OverflowError) as error:
        raise TextError("an escape or a tag names no character", Mark(1, 1)) from error


_RESOLVED_TAGS = {f"tag:yaml.org,2002:{name}" for name in ("null", "bool", "int", "float")}


@dataclass(slots=True)
class _Built:
    """A value, and its size as if every alias in it were written out."""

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
        if not error.__cause__:  # the error is our own, and already says why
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
