"""What `check` reports."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, get_args

from agent_graph.core.errors import Severity, require_type, unknown_name
from agent_graph.core.serialisation import Record
from agent_graph.formats.files.paths import PathLike
from agent_graph.records.state import State

FindingCode = Literal[
    "node-unreachable", "terminal-ambiguous", "external-effect-ungated", "repeat-never-exits",
    "terminal-requires-facts", "route-tie", "outcome-unhandled", "subgraph-facts-shared",
    "entry-never-ends", "node-never-offered", "fact-undeclared", "fact-check-impossible",
    "evidence-outlives-rework", "external-repeated", "loop-unbounded",
    "attempts-count-successes", "analysis-incomplete",
    # of the release checklist
    "credential-found", "machine-path", "skill-binding-broken", "stray-file-shipped",
    # of execution graphs
    "node-id-colon", "tool-name-invalid", "approval-edge-unlabelled", "approval-in-branch",
    "control-cycle", "visit-limit-exceeded", "field-ignored",
]  # fmt: skip


@dataclass(frozen=True)
class Finding(Record):
    """A flaw. `node` is a state key or, in the release checklist, a file's path in the Provider.

    `state` shows the finding happening, when evaluated at `entry`.
    """

    code: FindingCode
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

    def allowing(self, *allowed: str) -> "CheckReport":
        """The report without some findings. Give each as a code, or as `CODE@KEY` for one node.

        The key of a subgraph node covers the nodes in it, and a key that starts at a called Graph
        covers every call.
        """
        keys: dict[str, list[str]] = {}
        for each in allowed:
            require_type(str, "text", allowed=each)
            code, has_key, key = each.partition("@")
            keys.setdefault(_known(code), []).append(f">{key}>" if has_key else "")

        def is_allowed(finding: Finding) -> bool:
            return any(key in f">{finding.node}>" for key in keys.get(finding.code, ()))

        return CheckReport(tuple(each for each in self.findings if not is_allowed(each)))

    def passes(self, *, strict: bool = False, deny: Iterable[str] = ()) -> bool:
        """It is complete, with no error, no code in `deny` and, if `strict`, no warning."""
        denied = set(map(_known, [deny] if isinstance(deny, str) else deny))
        denied.add("analysis-incomplete")  # an unfinished search may hide an error
        failing = ("error", "warning") if strict else ("error",)
        return not any(each.severity in failing or each.code in denied for each in self.findings)

    def to_sarif(self, manifest: PathLike = "provider.yaml") -> str:
        """The findings as SARIF, in a category that is named after the `manifest`."""
        from agent_graph.formats.ci_reports import SarifResult, sarif_json

        results = (
            SarifResult(f.code, f.severity, f.message, f.source, f.state) for f in self.findings
        )
        return sarif_json("check", results, manifest)


def _known(code: str) -> str:
    """Refuse a misspelt code, which would otherwise deny nothing, in silence."""
    if code not in (codes := get_args(FindingCode)):
        raise unknown_name("option-invalid", f'no finding has the code "{code}"', str(code), codes)
    return code
