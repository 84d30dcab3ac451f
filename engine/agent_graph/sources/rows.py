"""A table's row as a line of JSON."""

from collections import Counter
from collections.abc import Collection, Iterable
from contextlib import suppress

import orjson

from agent_graph.core import limits
from agent_graph.core.errors import AgentGraphError
from agent_graph.core.serialisation import Json
from agent_graph.formats.files.json_text import json_bytes, parse_json
from agent_graph.formats.files.marks import TextError
from agent_graph.sources.chunks import LineOrError

PARTS = ("facts", "outcomes", "authorities")


def column_name(written: str) -> str:
    """A header, trimmed. The names of a state's parts may be in any letter case."""
    name = written.strip()
    return name.lower() if name.lower() in ("id", *PARTS) else name


def require_distinct(columns: list[str], name: str) -> None:
    for column, count in Counter(filter(None, columns)).items():
        if count > 1:
            raise AgentGraphError("parse-failed", f'{name} has {count} columns called "{column}"')


def kernel_columns(
    columns: list[str], kinds: Iterable[str]
) -> tuple[tuple[bytes, ...], bytes, int]:
    """The columns, for the kernel, which converts ordinary rows. `native.pyi` lists the kinds."""
    return tuple(map(json_bytes, columns)), "".join(kinds).encode(), limits.NESTING.most


def row_item(cells: Iterable[tuple[str, Json]], as_text: Collection[str]) -> LineOrError:
    """A row as a line of JSON. The columns in `as_text` hold JSON text, which is checked."""
    members = []
    for column, cell in cells:
        if column not in as_text:
            members.append(json_bytes(column) + b":" + json_bytes(cell))
        elif text := cell.strip():
            if fault := json_fault(column, text):
                return fault
            members.append(b'"%b":%b' % (column.encode(), text.encode().replace(b"\n", b" ")))
    return b"{" + b",".join(members) + b"}"


def json_fault(column: str, text: str) -> AgentGraphError | None:
    with suppress(orjson.JSONDecodeError):  # it also refuses some things that JavaScript reads
        orjson.loads(text)
        return None
    try:
        parse_json(text, f"the column {column}")
    except AgentGraphError as error:
        return error
    except TextError as error:
        problem = f"{error.problem}, at character {error.mark.column}"
        if text.startswith(("{'", "['")):
            problem = "it is how Python or SQL prints a value; write it with json.dumps or to_json"
        return AgentGraphError("json-invalid", f"the column {column} is not JSON text: {problem}")
    return None
