"""What the Code Catalog says."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from agent_graph.core.errors import Severity
from agent_graph.core.serialisation import Record
from agent_graph.records.route import ResourceLocation


@dataclass(frozen=True)
class CodeLocation(Record):
    """One entry of the Code Catalog, with the location of its document."""

    SCHEMA = "agent-graph.code-location.v1"

    provider: str
    code: str
    kind: Literal["route-reason", "diagnostic"]
    summary: str
    severity: Severity | None
    document: ResourceLocation | None


@dataclass(frozen=True)
class CodeList(Record):
    """The Code Catalog's entries, as written. `catalog` is its file, if there is one."""

    provider: str
    catalog: Path | None
    codes: tuple[Mapping[str, str], ...]
