"""Reading a file into a Document: its value, and the means to point at its lines."""

import codecs
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from agent_graph.core import limits
from agent_graph.core.errors import AgentGraphError, Diagnostic, os_errors
from agent_graph.core.inputs import note_input
from agent_graph.core.lazy import cached_property
from agent_graph.core.serialisation import Json
from agent_graph.formats.files.json_text import described, json_marks, parse_json
from agent_graph.formats.files.marks import (
    Mark,
    Misreadings,
    Pointer,
    TextError,
    mark_at_offset,
    split_lines,
)
from agent_graph.formats.files.paths import PathLike, absolute
from agent_graph.formats.files.yaml_reader import parse_yaml, yaml_marks

_FRONT_MATTER_FENCE = re.compile(r"^---(?=[ \t]*\r?$)", re.MULTILINE)
_EXCERPT_WIDTH = 100


@dataclass(frozen=True)
class Document:
    """A value and its text. A caller's value has no `text`, and its `name` says what it is."""

    name: str
    value: Json
    text: str = ""
    is_json: bool = False

    @classmethod
    def given(cls, name: str, value: Json) -> "Document":
        """A caller's value as a Document. A map from `as_argument` gives its own back."""
        if isinstance(value, _LocatedMap):
            return value.document
        return cls(name, dict(value) if isinstance(value, Mapping) else value)

    def as_argument(self) -> Mapping[str, Json]:
        """Its map, to pass to the library. Errors about that map still point into the text."""
        if not isinstance(self.value, dict):
            message = f"the document must be a map, not {described(self.value)}"
            raise self.error("schema-invalid", message)
        located = _LocatedMap(self.value)
        located.document = self
        return located

    def fault(
        self,
        code: str,
        message: str,
        pointer: Pointer = (),
        *,
        on_key: bool = False,
        suggestion: str | None = None,
    ) -> Diagnostic:
        hint = {"suggestion": suggestion} if suggestion else {}
        if not self.text:
            return Diagnostic(code, "error", f"{self.name}: {message}", detail=hint or None)
        mark = self._marks.at(pointer)
        return self.fault_at(code, message, (on_key and mark.key) or mark, hint)

    def error(self, code: str, message: str, pointer: Pointer = (), **how: Any) -> AgentGraphError:
        """An error with a single `fault`."""
        return AgentGraphError.of(self.fault(code, message, pointer, **how))

    def fault_at(
        self, code: str, message: str, mark: Mark, hint: dict[str, str] | None = None
    ) -> Diagnostic:
        line = self._lines[mark.line - 1] if mark.line <= len(self._lines) else ""
        start = 0 if mark.column < _EXCERPT_WIDTH else mark.column - _EXCERPT_WIDTH // 2
        excerpt = line[start : start + _EXCERPT_WIDTH + 20]
        offset = mark.column - 1 - start
        underline = [offset, max(1, min(mark.length, len(excerpt) - offset))]
        detail: dict[str, Json] = {"line": mark.line, "column": mark.column, "excerpt": excerpt}
        detail |= {"underline": underline, **(hint or {})}
        return Diagnostic(code, "error", message, self.name, detail)

    def source(self, pointer: Pointer) -> str:
        """`file:line` of a value."""
        return f"{self.name}:{self._marks.at(pointer).line}" if self.text else self.name

    @cached_property
    def _marks(self) -> Mark:
        # A second pass, because most files are never pointed at.
        return json_marks(self.text) if self.is_json else yaml_marks(self.text)

    @cached_property
    def _lines(self) -> list[str]:
        return split_lines(self.text)


class _LocatedMap(dict[str, Json]):
    document: Document


def read_bytes(path: PathLike, *, holds_states: bool = False) -> bytes:
    with os_errors("file-read-failed", f"read {path}"), open(path, "rb") as file:
        note_input(file, holds_states=holds_states)
        content = file.read(64 * 1024)  # asking for the limit at once would allocate all of it
        if len(content) == 64 * 1024:
            content += file.read(limits.DOCUMENT_BYTES.most)
    if len(content) > limits.DOCUMENT_BYTES.most:
        raise limits.DOCUMENT_BYTES.exceeded(str(path))
    return content


def read_document(path: PathLike, *, holds_states: bool = False) -> Document:
    return parse_document(str(absolute(path)), read_bytes(path, holds_states=holds_states))


def parse_document(name: str, content: bytes) -> Document:
    """A `.json` file is JSON, and any other is YAML."""
    text = decode(name, content, "parse-failed")
    return parse_text(name, text, "parse-failed", is_json=name.lower().endswith(".json"))


def parse_text(name: str, text: str, code: str, *, is_json: bool) -> Document:
    parse, misreadings = parse_json if is_json else parse_yaml, Misreadings()
    try:
        value = parse(text, name, misreadings)
    except TextError as error:
        message = f"this is not valid {'JSON' if is_json else 'YAML'}: {error.problem}"
        fault = Document(name, None, text).fault_at(code, message, error.mark)
        raise AgentGraphError.of(fault) from error
    misreadings.warn(name)
    return Document(name, value, text, is_json)


def parse_front_matter(name: str, content: bytes) -> tuple[Document, str]:
    """The front matter of a Markdown file, and all that follows its closing dashes."""
    text = decode(name, content, "frontmatter-invalid", errors="surrogateescape")
    whole = Document(name, None, text)
    if not (opening := _FRONT_MATTER_FENCE.match(text)):
        message = "the file must start with front matter: a line ---, some YAML, and a line ---"
        raise AgentGraphError.of(whole.fault_at("frontmatter-missing", message, Mark(1, 1)))
    if not (closing := _FRONT_MATTER_FENCE.search(text, opening.end())):
        message = "no second line --- ends this front matter"
        raise AgentGraphError.of(whole.fault_at("frontmatter-invalid", message, Mark(1, 1, 3)))
    # The opening line is also YAML's start of a document, so lines keep their numbers.
    matter = parse_text(name, text[: closing.start()], "frontmatter-invalid", is_json=False)
    if not isinstance(matter.value, dict):
        raise matter.error("frontmatter-invalid", "front matter must be a map")
    return matter, text[closing.end() :]


def decode(name: str, content: bytes, code: str, errors: str = "strict") -> str:
    """UTF-8, unless a byte-order mark says that it is UTF-16."""
    is_utf16 = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    encoding = "utf-16" if is_utf16 else "utf-8-sig"
    try:
        return content.decode(encoding, errors)
    except UnicodeDecodeError as error:
        before = error.object[: error.start].decode(encoding, "ignore")
        message = f"this is not UTF-8 (byte 0x{error.object[error.start]:02x}); save it as UTF-8"
        legible = Document(name, None, content.decode(encoding, "replace"))
        fault = legible.fault_at(code, message, mark_at_offset(before, len(before)))
        raise AgentGraphError.of(fault) from error


def read_json_or_yaml(path: PathLike) -> Document:
    """JSON is tried first, since YAML refuses some characters that JSON text may hold."""
    name, content = str(absolute(path)), read_bytes(path, holds_states=True)
    text = decode(name, content, "parse-failed")
    try:
        return parse_text(name, text, "parse-failed", is_json=True)
    except AgentGraphError:
        if not text.lstrip().startswith("{"):
            return parse_document(name, content)
        with suppress(AgentGraphError):
            return parse_document(name, content)
        raise  # the text looks like JSON, so the JSON error is the useful one
