"""JSON in any of its layouts (lines, an array, pretty-printed objects) as one state to a line."""

import re

from agent_graph.core import limits
from agent_graph.core.errors import AgentGraphError
from agent_graph.kernel import native
from agent_graph.sources.chunks import Blocks, peek

_ARRAY = re.compile(rb"\s*\[\s*[{\]]")
_ARRAY_AS_A_LINE = re.compile(rb"\s*\[[^\n]*\][ \t\r]*\n\s*[^\s,\]}]")
_OPEN_LINE = rb"\{(?:[^\n]*[{,])?[ \t\r]*\n\s*"
_SPREAD_OBJECT = re.compile(rb'\s*%b"' % _OPEN_LINE)
_TOO_SHORT_TO_TELL = re.compile(rb"\s*(?:\{[^\n]*|%b|\[\s*|\[[^\n]*\n?\s*)?" % _OPEN_LINE)
_OTHER_FORMATS = {
    "Parquet; it is read from a file whose name ends in .parquet": rb"PAR1",
    "a table; it is read from a file whose name ends in .csv": (
        rb"(?i)\s*+(?![{\[])(?:[^\n]*[,;\t])?"
        rb'"?(?:id(?=[",;\t])|facts|outcomes|authorities)"?[,;\t\r\n]'
    ),
    "a zip file or a workbook; save it as CSV": rb"PK\x03\x04|\xd0\xcf\x11\xe0",
    "compressed, and not with gzip; unpack it": rb"\x28\xb5\x2f\xfd|BZh[1-9]1AY|\xfd7zXZ",
    "Arrow, Avro, ORC or SQLite; export it as Parquet": rb"ARROW1|Obj\x01|ORC[^ -~]|SQLite format",
    "other text: none of its first lines is an object": (
        rb"(?:\s*+[^{\[][^\n]*+\n){10}(?!(?s:.*)(?m:^) *\{)"
    ),
}


def json_lines(blocks: Blocks, name: str) -> Blocks:
    head, blocks = peek(blocks, _shows_layout)
    for description, start in _OTHER_FORMATS.items():
        if re.match(start, head):
            raise AgentGraphError("json-invalid", f"{name} is not JSON, but {description}")
    is_array = bool(_ARRAY.match(head) and not _ARRAY_AS_A_LINE.match(head))
    if is_array or _SPREAD_OBJECT.match(head):
        return values_as_lines(blocks, name, in_array=is_array)
    return blocks


def _shows_layout(head: bytes) -> bool:
    return len(head) > 1024 * 1024 or not _TOO_SHORT_TO_TELL.fullmatch(head)


_STRING = rb'"(?:[^"\\]++|\\.)*+"'
_NEXT_BRACKET = re.compile(rb'(?:[^"\[\]{}]++|%b)*+([\[\]{}])' % _STRING, re.DOTALL)
_BETWEEN = re.compile(rb"[\s,]*+")
_SCALAR = re.compile(rb'%b|[^\s,"\[\]{}]++(?=[\s,"\[\]{}])|\}' % _STRING, re.DOTALL)


def values_as_lines(blocks: Blocks, name: str, *, in_array: bool) -> Blocks:
    """Only brackets and strings are scanned, so a fault in one value spoils no other."""
    splitter = _Splitter(in_array)
    for block in blocks:
        yield b"".join(splitter.feed(block))
        if len(splitter.pending) > limits.DOCUMENT_BYTES.most:
            raise limits.DOCUMENT_BYTES.exceeded(f"a state in {name}")
    if splitter.pending or splitter.is_array_open:
        raise AgentGraphError("json-invalid", f"{name} ends in the middle of a JSON value")


class _Splitter:
    def __init__(self, in_array: bool) -> None:
        self.pending = b""  # the start of a value
        self.is_array_open = False
        self._in_array = in_array
        self._scanned = self._depth = 0

    def feed(self, block: bytes) -> list[bytes]:
        """The values that are now whole, as lines. The kernel takes each run of whole objects."""
        text, start, at, lines = self.pending + block, 0, self._scanned, []
        while True:
            if self._depth:
                if not (bracket := _NEXT_BRACKET.match(text, at)):
                    break
                at, self._depth = bracket.end(), self._depth + (1 if bracket[1] in b"[{" else -1)
                if not self._depth:
                    lines.append(_as_line(text[start:at]))
                continue
            start = at = at + len(_BETWEEN.match(text, at)[0])  # type: ignore[index]
            first = text[at : at + 1]
            if first == b"]" or (first == b"[" and self._in_array and not self.is_array_open):
                at, self.is_array_open = at + 1, first == b"["
            elif first == b"{" and (objects := native.object_lines(text, at))[0]:
                lines.append(objects[0])
                at = objects[1]
            elif first in (b"[", b"{"):
                at, self._depth = at + 1, 1
            elif scalar := _SCALAR.match(text, at):
                at = scalar.end()
                lines.append(_as_line(scalar[0]))
            else:
                break
        self.pending, self._scanned = text[start:], at - start
        return lines


def _as_line(value: bytes) -> bytes:
    """Like a line break, a tab is space between tokens and is forbidden in a string."""
    return value.replace(b"\n", b"\t") + b"\n"
