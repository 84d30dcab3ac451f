"""What `test` reports."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from agent_graph.core.serialisation import INTERNAL, NULLABLE, Json, Record
from agent_graph.formats.files.json_text import compact_json
from agent_graph.formats.files.paths import PathLike


@dataclass(frozen=True)
class Mismatch(Record):
    """One field of a case's `expect` that was not met."""

    expectation: str
    expected: Json
    actual: Json = field(metadata=NULLABLE)

    @property
    def shown(self) -> tuple[str, ...]:
        """The expected and the actual value, as text."""
        values = self.expected, self.actual
        return tuple("nothing" if each is None else compact_json(each) for each in values)

    def __str__(self) -> str:
        return "{}: expected {}, got {}".format(self.expectation, *self.shown)


GoalKind = Literal[
    "initial", "route", "edge", "gate-user", "gate-delegated", "facts-missing", "fact-backed",
    "unverified", "join", "subgraph", "terminal", "ranking",
]  # fmt: skip


@dataclass(frozen=True)
class CoverageGoal(Record):
    """Something that a test should make happen. `node` is a state key."""

    goal: GoalKind
    graph: str
    entry: str
    node: str | None
    description: str
    source: str


@dataclass(frozen=True)
class Coverage(Record):
    """How many goals the cases meet.

    `impossible` goals are left out of `total`. `unknown` goals count in `total`, as `missing`.
    """

    covered: int
    total: int
    percent: float
    missing: tuple[CoverageGoal, ...]
    impossible: tuple[CoverageGoal, ...]
    unknown: tuple[CoverageGoal, ...]

    def reaches(self, percent: float) -> bool:
        """Whether that many percent of the goals are covered, without rounding."""
        return 100 * self.covered >= percent * self.total


@dataclass(frozen=True)
class CaseResult(Record):
    """One case's result. If it failed, `explanation` says what happened, and `source` where."""

    name: str
    path: Path
    passed: bool
    failures: tuple[str, ...]
    graph: str = field(metadata=INTERNAL)
    mismatches: tuple[Mismatch, ...] = field(default=(), metadata=INTERNAL)
    explanation: str = field(default="", metadata=INTERNAL)
    source: str = field(default="", metadata=INTERNAL)


@dataclass(frozen=True)
class TestReport(Record):
    """The result of each case and, if they were asked for, coverage and the files written."""

    __test__ = False  # pytest would take it for a test, where a user imports it

    state: Literal["passed", "failed"]
    total: int
    failed: int
    results: tuple[CaseResult, ...]
    coverage: Coverage | None = None
    generated: tuple[Path, ...] | None = None

    @property
    def passed(self) -> bool:
        """Whether every case passed."""
        return not self.failed

    def to_junit(self) -> str:
        """The report as JUnit XML."""
        from agent_graph.formats.ci_reports import JunitCase, junit_xml

        return junit_xml(
            JunitCase(r.graph, r.name, r.path, r.failures, r.explanation) for r in self.results
        )

    def to_sarif(self, manifest: PathLike = "provider.yaml") -> str:
        """The failed cases as SARIF, with a note for each goal that coverage found missing."""
        from agent_graph.formats.ci_reports import SarifResult, sarif_json

        results = []
        for case in (each for each in self.results if not each.passed):
            message = f"{case.name}: {'; '.join(case.failures)}"
            results.append(SarifResult("test-failed", "error", message, case.source))
        for goal in self.coverage.missing if self.coverage else ():
            message = f"no case covers: {goal.description}"
            results.append(SarifResult("coverage-missing", "info", message, goal.source))
        return sarif_json("test", results, manifest)
