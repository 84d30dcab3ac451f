"""Finding a Run that cannot go on under today's Graph, among the rows of a chunk.

To read one Run's events takes milliseconds, and most edits do no harm. So the rules are first asked
about all the Runs of a version at once, as if each had done all the work that its outcomes allow.
"""

from typing import Any

from agent_graph.batch.lines import harm_to, line_head
from agent_graph.batch.read import ChunkRows
from agent_graph.core.errors import AgentGraphError
from agent_graph.evaluator.agent_graphs.flow import Flow
from agent_graph.evaluator.agent_graphs.masks import Scanner, first_row
from agent_graph.evaluator.agent_graphs.program import AgentGraphProgram
from agent_graph.evaluator.agent_graphs.scope import Scope
from agent_graph.evaluator.session.sets import EVERY, StateSet, grouped, union
from agent_graph.runs.graph import RunGraph
from agent_graph.runs.rules.tables import taken
from agent_graph.runs.rules.versions import Harm, Work

_MOST_VERSIONS = 64


class ChangedRuns:
    def __init__(self, program: AgentGraphProgram) -> None:
        self._program = program
        self._has_found = False
        self._versions: dict[str, tuple[RunGraph, Scanner]] = {}

    def first(self, rows: ChunkRows, top: Scope) -> tuple[int, AgentGraphError] | None:
        """The line and the error of the first Run at risk. A batch reports only one."""
        if self._has_found or not rows.versions:
            return None
        today = RunGraph.of(self._program).version
        old = grouped((v, 1 << row) for row, v in rows.versions.items() if v != today)
        doubtful: Any = union(runs & self._at_risk(rows, top, v, runs) for v, runs in old.items())
        for row in rows.among(doubtful & rows.states):
            if harm := harm_to(rows.value(row), self._program):
                self._has_found = True
                return rows.chunk.first_line + row, harm
        return None

    def _at_risk(self, rows: ChunkRows, top: Scope, version: str, runs: Any) -> StateSet:
        if not version or not (stored := self._stored(version, rows, first_row(runs))):
            return EVERY
        earlier, scanner = stored
        today, scan = RunGraph.of(self._program), rows.scan(scanner, runs)

        def mentioning(text: str) -> StateSet:
            return sum(1 << row for row in rows.among(runs) if text.encode() in rows.line(row))

        stepped = {key: union(by.values()) for key, by in scan.masks.outcomes.items()}
        gates = ((key, node.definition.gate) for key, node in earlier.nodes.items())
        delegated = ((key, gate.delegated_by) for key, gate in gates if gate and gate.delegated_by)
        external = [key for key, node in earlier.nodes.items() if node.is_external]
        work = Work(
            stepped,
            in_flight=dict.fromkeys(external, mentioning("node.claimed")) if external else {},
            passed_by={(key, by): stepped[key] for key, by in delegated if key in stepped},
            has_left_today=mentioning(today.version),
        )
        before = Scope.of(Flow(earlier.compiled, scan.masks), self._program.entry)
        return ~taken(Harm(today, work, before, top).verdicts(migrating=False)) | scan.straying

    def _stored(self, version: str, rows: ChunkRows, row: int) -> tuple[RunGraph, Scanner] | None:
        """An earlier version of the Graph, from the copy in this row's Run."""
        if version not in self._versions:
            try:
                stored = line_head(rows.value(row)).stored_graph()
            except AgentGraphError:
                return None
            if not stored or stored.version != version:
                return None
            if len(self._versions) == _MOST_VERSIONS:
                self._versions.clear()
            checks, authorities = stored.compiled.checks.values(), stored.compiled.authorities
            self._versions[version] = stored, Scanner(self._program, checks, authorities)
        return self._versions[version]
