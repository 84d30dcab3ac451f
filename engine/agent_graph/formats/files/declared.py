"""Finding the files of a folder that declare a `schema`, whatever they are called."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from agent_graph.core.errors import AgentGraphError
from agent_graph.core.limits import MIB
from agent_graph.formats.files.document import decode, parse_document

_LARGEST = MIB  # a larger file is data, such as states, and would slow every command


def files_declaring(family: str, folder: Path) -> Iterator[str]:
    """The files whose `schema` starts with `family`, of those that can be read."""
    with suppress(OSError):
        for path in folder.iterdir():
            with suppress(OSError):
                if _declares(family, path):
                    yield str(path)


def _declares(family: str, path: Path) -> bool:
    if not path.is_file() or path.stat().st_size > _LARGEST:
        return False
    content = path.read_bytes()  # not as an input of the command, which may write to this file
    if family not in decode(str(path), content, "parse-failed", errors="replace"):
        return False
    try:
        value = parse_document(str(path), content).value
    except AgentGraphError:  # prose that quotes such a file, or the file itself with a slip in it
        return path.suffix.lower() in (".yaml", ".yml")
    return isinstance(value, dict) and str(value.get("schema")).startswith(family)
