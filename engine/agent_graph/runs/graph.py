"""What a step needs to know of a Graph and its policy.

A Run stores this as text, once for each version. So a change of its facts can start a lap with no
Provider at hand, and a later Graph can be compared with the one that it stepped on.
"""

import json
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from weakref import WeakKeyDictionary

from agent_graph.core.errors import AgentGraphError, Faults
from agent_graph.core.keys import frame_prefix, short_name
from agent_graph.core.lazy import cached_property
from agent_graph.core.walks import reachable
from agent_graph.evaluator.agent_graphs.compiler import CompiledCheck
from agent_graph.evaluator.agent_graphs.program import AgentGraphProgram
from agent_graph.formats.files.document import Document
from agent_graph.formats.files.json_text import compact_json
from agent_graph.formats.identity.canonical import digest_of_bytes
from agent_graph.providers.definitions.graphs import read_graph
from agent_graph.providers.definitions.model import Edge, GraphDefinition, Node, NodePolicy
from agent_graph_rulesets.checks import ABSENT, Operator
from agent_graph_rulesets.language import Outcome


@dataclass(eq=False)
class RunNode:
    """A node under one call path. It inherits its callers' `keep` and `evidenceMayChange`."""

    key: str
    name: str  # as sentences give it
    definition: Node
    caller: "RunNode | None"
    policy: NodePolicy
    is_external: bool
    inside: list["RunNode"] = field(default_factory=list)  # the nodes of the Graph that it calls
    edges: list[tuple[Edge, "RunNode"]] = field(default_factory=list)  # with their targets
    repeats_in: list[tuple[Edge, "RunNode"]] = field(default_factory=list)  # from other nodes

    @cached_property
    def checks(self) -> list[CompiledCheck]:
        """The checks of its `satisfiedBy`."""
        return list(map(CompiledCheck, self.definition.satisfied_by))

    @property
    def takes_steps(self) -> bool:
        return self.definition.is_offerable

    @property
    def evidence(self) -> list[str]:
        """The paths at which its `satisfiedBy` needs a value."""
        return [check.definition.path for check in self.checks if not check.holds(ABSENT)]

    @property
    def listed_outcomes(self) -> list[Outcome]:
        listed = {outcome for edge, _ in self.edges for outcome in edge.outcomes}
        return [outcome for outcome in Outcome if outcome in listed]

    @property
    def successors(self) -> list["RunNode"]:
        return [target for edge, target in self.edges if not edge.repeats]

    def within(self) -> Collection["RunNode"]:
        """The node and, for a Subgraph call, all inside it."""
        return reachable([self], lambda node: node.inside)

    def downstream(self) -> Collection["RunNode"]:
        """The nodes that rest on its work: those after it, or after a call that it is inside."""
        callers = reachable([self], lambda node: filter(None, [node.caller]))
        starts = (successor for node in callers for successor in node.successors)
        return reachable(starts, lambda node: [*node.successors, *node.inside])


class RunGraph:
    """A Graph with its calls expanded. `graphs[0]` is the top; `external` has Actions' paths."""

    def __init__(
        self,
        graphs: list[GraphDefinition],
        policies: Mapping[str, NodePolicy],
        external: Collection[str],
    ) -> None:
        self.id, self.graphs = graphs[0].id, graphs
        self._by_id = {graph.id: graph for graph in graphs}
        self.nodes: dict[str, RunNode] = {}  # by state key, in the order written
        self._policies, self._external = policies, external
        self._add_frame(graphs[0], None)
        self.limited = [node for node in self.nodes.values() if node.policy.attempts]
        self.naming: dict[str, list[RunNode]] = {}  # by path: the nodes whose satisfiedBy checks it
        self.watching: dict[str, list[RunNode]] = {}  # the same, for `exists: true` only
        for node in self.nodes.values():
            for check in node.definition.satisfied_by:
                self.naming.setdefault(check.path, []).append(node)
                if check.operator is Operator.EXISTS and check.expected:
                    self.watching.setdefault(check.path, []).append(node)

    @classmethod
    def of(cls, program: AgentGraphProgram) -> "RunGraph":
        if program not in _BY_PROGRAM:
            definitions = program.definitions
            graphs = definitions.called_from(definitions.graph(program.graph))
            used = {node.work.action for graph in graphs for node in graph.nodes.values()}
            actions = (definitions.actions[path] for path in filter(None, used))
            external = {action.path for action in actions if action.effect == "external"}
            _BY_PROGRAM[program] = cls(graphs, definitions.policy.nodes, external)
        return _BY_PROGRAM[program]

    @classmethod
    @lru_cache(maxsize=4)  # a host that keeps a Run in memory changes its facts many times
    def from_text(cls, version: str, text: str) -> "RunGraph":
        if _version_of(text) != version:
            message = "the copy of its Graph in this Run's events was edited or removed"
            raise AgentGraphError("run-damaged", f"{message}; run migrate stores today's")
        stored, name = json.loads(text), "the Run's copy of its Graph"
        graphs = [read_graph(Document(name, each), name, Faults()) for each in stored["graphs"]]
        policies = {
            key: NodePolicy(keep=each["keep"], evidence_may_change=each["evidenceMayChange"])
            for key, each in stored["policy"].items()
        }
        graph = cls(graphs, policies, set(stored["external"]))
        graph.text = text
        return graph

    @cached_property
    def text(self) -> str:
        """What a Run stores. It has no attempt limits: only a step needs those, with a Provider."""
        policy = {
            key: {"keep": each.keep, "evidenceMayChange": each.evidence_may_change}
            for key, each in sorted(self._policies.items())
            if key in self.nodes and (each.keep or each.evidence_may_change)
        }
        graphs = [graph.document.value for graph in self.graphs]
        stored = {"graphs": graphs, "policy": policy, "external": sorted(self._external)}
        return compact_json(stored)

    @cached_property
    def version(self) -> str:
        return _version_of(self.text)

    def _add_frame(self, graph: GraphDefinition, caller: RunNode | None) -> list[RunNode]:
        prefix = frame_prefix(caller.key if caller else None, graph.id)
        for definition in graph.nodes.values():
            policy = self._policies.get(key := prefix + definition.id, NodePolicy())
            if caller:
                keep = policy.keep or caller.policy.keep
                may_change = policy.evidence_may_change or caller.policy.evidence_may_change
                policy = policy._replace(keep=keep, evidence_may_change=may_change)
            is_external = definition.work.action in self._external
            name = short_name(key, self.id)
            node = self.nodes[key] = RunNode(key, name, definition, caller, policy, is_external)
            if definition.calls:
                node.inside = self._add_frame(self._by_id[definition.calls[0]], node)
        for edge in graph.edges:
            source, target = self.nodes[prefix + edge.source], self.nodes[prefix + edge.target]
            source.edges.append((edge, target))
            if edge.repeats and source is not target:
                target.repeats_in.append((edge, source))
        return [self.nodes[prefix + name] for name in graph.nodes]


_BY_PROGRAM: WeakKeyDictionary[AgentGraphProgram, RunGraph] = WeakKeyDictionary()


def _version_of(text: str) -> str:
    return digest_of_bytes(text.encode(errors="surrogatepass"))
