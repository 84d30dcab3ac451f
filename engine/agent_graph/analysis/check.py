"""Finding the flaws of a valid Graph: what should be possible and is not, and the reverse."""

from collections.abc import Iterator
from typing import get_args

from agent_graph.analysis.lints import Lint, lints
from agent_graph.core.errors import Severity
from agent_graph.core.text import listed
from agent_graph.evaluator.agent_graphs.keys import frame_prefix
from agent_graph.evaluator.agent_graphs.program import AgentGraphProgram, programs_of
from agent_graph.evaluator.agent_graphs.scope import Scope
from agent_graph.formats.files.marks import Pointer
from agent_graph.providers.definitions.model import Definitions, GraphDefinition, Node
from agent_graph.records.findings import Finding
from agent_graph.search import goals
from agent_graph.search.finder import Answer, find_state
from agent_graph.search.goals import Goal


def check_definitions(definitions: Definitions, graph: str | None) -> list[Finding]:
    graphs = definitions.selected(graph)
    called = {callee for each in graphs for callee in each.dependencies}
    findings = [
        finding
        for each in graphs
        for finding in _Checker(definitions, each).findings(is_called=each.id in called)
    ]
    return sorted(findings, key=lambda finding: get_args(Severity).index(finding.severity))


class _Checker:
    def __init__(self, definitions: Definitions, graph: GraphDefinition) -> None:
        self._graph = graph
        self._programs = programs_of(definitions, [graph])
        self._nodes = self._programs[0].compiled.top.nodes
        self._prefix = frame_prefix(None, graph.id)
        self._seen: list[Scope] = []
        self._undecided: dict[str, Finding] = {}

    def findings(self, *, is_called: bool) -> Iterator[Finding]:
        yield from self._unreachable_nodes()
        yield from self._endless_repeats()
        shown: set[tuple[str, str]] = set()
        for program in self._programs:
            for lint in lints(program, is_called=is_called):
                finding = self._confirm(program, lint)
                if finding and (finding.code, finding.node) not in shown:
                    shown.add((finding.code, finding.node))
                    yield finding
        yield from self._undecided.values()

    def _unreachable_nodes(self) -> Iterator[Finding]:
        # From the last, because a state that reaches a late node reaches many others.
        dead = {
            node.id
            for node in reversed(list(self._graph.nodes.values()))
            if self._is_impossible(goals.reached(self._prefix + node.id), node.id, node.pointer)
        }
        for node in self._graph.nodes.values():
            if node.id in dead:
                message = f"no state reaches {node.id}: {self._why_unreachable(node, dead)}"
                source = self._graph.document.source(node.pointer)
                yield Finding("node-unreachable", "error", self._prefix + node.id, message, source)

    def _why_unreachable(self, node: Node, dead: set[str]) -> str:
        incoming = [compiled.definition for compiled in self._nodes[node.id].incoming]
        if not incoming:
            return "it is no entry's node, and no ordinary edge leads to it"
        if behind := [edge.source for edge in incoming if edge.source in dead]:
            return f"it comes after {behind[0]}, which no state reaches"
        for edge in incoming:
            if self._is_impossible(goals.matches(edge), node.id, edge.pointer):
                return f"the edge from {edge.source} can never match"
        sources = listed(list(dict.fromkeys(edge.source for edge in incoming)))
        return f"its edges from {sources} exclude each other; did you mean join: any?"

    def _endless_repeats(self) -> Iterator[Finding]:
        for repeat in (edge for edge in self._graph.edges if edge.repeats):
            place = repeat.source, repeat.pointer
            for edge in (compiled.definition for compiled in self._nodes[repeat.source].outgoing):
                shared = [outcome for outcome in edge.outcomes if outcome in repeat.outcomes]
                fires = goals.matches(repeat, *shared)
                if shared and self._is_impossible(goals.matches(edge), *place):
                    message = (
                        f"when {repeat.source} is {' or '.join(shared)}, it is repeated before its"
                        f" edge to {edge.target} can match, so that edge is never taken"
                    )
                    source = self._graph.document.source(repeat.pointer)
                    lint = Lint.about(
                        "repeat-never-exits",
                        "warning",
                        fires,
                        self._prefix + repeat.source,
                        message,
                        source,
                    )
                    confirmed = (self._confirm(program, lint) for program in self._programs)
                    if finding := next(filter(None, confirmed), None):
                        yield finding
                        break

    def _is_impossible(self, goal: Goal, node: str, pointer: Pointer) -> bool:
        """Proved so, from every entry."""
        if any(goal(seen) for seen in self._seen):
            return False
        answers = set()
        for program in self._programs:
            search = find_state(program, goal)
            if search.seen:
                self._seen = [search.seen, *self._seen[:7]]
                return False
            answers.add(search.answer)
        if Answer.UNKNOWN in answers:
            self._give_up(self._prefix + node, self._graph.document.source(pointer))
        return Answer.UNKNOWN not in answers

    def _confirm(self, program: AgentGraphProgram, lint: Lint) -> Finding | None:
        search = find_state(program, lint.goal)
        if search.answer is Answer.UNKNOWN:
            self._give_up(lint.node, lint.source)
        if not search.seen:
            return None
        node, message, source = lint.describe(search.state)
        code, severity = lint.code, lint.severity
        return Finding(code, severity, node, message, source, search.state, program.entry)

    def _give_up(self, key: str, source: str) -> None:
        message = f"a search about {key} ran out of budget, so a finding may be missing"
        self._undecided[key] = Finding("analysis-incomplete", "info", key, message, source)
