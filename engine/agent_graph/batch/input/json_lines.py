"""JSON in any of its layouts (lines, an array, pretty-printed objects) as one state to a line."""

import re

from agent_graph.batch.input.streams import Blocks, peek
from agent_graph.batch.input.values import values_as_lines
from agent_graph.core.errors import AgentGraphError

_ARRAY = re.compile(rb"\s*\[\s*[{\]]")
_ARRAY_AS_A_LINE = re.compile(rb"\s*\[[^\n]*\][ \t\r]*\n\s*[^\s,\]}]")
_OPEN_LINE = rb"\{(?:[^\n]*[{,])?[ \t\r]*\n\s*"
_SPREAD_OBJECT = re.compile(rb'\s*%b"' % _OPEN_LINE)
_UNDECIDED = re.compile(rb"\s*(?:\{[^\n]*|%b|\[\s*|\[[^\n]*\n?\s*)?" % _OPEN_LINE)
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
    return len(head) > 1024 * 1024 or not _UNDECIDED.fullmatch(head)
