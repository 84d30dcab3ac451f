"""Finding a Run whose finished work is at risk, because its Graph has changed since it stepped.

`require_same_work` decides that, but takes milliseconds. Most edits do no harm, so the masks of a
chunk first rule out nearly all of its Runs at once.
"""

from dataclasses import replace
from typing import Any

from agent_graph.batch.lines import harm_to, run_of
from agent_graph.batch.read import Rows
from agent_graph.core.errors import AgentGraphError
from agent_graph.evaluator.agent_graphs.compiler import Compiled
from agent_graph.evaluator.agent_graphs.flow import Flow
from agent_graph.evaluator.agent_graphs.masks import Scanner, first_row
from agent_graph.evaluator.agent_graphs.program import AgentGraphProgram, authorities_of
from agent_graph.evaluator.agent_graphs.scope import Scope
from agent_graph.evaluator.projection import Projection
from agent_graph.evaluator.session.sets import EVERY, NONE, StateSet, grouped, union
from agent_graph.runs.changes import stored_graph
from agent_graph.runs.graph import RunGraph

_MOST_VERSIONS = 64


class ChangedRuns:
    def __init__(self, program: AgentGraphProgram) -> None:
        self._program, self._has_found = program, False
        self._versions: dict[str, tuple[Compiled, Scanner]] = {}

    def first(self, rows: Rows, top: Scope) -> tuple[int, AgentGraphError] | None:
        """The line of the first, and what is wrong. Once one is found, it looks no more."""
        if self._has_found or not rows.versions:
            return None
        today = RunGraph.of(self._program).version
        earlier = grouped((v, 1 << row) for row, v in rows.versions.items() if v != today)
        doubtful: Any = union(
            runs & self._doubtful(rows, top, v, runs) for v, runs in earlier.items()
        )
        for row in rows.among(doubtful & rows.states):
            if harm := harm_to(rows.value(row), self._program):
                self._has_found = True
                return rows.chunk.first_line + row, harm
        return None

    def _doubtful(self, rows: Rows, top: Scope, version: str, runs: Any) -> StateSet:
        """The rows with an outcome for a node that is gone, takes no steps, or is not reached."""
        if not version or not (earlier := self._compiled(version, rows, first_row(runs))):
            return EVERY
        scan, nodes = rows.scan(earlier[1], runs), RunGraph.of(self._program).nodes
        before = Scope.of(Flow(earlier[0], scan.masks), self._program.entry).reached_by_key()
        now, doubtful = top.reached_by_key(), list[StateSet]([scan.straying])
        for key, outcomes in scan.masks.outcomes.items():
            lost = before.get(key, NONE) & ~now.get(key, NONE) if nodes[key].takes_steps else EVERY
            doubtful.append(lost & union(outcomes.values()))
        return union(doubtful)

    def _compiled(self, version: str, rows: Rows, row: int) -> tuple[Compiled, Scanner] | None:
        """From the copy of that version which a Run holds."""
        if version not in self._versions:
            try:
                stored = stored_graph(run_of(rows.value(row)))
            except AgentGraphError:
                return None
            if not stored or stored.version != version:
                return None
            if len(self._versions) == _MOST_VERSIONS:
                self._versions.clear()
            definitions = replace(self._program.definitions, graphs=stored.graphs)
            compiled = Compiled(definitions, stored.graphs[self._program.graph])
            questions = compiled.checks.values(), authorities_of(compiled)
            self._versions[version] = compiled, Scanner(Projection(self._program), *questions)
        return self._versions[version]
