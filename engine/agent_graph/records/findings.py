"""What `check` reports."""

from dataclasses import dataclass

from agent_graph.core.errors import Severity
from agent_graph.core.serialisation import Record
from agent_graph.records.state import State


@dataclass(frozen=True)
class Finding(Record):
    """`node` is a state key. `state` shows the finding happening, when evaluated at `entry`."""

    code: str
    severity: Severity
    node: str
    message: str
    source: str
    state: State | None = None
    entry: str | None = None


@dataclass(frozen=True)
class CheckReport(Record):
    """The findings of `check`, the most severe first."""

    findings: tuple[Finding, ...]

    def passes(self, *, strict: bool = False) -> bool:
        """There is no error and, if `strict`, no warning."""
        failing = ("error", "warning") if strict else ("error",)
        return not any(finding.severity in failing for finding in self.findings)
