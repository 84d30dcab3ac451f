"""States from CSV, with commas, semicolons or tabs."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import islice, zip_longest

from agent_graph.core import limits
from agent_graph.core.errors import AgentGraphError
from agent_graph.core.text import counted
from agent_graph.kernel import native
from agent_graph.records.state import STATE_KEYS
from agent_graph.sources.chunks import Blocks, LineOrError, peek
from agent_graph.sources.rows import (
    PARTS,
    column_name,
    kernel_columns,
    require_distinct,
    row_item,
)

_MOST_TITLE_LINES = 20
_INDEX = ("", "Unnamed: 0")  # what pandas calls a first column of row numbers
_KERNEL_KINDS = {"": "!", **dict.fromkeys(PARTS, "j")}  # `native.pyi` explains the letters
_QUOTING = "JSON text in a cell must be quoted, with its own quotes doubled"
_NOT_UTF8 = re.compile("[\udc80-\udcff]")
_BARE_RETURN = re.compile(rb"\r[^\n]")
_DOUBLED = re.compile(r'[{\[]\s*""')
_FIRST_JSON_QUOTE = re.compile(rb'[{\[]\s*+(?:""|(?P<escaped>\\"[^",;\t\r\n]))')
_BACKSLASH, _QUOTE = "\ud800", "\ud801"  # stand-ins that no decoded line has


def csv_items(blocks: Blocks, name: str) -> Iterator[LineOrError]:
    """A line of JSON for each row. Empty rows, and a title above the header, are passed over."""
    csv.field_size_limit(max(csv.field_size_limit(), limits.DOCUMENT_BYTES.most))
    start, blocks = peek(blocks, lambda start: len(start) > limits.MIB)
    lines = _lines(blocks, name)
    if not (header := _header(map(_decoded, lines), name)):
        return
    delimiter, columns = header
    require_distinct(columns, name)
    kinds = [_KERNEL_KINDS.get(column, "v") for column in columns]
    described = kernel_columns(columns, ["-", *kinds[1:]] if columns[0] in _INDEX else kinds)
    standard = _StandardLines(lines, delimiter, name, is_escaped=_has_escapes(start))
    separator = delimiter.encode()
    rows = csv.reader(standard, delimiter=delimiter, skipinitialspace=True, strict=True)
    for count, line in enumerate(lines):
        if item := native.csv_row(line, described, separator, standard.is_escaped):
            yield item
            continue
        standard.first = line
        try:
            row = next(rows)
        except csv.Error as error:
            # After other errors, the next row cannot be found.
            if "expected after" not in str(error):
                place = f"{counted(count + 1 + standard.taken, 'line')} below its header"
                message = f"{name} is not valid CSV, {place}: {error}"
                raise AgentGraphError("parse-failed", message) from error
            yield AgentGraphError("state-invalid", f"this row has a stray quote; {_QUOTING}")
            continue
        if any(map(str.strip, row)):
            yield _item(columns, row)


def _lines(blocks: Blocks, name: str) -> Iterator[bytes]:
    rest = b""
    for block in blocks:
        text = rest + block
        # `readlines` is several times as fast, but does not end a line at a bare carriage return.
        has_bare_return = _BARE_RETURN.search(text)
        lines = text.splitlines(keepends=True) if has_bare_return else io.BytesIO(text).readlines()
        *whole, rest = lines or [b""]
        yield from whole
        if len(rest) > limits.DOCUMENT_BYTES.most:
            raise limits.DOCUMENT_BYTES.exceeded(f"a line of {name}")
    yield rest


def _decoded(line: bytes) -> str:
    return line.decode(errors="surrogateescape")


def _has_escapes(start: bytes) -> bool:
    """Whether the first quote in a file's JSON is escaped, as Spark writes it, and not doubled."""
    found = _FIRST_JSON_QUOTE.search(start)
    return bool(found and found["escaped"])


class _StandardLines:
    r"""Feeds `csv` a row that the kernel left: its `first` line, and any more that it needs.

    Spark's escapes, `\"` and `\\` in a quoted cell, are rewritten as standard CSV. A quote that is
    plainly written in the other way changes `is_escaped`. The `escapechar` of `csv` would also take
    the backslashes out of cells that are not quoted.
    """

    def __init__(
        self, lines: Iterator[bytes], delimiter: str, name: str, *, is_escaped: bool
    ) -> None:
        self.first: bytes | None = None
        self.taken = 0  # lines taken so far, not counting first lines
        self.is_escaped = is_escaped
        self._lines, self._name = lines, name
        self._escaped = re.compile(rf'(?:^|{delimiter}) *"[^"]*\\"[^"{delimiter}\r\n]')

    def __iter__(self) -> Iterator[str]:
        room = 0
        while True:
            if self.first is not None:
                line, self.first = self.first, None
                room = limits.DOCUMENT_BYTES.most - len(line)
                yield self._rewritten(_decoded(line))
            elif more := self._lines_up_to_a_quote(room):
                room -= len(more)
                # `csv` asks for more only inside a quoted cell, so a quote stands for its start.
                yield self._rewritten('"' + _decoded(more))[1:]
            else:
                return

    def _lines_up_to_a_quote(self, room: int) -> bytes:
        taken = bytearray()
        for line in self._lines:
            self.taken += 1
            taken += line
            if len(taken) > room:
                raise limits.DOCUMENT_BYTES.exceeded(f"a row of {self._name}")
            if b'"' in line:
                break
        return bytes(taken)

    def _rewritten(self, text: str) -> str:
        if self.is_escaped:
            self.is_escaped = not _DOUBLED.search(text)
        else:
            self.is_escaped = '\\"' in text and bool(self._escaped.search(text))
        if not self.is_escaped:
            return text
        pieces = text.replace("\\\\", _BACKSLASH).replace('\\"', _QUOTE).split('"')
        for at in range(1, len(pieces), 2):
            pieces[at] = pieces[at].replace(_BACKSLASH, "\\").replace(_QUOTE, '""')
        return '"'.join(pieces).replace(_BACKSLASH, "\\\\").replace(_QUOTE, '\\"')


def _header(lines: Iterator[str], name: str) -> tuple[str, list[str]] | None:
    """The delimiter and the columns of the first line that names a part of a state."""
    first = None
    for line in islice(filter(str.strip, lines), _MOST_TITLE_LINES):
        if (first := first or line).lstrip().startswith(("{", "[")):
            raise AgentGraphError("parse-failed", f"{name} is not CSV, but JSON; call it .jsonl")
        for delimiter in ",;\t":
            cells = next(csv.reader([line[:10_000]], delimiter=delimiter, skipinitialspace=True))
            if not STATE_KEYS.isdisjoint(columns := list(map(column_name, cells))):
                return delimiter, columns
    if first:
        message = f"{name} is not CSV whose header names any of id, {', '.join(PARTS)}"
        raise AgentGraphError("parse-failed", message)
    return None


def _item(columns: list[str], row: list[str]) -> LineOrError:
    if not (text := "".join(row)).isascii() and _NOT_UTF8.search(text):
        return AgentGraphError("json-invalid", "this row is not UTF-8; save the file as UTF-8")
    if any(columns[len(row) :]):
        counts = f"this row has {counted(len(row), 'cell')}, and the header has {len(columns)}"
        return AgentGraphError("state-invalid", f"{counts}; is it cut off, or a footer?")
    cells = list(zip_longest(columns, row, fillvalue=""))[columns[0] in _INDEX :]
    if any(cell.strip() and not column for column, cell in cells):
        return AgentGraphError("state-invalid", f"this row has a cell with no column; {_QUOTING}")
    return row_item(((column, cell) for column, cell in cells if cell.strip()), PARTS)
