"""Finding the flaws of a valid Graph: what should be possible and is not, and the reverse."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import get_args

from agent_graph.analysis.lints import Lint, finding_at, lints, ruled_out_checks, shared_facts
from agent_graph.core.errors import Severity
from agent_graph.core.text import listed
from agent_graph.evaluator.agent_graphs.keys import frame_prefix
from agent_graph.evaluator.agent_graphs.program import AgentGraphProgram, programs_of
from agent_graph.providers.definitions.model import Definitions, Edge, GraphDefinition
from agent_graph.records.findings import Finding
from agent_graph.search import goals
from agent_graph.search.budget import Budget
from agent_graph.search.finder import Answer, Search, finder_of
from agent_graph.search.goals import Goal
from agent_graph.search.survey import Question, survey

_MOST_NODES_WITH_STATES = 200  # past it, a state for every finding would be quadratic in size


def check_definitions(definitions: Definitions, graph: str | None, budget: Budget) -> list[Finding]:
    graphs = definitions.selected(graph)
    called = {callee for each in graphs for callee in each.dependencies}
    findings = [
        finding
        for each in graphs
        for finding in _Checker(definitions, each, budget).findings(is_called=each.id in called)
    ]
    findings += (finding for each in graphs for finding in ruled_out_checks(definitions, each))
    return sorted(findings, key=lambda finding: get_args(Severity).index(finding.severity))


class _Checker:
    def __init__(self, definitions: Definitions, graph: GraphDefinition, budget: Budget) -> None:
        self._graph = graph
        self._budget = budget
        self._programs = programs_of(definitions, [graph])
        self._nodes = self._programs[0].compiled.top.nodes
        self._prefix = frame_prefix(None, graph.id)
        self._undecided: dict[str, None] = {}

    def findings(self, *, is_called: bool) -> Iterator[Finding]:
        first = self._programs[0]
        reaching: dict[str, set[Answer]] = {name: set() for name in self._nodes}
        arrivals = [Question(goals.reached(self._prefix + name)) for name in reaching]
        confirmed: dict[tuple[str, str], Finding] = {}
        for program in self._programs:
            asked = list(lints(program, is_called=is_called))
            # One survey, since a state that is found for one question answers many of either kind.
            searches = survey(program, arrivals + [lint.question for lint in asked], self._budget)
            for answers, search in zip(reaching.values(), searches, strict=False):
                answers.add(search.answer)
            for lint, search in zip(asked, searches[len(arrivals) :], strict=True):
                if finding := self._confirmed(program, lint, search):
                    confirmed.setdefault((finding.code, finding.node), finding)
        dead = {name: None for name, each in reaching.items() if self._is_proved_absent(each, name)}
        for name in dead:
            message = f"no state reaches {name}: {self._why_unreachable(name, dead)}"
            yield finding_at(first, self._prefix + name, "node-unreachable", "error", message)
        yield from self._endless_repeats()
        yield from confirmed.values()
        yield from () if is_called else shared_facts(first)
        for key in self._undecided:
            message = f"a search about {key} ran out of budget, so a finding may be missing"
            yield finding_at(first, key, "analysis-incomplete", "info", message)

    def _why_unreachable(self, name: str, dead: Collection[str]) -> str:
        incoming = [compiled.definition for compiled in self._nodes[name].incoming]
        if not incoming:
            return "it is no entry's node, and no ordinary edge leads to it"
        if behind := [edge.source for edge in incoming if edge.source in dead]:
            return f"it comes after {behind[0]}, which no state reaches"
        for edge in incoming:
            if len(incoming) == 1 or self._never_matches(edge):
                return f"the edge from {edge.source} can never match"
        sources = listed(list(dict.fromkeys(edge.source for edge in incoming)))
        return f"its edges from {sources} exclude each other; did you mean join: any?"

    def _endless_repeats(self) -> Iterator[Finding]:
        for repeat in (edge for edge in self._graph.edges if edge.repeats):
            for edge in (compiled.definition for compiled in self._nodes[repeat.source].outgoing):
                shared = [outcome for outcome in edge.outcomes if outcome in repeat.outcomes]
                if shared and self._never_matches(edge):
                    message = (
                        f"when {repeat.source} is {' or '.join(shared)}, it is repeated before its"
                        f" edge to {edge.target} can match, so that edge is never taken"
                    )
                    key, source = (
                        self._prefix + repeat.source,
                        self._graph.document.source(repeat.pointer),
                    )
                    fires = goals.matches(repeat, *shared)
                    lint = Lint(
                        Finding("repeat-never-exits", "warning", key, message, source),
                        Question(fires),
                    )
                    found = (self._confirmed(p, lint, self._find(p, fires)) for p in self._programs)
                    if finding := next(filter(None, found), None):
                        yield finding
                        break

    def _never_matches(self, edge: Edge) -> bool:
        answers = {self._find(program, goals.matches(edge)).answer for program in self._programs}
        return self._is_proved_absent(answers, edge.source)

    def _is_proved_absent(self, answers: set[Answer], name: str) -> bool:
        """By the answers from every entry."""
        if Answer.FOUND not in answers and Answer.UNKNOWN in answers:
            self._undecided[self._prefix + name] = None
        return answers == {Answer.IMPOSSIBLE}

    def _confirmed(self, program: AgentGraphProgram, lint: Lint, search: Search) -> Finding | None:
        needs_state = lint.describe or program.size <= _MOST_NODES_WITH_STATES
        if search.answer is Answer.FOUND and not search.seen:
            if not needs_state:
                return lint.finding
            search = self._find(program, lint.question.goal)
        if search.answer is Answer.UNKNOWN:
            self._undecided[lint.finding.node] = None
        if not search.seen:
            return None
        finding = lint.describe(search.state) if lint.describe else lint.finding
        return replace(finding, state=search.state, entry=program.entry)

    def _find(self, program: AgentGraphProgram, goal: Goal) -> Search:
        return finder_of(program).find(goal, self._budget, is_one_of_many=True)
