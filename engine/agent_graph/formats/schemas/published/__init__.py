"""The JSON Schemas that ship in the wheel, generated from `agent_graph.formats.schemas`."""

from pathlib import Path

from agent_graph.core.errors import unknown_name
from agent_graph.formats.files.document import PathLike, absolute
from agent_graph.formats.files.writing import write_file

_SUFFIX = ".schema.json"


def schema_paths() -> dict[str, Path]:
    """The file of each schema, by name, in order."""
    files = Path(__file__).parent.glob(f"*{_SUFFIX}")
    return dict(sorted((file.name.removesuffix(_SUFFIX), file) for file in files))


def schema_path(name: str) -> Path:
    paths = schema_paths()
    if name not in paths:
        raise unknown_name("schema-type-unknown", f'no schema is called "{name}"', name, paths)
    return paths[name]


def extract_schema(name: str, output: PathLike) -> Path:
    """Copy a schema to `output`, and return that file's absolute path."""
    target = absolute(output)
    write_file(target, schema_path(name).read_bytes())
    return target
