"""The JSON Schemas that ship in the wheel, generated from `agent_graph.formats.schemas`."""

from pathlib import Path

from agent_graph.core.errors import require_type, unknown_name
from agent_graph.core.serialisation import Json, Record
from agent_graph.formats.files.document import Document, PathLike, absolute
from agent_graph.formats.files.writing import write_file
from agent_graph.formats.schemas.json_schema import PUBLISHED, SCHEMAS, file_name
from agent_graph.formats.schemas.validation import check_schema


def schema_paths() -> dict[str, Path]:
    """The file of each schema of the Agent Graph format, by name, in order."""
    return {name: schema_path(name) for name in sorted(PUBLISHED)}


def schema_path(name: str) -> Path:
    """The file of a schema: one of the format's, or our `policy`, `properties` or `scenario`."""
    require_type(str, "text", name=name)
    if name not in SCHEMAS:
        raise unknown_name("schema-type-unknown", f'no schema is called "{name}"', name, SCHEMAS)
    return Path(__file__).parent / file_name(name)


def extract_schema(name: str, output: PathLike) -> Path:
    """Copy a schema to `output`, and return that file's absolute path."""
    target = absolute(output)
    write_file(target, schema_path(name).read_bytes())
    return target


def validate_schema(name: str, value: Json) -> None:
    """Raise `schema-invalid`, with every fault, unless a value or a record fits that schema."""
    schema_path(name)
    written = value.to_dict() if isinstance(value, Record) else value
    check_schema(Document.given(f"the {name}", written), SCHEMAS[name])
