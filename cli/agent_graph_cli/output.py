"""Writing a result: one line of JSON, or lines for people, in colour on a terminal."""

import os
import sys
from argparse import Namespace
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import TextIO

from agent_graph import Json, Record
from agent_graph.core.errors import os_errors
from agent_graph.core.text import printable
from agent_graph.formats.files.json_text import json_bytes
from agent_graph.formats.files.paths import absolute
from agent_graph.formats.files.writing import write_file

Span = str | tuple[str, str]
"""Text, or text and its rich style. Text is never read as markup."""
Line = str | Sequence[Span]

_STYLES = {
    **dict.fromkeys(("actionable", "complete", "completed"), "green"),
    **dict.fromkeys(
        ("waiting-user", "pending", "partial", "warning", "waiting", "cancelled"), "yellow"
    ),
    **dict.fromkeys(("blocked", "error", "failed", "unverified"), "red"),
}


def emit(options: Namespace, result: Record | Json, human: Callable[[], Iterable[Line]]) -> None:
    if options.format == "json":
        write(json_bytes(result.to_dict() if isinstance(result, Record) else result) + b"\n")
    else:
        show(human())


def write(content: bytes, stream: TextIO | None = None) -> None:
    stream = stream or sys.stdout
    with os_errors("file-write-failed", "write the result"):
        try:
            stream.buffer.write(content)
            stream.buffer.flush()
        except OSError:
            abandon(stream)
            raise


def write_to(path: str, text: str) -> Path | None:
    """Write a file, and give its absolute path. For `-`, write to stdout."""
    if path == "-":
        write(text.encode())
        return None
    write_file(target := absolute(path), text.encode())
    return target


def abandon(stream: TextIO) -> None:
    """Send a broken stream to /dev/null, or Python would flush it again at exit and complain."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def show(lines: Iterable[Line], stream: TextIO | None = None) -> None:
    stream = stream or sys.stdout
    styled = [[(printable(text), style) for text, style in _spans(line)] for line in lines]
    if stream.isatty():
        from rich.console import Console
        from rich.text import Text

        console = Console(file=stream, soft_wrap=True)
        for spans in styled:
            console.print(Text.assemble(*spans))
    else:
        plain = ("".join(text for text, _ in spans).rstrip() + "\n" for spans in styled)
        write("".join(plain).encode(), stream)


def coloured(text: str) -> Span:
    """A status, an outcome or a severity, in its colour."""
    return text, _STYLES.get(text.strip(), "")


def columns(rows: Iterable[Sequence[Span]], indent: str = "  ") -> Iterator[Line]:
    table = [list(_spans(list(row))) for row in rows]
    widths = [max(len(text) for text, _ in column) for column in zip(*table, strict=True)]
    for *cells, last in table:
        padded = zip(cells, widths, strict=False)
        yield [indent, *((text.ljust(width + 2), style) for (text, style), width in padded), last]


def nearby(path: object) -> str:
    """A path as it can be typed from the current folder."""
    return str(path).removeprefix(os.path.join(os.getcwd(), ""))


def wrote(path: object) -> str:
    return f"wrote {nearby(path)}"


def left_out(count: int, most: int, indent: str = "  ") -> list[Line]:
    """The last line of a list that shows at most `most` of its `count` items, if it needs one."""
    line = f"{indent}and {count - most:,} more; --format json lists them all"
    return [line] if count > most else []


def _spans(line: Line) -> Iterator[tuple[str, str]]:
    for span in [line] if isinstance(line, str) else line:
        yield (span, "") if isinstance(span, str) else span
