"""What `verify` reports."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from agent_graph.core.serialisation import INTERNAL, Json, Record
from agent_graph.formats.files.document import PathLike
from agent_graph.formats.files.json_text import json_bytes
from agent_graph.records.state import State

ProofResult = Literal["proved", "violated", "vacuous", "unknown"]


@dataclass(frozen=True)
class PropertyResult(Record):
    """`state` is a counterexample or, for `possible`, a witness, when evaluated at `entry`.

    The result covers the states that meet the condition `assumed`, from each of the `entries`.
    Unless it is proved, `reason` says why not. A counterexample has an `explanation`.
    """

    name: str
    result: ProofResult
    source: str
    graph: str
    entry: str | None
    path: Path = field(metadata=INTERNAL)
    state: State | None = None
    reason: str | None = None
    explanation: str = field(default="", metadata=INTERNAL)
    entries: tuple[str, ...] = ()
    assumed: Json = None


@dataclass(frozen=True)
class VerifyReport(Record):
    """The results are in the order in which the properties are written."""

    state: Literal["passed", "failed"]
    results: tuple[PropertyResult, ...]

    @property
    def passed(self) -> bool:
        """Whether every property is proved."""
        return self.state == "passed"

    def to_junit(self) -> str:
        """The report as JUnit XML."""
        from agent_graph.formats.files.junit import Result, junit_xml

        return junit_xml([Result(r.graph, r.name, r.path, *_failure(r)) for r in self.results])

    def to_sarif(self, manifest: PathLike = "provider.yaml") -> str:
        """The properties that are not proved, as SARIF."""
        from agent_graph.formats.files.sarif import Result, sarif_json

        unproved = (
            Result(f"property-{r.result}", "error", f"{r.name}: {r.reason}", r.source, r.state)
            for r in self.results
            if r.result != "proved"
        )
        return sarif_json("verify", unproved, manifest)


def _failure(result: PropertyResult) -> tuple[tuple[str, ...], str]:
    lines = [f"{result.result}: {result.reason}"]
    if result.state:
        state = json_bytes(result.state.to_dict()).decode()
        lines.append(f"from entry {result.entry}, in the state {state}")
    return tuple(lines) if result.reason else (), result.explanation
