"""What `check` reports."""

from dataclasses import dataclass

from agent_graph.core.serialisation import Record
from agent_graph.records.state import State


@dataclass(frozen=True)
class Finding(Record):
    """`node` is a state key. `state` shows the finding happening, when evaluated at `entry`."""

    code: str
    severity: str
    node: str
    message: str
    source: str
    state: State | None = None
    entry: str | None = None


@dataclass(frozen=True)
class CheckReport(Record):
    findings: tuple[Finding, ...]

    def passes(self, *, strict: bool = False) -> bool:
        failing = ("error", "warning") if strict else ("error",)
        return not any(finding.severity in failing for finding in self.findings)
