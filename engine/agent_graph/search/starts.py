"""Asking about every entry of many Graphs, with one flow for a Graph and all that it calls.

Every state is taken to enter a frame, so the frame of a call already holds the flow of the called
Graph. To search each called Graph anew would be quadratic in the depth of the calls.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from agent_graph.core.keys import frame_prefix
from agent_graph.core.lazy import cached_property
from agent_graph.core.limits import Budget
from agent_graph.evaluator.agent_graphs.compiler import CompiledGraph, CompiledNode
from agent_graph.evaluator.agent_graphs.program import AgentGraphProgram
from agent_graph.evaluator.agent_graphs.scope import Scope
from agent_graph.providers.definitions.model import Definitions, GraphDefinition
from agent_graph.records.explanation import Remedy
from agent_graph.records.state import State
from agent_graph.search.finder import Search, finder_of
from agent_graph.search.goals import Goal
from agent_graph.search.survey import Question, survey


@dataclass(frozen=True, eq=False)
class Start:
    """A Graph at one entry. It is the `outer` program's top Graph, or is reached by its `call`."""

    graph: CompiledGraph
    entry: str
    outer: AgentGraphProgram
    call: str | None = None

    @cached_property
    def program(self) -> AgentGraphProgram:
        """The program that starts here. For a called Graph, it is compiled on first use."""
        if not self.call:
            return self.outer
        return AgentGraphProgram(self.outer.definitions, self.graph.definition.id, self.entry)

    def key(self, name: str) -> str:
        """The state key of one of its own nodes."""
        return frame_prefix(None, self.graph.definition.id) + name

    def node(self, key: str) -> tuple[GraphDefinition, CompiledNode]:
        """For a state key that starts here: the Graph that defines the node, and the node."""
        graph = self.graph
        for step in key.split(">"):
            owner, node = graph.definition, graph.node(step)
            if node.definition.calls:
                graph = self.outer.compiled.graphs[node.definition.calls[0]]
        return owner, node

    def find(self, goal: Goal, budget: Budget) -> Search:
        search = finder_of(self.outer).find(self._outer_goal(goal), budget, is_one_of_many=True)
        return self._own_search(search)

    def _outer_goal(self, goal: Goal) -> Goal:
        return lambda top: goal(self._scope(top))

    def _outer_question(self, question: Question) -> Question:
        goal, nudge, node = question
        nudge = nudge._replace(key=self._outer_key(nudge.key))
        return Question(self._outer_goal(goal), nudge, self._outer_key(node))

    def _outer_key(self, key: str | None) -> str | None:
        return f"{self.call}>{key}" if self.call and key else key

    def _own_search(self, search: Search) -> Search:
        if not (self.call and search.remedy):
            return search
        given = search.state
        outcomes = {k.removeprefix(f"{self.call}>"): word for k, word in given.outcomes.items()}
        state = State(given.facts, outcomes, given.authorities)
        return Search(search.answer, Remedy((), state), tuple(map(self._scope, search.seen)))

    def _scope(self, top: Scope) -> Scope:
        return top.apart(self.call) if self.call else top


def starts_of(definitions: Definitions, graphs: Sequence[GraphDefinition]) -> list[Start]:
    """A Start for each entry of each of the Graphs, in their order."""
    starts: dict[tuple[str, str], Start] = {}
    for graph in callers_first(definitions, graphs):
        for entry in graph.entrypoints:
            if (graph.id, entry) not in starts:
                outer = AgentGraphProgram(definitions, graph.id, entry)
                starts[graph.id, entry] = Start(outer.compiled.top, entry, outer)
                _add_calls(starts[graph.id, entry], starts)
    return [starts[graph.id, entry] for graph in graphs for entry in graph.entrypoints]


def callers_first(
    definitions: Definitions, graphs: Iterable[GraphDefinition]
) -> list[GraphDefinition]:
    return sorted(graphs, key=lambda graph: -definitions.sizes[graph.id])


def _add_calls(top: Start, starts: dict[tuple[str, str], Start]) -> None:
    for caller in (found := [top]):
        for name, node in caller.graph.definition.nodes.items():
            if node.calls and node.calls not in starts:
                graph, entry = node.calls
                key = frame_prefix(caller.call, caller.graph.definition.id) + name
                starts[node.calls] = Start(top.outer.compiled.graphs[graph], entry, top.outer, key)
                found.append(starts[node.calls])


def survey_all(asked: Sequence[tuple[Start, Question]], budget: Budget) -> list[Search]:
    """As `survey`, with one survey for all the starts that share an outer program."""
    groups: dict[AgentGraphProgram, dict[int, Question]] = {}
    for at, (start, question) in enumerate(asked):
        groups.setdefault(start.outer, {})[at] = start._outer_question(question)
    searches: dict[int, Search] = {}
    for outer, questions in groups.items():
        searches.update(zip(questions, survey(outer, [*questions.values()], budget), strict=True))
    return [start._own_search(searches[at]) for at, (start, _) in enumerate(asked)]
