"""An Agent Graph at one entry, ready to evaluate."""

import logging
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING

from agent_graph.core.logs import log
from agent_graph.core.serialisation import Json
from agent_graph.evaluator.agent_graphs.compiler import Compiled
from agent_graph.evaluator.agent_graphs.frame import Frame
from agent_graph.evaluator.agent_graphs.outline import outline_of
from agent_graph.evaluator.agent_graphs.planner import Planner
from agent_graph.evaluator.agent_graphs.questions import Consultation
from agent_graph.evaluator.agent_graphs.recorder import Recorder
from agent_graph.evaluator.agent_graphs.trie import DecisionTrie
from agent_graph.evaluator.program.decision import Candidate, Decision
from agent_graph.evaluator.program.interface import Outline, Plan, RouteContext
from agent_graph.evaluator.session.encoding import Ruleset
from agent_graph.evaluator.session.trace import Trace
from agent_graph.formats.identity.collation import collated
from agent_graph.formats.identity.digests import digest
from agent_graph.providers.definitions.model import Definitions, GraphDefinition
from agent_graph.records.state import State

if TYPE_CHECKING:
    from agent_graph.records.remedy import Remedy
    from agent_graph.search.finder import StateFinder


class AgentGraphProgram:
    def __init__(
        self, definitions: Definitions, graph: GraphDefinition, entry: str, *, cache: bool = True
    ) -> None:
        self.provider = definitions.id
        self.graph = graph.id
        self.entry = entry
        self.digest = _graph_digest(definitions, graph)
        self.compiled = Compiled(definitions, graph)
        self._trie = DecisionTrie() if cache else None
        log(logging.INFO, "graph compiled", graph=graph.id, rules=len(self.ruleset.rules))

    @property
    def entries(self) -> Mapping[str, str]:
        return self.compiled.top.definition.entrypoints

    @property
    def ruleset(self) -> Ruleset:
        return self.compiled.session.ruleset

    @property
    def compared_values(self) -> list[Json]:
        nodes = (
            wired.node for each in self.compiled.graphs.values() for wired in each.nodes.values()
        )
        return [check.expected for node in nodes for check in (*node.requires, *node.satisfied_by)]

    @cached_property
    def outline(self) -> Outline:
        return outline_of(self.compiled.definitions, self.graph, self.entry)

    @cached_property
    def finder(self) -> "StateFinder":
        from agent_graph.search.finder import StateFinder

        return StateFinder(self.compiled, self.entry, self.trace)

    def decide(self, state: State) -> Decision:
        if self._trie and (known := self._trie.find(state)):
            return known
        inputs = Consultation(state)
        decision = Frame(self.compiled, self.compiled.top, inputs).run(self.entry)
        if self._trie:
            self._trie.add(inputs, decision)
        return decision

    def trace(self, state: State) -> tuple[Decision, Trace]:
        trace, top = Trace(), self.compiled.top
        frame = Frame(self.compiled, top, Consultation(state), (), Recorder(trace, state, top))
        return frame.run(self.entry), trace

    def plan(self, candidate: Candidate, context: RouteContext) -> Plan:
        return Planner(self.compiled.definitions, context).plan(candidate)

    def remedy(self, state: State, key: str | None) -> "Remedy | None":
        from agent_graph.search.goals import not_stuck, offered

        return self.finder.find(offered(key) if key else not_stuck(), near=state).remedy


def programs_of(
    definitions: Definitions, graphs: Iterable[GraphDefinition]
) -> list[AgentGraphProgram]:
    """One for each entry of each of the Graphs."""
    return [
        AgentGraphProgram(definitions, graph, entry)
        for graph in graphs
        for entry in graph.entrypoints
    ]


def _graph_digest(definitions: Definitions, graph: GraphDefinition) -> str:
    files = [
        [path, definitions.digests[path]] for path in collated(sorted(definitions.files_of(graph)))
    ]
    provider = {"id": definitions.id, "version": definitions.version}
    return digest({"provider": provider, "graph": graph.id, "files": files})
