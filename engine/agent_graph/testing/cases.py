"""Finding and reading test cases and scenarios."""

import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from agent_graph.core.errors import AgentGraphError, Faults
from agent_graph.core.serialisation import Json
from agent_graph.formats.files.document import Document, absolute, read_document
from agent_graph.formats.files.folders import definition_files
from agent_graph.formats.files.relative import relative_path
from agent_graph.formats.schemas.definitions import TEST_CASE
from agent_graph.formats.schemas.properties import SCENARIO, SCENARIO_SCHEMA
from agent_graph.formats.schemas.validation import check_schema
from agent_graph.records.state import State


@dataclass(frozen=True)
class Case:
    """A scenario has no `expect` of its own, and its `state` is the one that it starts in."""

    name: str
    graph: str
    entry: str
    state: State
    expect: Mapping[str, Json] | None
    document: Document


def usual_folders() -> list[Path]:
    """Those that have cases. If none has, `tests` is the one to report."""
    folders = [absolute("tests"), absolute("scenarios")]
    return [each for each in folders if each.exists() and definition_files(each)] or folders[:1]


def read_cases(*paths: Path, allow_none: bool = False) -> list[Case]:
    """A file that is reached twice counts once."""
    files: dict[str, Path] = {}
    for path in paths:
        for file in _case_files(path, allow_none):
            files.setdefault(os.path.realpath(file), file)
    faults = Faults()
    cases = list(_readable(files.values(), faults))
    faults.raise_any()
    return cases


def select_cases(cases: list[Case], text: str | None) -> list[Case]:
    """A path is taken from the working folder, whose own name would match every case."""
    if text is None:
        return cases
    kept = [
        each for each in cases if text in each.name or text in relative_path(each.document.name)
    ]
    if not kept:
        raise AgentGraphError("test-cases-empty", f'no case has "{text}" in its name or its path')
    return kept


def _case_files(path: Path, allow_none: bool) -> list[Path]:
    if not os.path.exists(path):
        if allow_none:
            return []
        raise AgentGraphError("test-path-missing", f"{path} does not exist")
    if not ((files := definition_files(path)) or allow_none):
        raise AgentGraphError("test-cases-empty", f"{path} holds no .yaml, .yml or .json file")
    return files


def _readable(files: Iterable[Path], faults: Faults) -> Iterator[Case]:
    for file in files:
        with faults.gathering():
            value = (document := read_document(file)).value
            if isinstance(value, dict) and (
                value.get("schema") == SCENARIO_SCHEMA or "moves" in value
            ):
                check_schema(document, SCENARIO)
                state = State(value.get("facts"), None, value.get("authorities", ()))
            else:
                check_schema(document, TEST_CASE)
                state = State(**value.get("state", {}))
            entry = value.get("entry", "default")
            yield Case(value["name"], value["graph"], entry, state, value.get("expect"), document)
