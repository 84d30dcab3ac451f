"""Finding a Run whose finished work is at risk, because its Graph has changed since it stepped.

`require_same_work` decides that, but takes milliseconds. Most edits do no harm, so the masks of a
chunk first rule out nearly all of its Runs at once.
"""

from typing import Any

from agent_graph.batch.lines import harm_to, line_run
from agent_graph.batch.read import ChunkRows
from agent_graph.core.errors import AgentGraphError
from agent_graph.evaluator.agent_graphs.compiler import Compiled
from agent_graph.evaluator.agent_graphs.flow import Flow
from agent_graph.evaluator.agent_graphs.masks import Scanner, first_row
from agent_graph.evaluator.agent_graphs.program import AgentGraphProgram
from agent_graph.evaluator.agent_graphs.scope import Scope
from agent_graph.evaluator.session.sets import EVERY, NONE, StateSet, grouped, union
from agent_graph.runs.changes import stored_graph
from agent_graph.runs.graph import RunGraph

_MOST_VERSIONS = 64


class ChangedRuns:
    def __init__(self, program: AgentGraphProgram) -> None:
        self._program, self._has_found = program, False
        self._versions: dict[str, tuple[Compiled, Scanner]] = {}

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
        """The rows with an outcome for a node that is gone, takes no steps, or is not reached."""
        if not version or not (earlier := self._compiled(version, rows, first_row(runs))):
            return EVERY
        compiled, scanner = earlier
        scan, nodes = rows.scan(scanner, runs), RunGraph.of(self._program).nodes
        before = Scope.of(Flow(compiled, scan.masks), self._program.entry).reached_by_key()
        now, doubtful = top.reached_by_key(), list[StateSet]([scan.straying])
        for key, outcomes in scan.masks.outcomes.items():
            lost = before.get(key, NONE) & ~now.get(key, NONE) if nodes[key].takes_steps else EVERY
            doubtful.append(lost & union(outcomes.values()))
        return union(doubtful)

    def _compiled(self, version: str, rows: ChunkRows, row: int) -> tuple[Compiled, Scanner] | None:
        """An earlier version of the Graph, compiled from the copy in this row's Run."""
        if version not in self._versions:
            try:
                stored = stored_graph(line_run(rows.value(row)))
            except AgentGraphError:
                return None
            if not stored or stored.version != version:
                return None
            if len(self._versions) == _MOST_VERSIONS:
                self._versions.clear()
            compiled = Compiled(stored.graphs)
            scanner = Scanner(self._program, compiled.checks.values(), compiled.authorities)
            self._versions[version] = compiled, scanner
        return self._versions[version]
