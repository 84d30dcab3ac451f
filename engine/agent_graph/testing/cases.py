"""Finding and reading test cases."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from agent_graph.core.errors import AgentGraphError, Faults
from agent_graph.core.serialisation import Json
from agent_graph.formats.files.document import Document, read_document
from agent_graph.formats.files.folders import definition_files
from agent_graph.formats.schemas.definitions import TEST_CASE
from agent_graph.formats.schemas.validation import check_schema
from agent_graph.records.state import State


@dataclass(frozen=True)
class Case:
    name: str
    graph: str
    entry: str
    state: State
    expect: Mapping[str, Json]
    document: Document


def read_cases(path: Path, *, allow_none: bool = False) -> list[Case]:
    if not os.path.exists(path):
        if allow_none:
            return []
        raise AgentGraphError("test-path-missing", f"{path} does not exist")
    faults = Faults()
    cases = list(_readable(definition_files(path), faults))
    faults.raise_any()
    if not (cases or allow_none):
        raise AgentGraphError("test-cases-empty", f"{path} holds no .yaml, .yml or .json file")
    return cases


def _readable(files: list[Path], faults: Faults) -> Iterator[Case]:
    for file in files:
        with faults.gathering():
            document = read_document(file)
            check_schema(document, TEST_CASE)
            value = document.value
            state = State(**value.get("state", {}))
            yield Case(
                value["name"], value["graph"], value["entry"], state, value["expect"], document
            )
