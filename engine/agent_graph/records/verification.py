"""What `verify` reports."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from agent_graph.core.serialisation import INTERNAL, Json, Record
from agent_graph.formats.files.json_text import compact_json
from agent_graph.formats.files.paths import PathLike
from agent_graph.records.state import State

ProofResult = Literal["proved", "violated", "vacuous", "unknown"]


@dataclass(frozen=True)
class PropertyResult(Record):
    """What was found of one property.

    `state` is a counterexample or, for `possible`, a witness, when evaluated at `entry`. The result
    covers the states that meet the condition `assumed`, from each of the `entries`. Unless the
    property is proved, `reason` says why not. A counterexample has an `explanation`.

    A result `over` Runs has `moves` in place of `state`, and its explanation is their story.
    `needs` has the kinds of move among them, and `advice` has edits that are proved to mend the
    property. `assumptions` is what the file leaves out, by `without` and `changing`. For
    `mostSteps`, `longest` is the most steps in a row, or None if there is no most or it is unknown.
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
    over: Literal["states", "runs"] = "states"
    changing: tuple[str, ...] | None = None
    moves: tuple[Mapping[str, Json], ...] | None = None
    longest: int | None = None
    assumptions: tuple[str, ...] | None = None
    needs: tuple[str, ...] | None = None
    advice: tuple[str, ...] | None = None
    told_moves: tuple[Mapping[str, Json], ...] = field(default=(), metadata=INTERNAL)
    is_endless: bool = field(default=False, metadata=INTERNAL)

    def to_dict(self) -> dict[str, Json]:
        """The JSON form. `longest` is null only if it is proved that Runs can go on for ever."""
        return super().to_dict() | ({"longest": None} if self.is_endless else {})


@dataclass(frozen=True)
class VerifyReport(Record):
    """The result of each property, in the order written.

    `written` are the files that counterexamples were saved to.
    """

    state: Literal["passed", "failed"]
    results: tuple[PropertyResult, ...]
    written: tuple[Path, ...] | None = None

    @property
    def passed(self) -> bool:
        """Whether every property is proved."""
        return self.state == "passed"

    def to_junit(self) -> str:
        """The report as JUnit XML."""
        from agent_graph.formats.ci_reports import JunitCase, junit_xml

        return junit_xml(JunitCase(r.graph, r.name, r.path, *_failure(r)) for r in self.results)

    def to_sarif(self, manifest: PathLike = "provider.yaml") -> str:
        """The properties that are not proved, as SARIF."""
        from agent_graph.formats.ci_reports import SarifResult, sarif_json

        unproved = (
            SarifResult(f"property-{r.result}", "error", _message(r), r.source, r.state)
            for r in self.results
            if r.result != "proved"
        )
        return sarif_json("verify", unproved, manifest)


def _message(result: PropertyResult) -> str:
    story = "" if result.moves is None else f"\n{result.explanation}"
    return "\n".join([f"{result.name}: {result.reason}{story}", *(result.advice or ())])


def _failure(result: PropertyResult) -> tuple[tuple[str, ...], str]:
    lines = [f"{result.result}: {result.reason}"]
    if result.state:
        state = compact_json(result.state.to_dict())
        lines.append(f"from entry {result.entry}, in the state {state}")
    lines += result.advice or ()
    return tuple(lines) if result.reason else (), result.explanation
