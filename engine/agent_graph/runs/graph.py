"""What a Run needs to know of a Graph and its policy.

A Run stores this as text, once for each version. So a change of its facts is held to the same rules
with no Provider at hand, and a later Graph can be compared with the one that it stepped on.
"""

import json
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable
from functools import lru_cache
from typing import Any
from weakref import WeakKeyDictionary

from agent_graph.core.errors import AgentGraphError, Faults, did_you_mean, nearest
from agent_graph.core.keys import frame_prefix, short_name
from agent_graph.core.lazy import cached_property
from agent_graph.core.serialisation import Json
from agent_graph.evaluator.agent_graphs.compiler import Compiled
from agent_graph.evaluator.agent_graphs.decisions import Decisions
from agent_graph.evaluator.agent_graphs.program import AgentGraphProgram
from agent_graph.evaluator.agent_graphs.reader import DecisionTrie
from agent_graph.formats.files.document import Document
from agent_graph.formats.files.json_text import compact_json
from agent_graph.formats.identity.canonical import digest_of_bytes
from agent_graph.providers.definitions.graphs import read_graph
from agent_graph.providers.definitions.model import GraphDefinition, NodePolicy, Policy
from agent_graph.runs.deltas import prefixes
from agent_graph.runs.nodes import RunNode
from agent_graph_rulesets.language import Outcome


class RunGraph:
    """A Graph with its calls expanded. `graphs[0]` is the top; `external` has Actions' paths."""

    def __init__(
        self, graphs: list[GraphDefinition], policy: Policy, external: Collection[str]
    ) -> None:
        self.id = graphs[0].id
        self.graphs = graphs
        self.policy = policy
        self.decisions = Decisions({})
        # The prospects of single states, by entry and by whether the Run is cancelled.
        self.known_prospects = defaultdict[tuple[str, bool], DecisionTrie[Any]](DecisionTrie)
        self._external = external
        self._by_id = {graph.id: graph for graph in graphs}
        self.nodes: dict[str, RunNode] = {}  # by state key, in the order written
        self._add_frame(graphs[0], None)
        self.limited = [node for node in self.nodes.values() if node.policy.attempts]
        self.has_external = any(node.is_external for node in self.nodes.values())
        self.rearmable = [node for node in self.nodes.values() if node.repeats_in]
        self.timed = [node for node in self.nodes.values() if node.policy.deadline]
        self.signed = [node for node in self.nodes.values() if node.policy.not_by]
        self.nodes_by_named_path = self._by_path(lambda node: node.named_paths)
        # Each path with its keys, by the first of those.
        self.named_paths_by_fact: dict[str, dict[str, list[str]]] = {}
        for path in self.nodes_by_named_path:
            keys = path.split(".")
            self.named_paths_by_fact.setdefault(keys[0], {})[path] = keys
        self.nodes_by_evidence_path = self._by_path(lambda node: node.evidence)
        self.nodes_by_watched_path = self._by_path(lambda node: node.watched_paths)
        self.nodes_by_digest_path = self._by_path(lambda node: node.digests)

    @classmethod
    def of(cls, program: AgentGraphProgram) -> "RunGraph":
        if not (graph := _BY_PROGRAM.get(program)):
            definitions = program.definitions
            graphs = definitions.called_from(definitions.graph(program.graph))
            used = {node.work.action for graph in graphs for node in graph.nodes.values()}
            actions = (definitions.actions[path] for path in filter(None, used))
            external = {action.path for action in actions if action.effect == "external"}
            graph = _BY_PROGRAM[program] = cls(graphs, definitions.policy, external)
            graph.compiled = program.compiled
        return graph

    @classmethod
    @lru_cache(maxsize=4)  # a host that keeps a Run in memory changes its facts many times
    def from_text(cls, version: str, text: str) -> "RunGraph":
        message = "the copy of its Graph in this Run's events was edited or removed"
        damaged = AgentGraphError("run-damaged", f"{message}; run migrate stores today's")
        if _version_of(text) != version:
            raise damaged
        try:
            graph = cls._from_dict(json.loads(text))
        except (LookupError, TypeError, ValueError, AttributeError) as error:
            raise damaged from error
        graph.text = text
        return graph

    @classmethod
    def _from_dict(cls, stored: Json) -> "RunGraph":
        name = "the Run's copy of its Graph"
        graphs = [read_graph(Document(name, each), name, Faults()) for each in stored["graphs"]]
        nodes = {key: NodePolicy.from_dict(each) for key, each in stored["policy"].items()}
        observed = frozenset(stored["observed"]) if "observed" in stored else None
        schema = None
        if "facts" in stored:
            from agent_graph.providers.json_schemas.facts import FactsSchema  # slow to import

            schema = FactsSchema(stored["facts"]["name"], Document(name, stored["facts"]["schema"]))
        return cls(graphs, Policy(nodes, schema, observed), set(stored["external"]))

    @cached_property
    def text(self) -> str:
        """What a Run stores. It leaves out what has its default, so that versions stay the same."""
        policies = sorted(each for each in self.policy.nodes.items() if each[0] in self.nodes)
        stored: dict[str, Json] = {
            "graphs": [graph.document.value for graph in self.graphs],
            "policy": {key: _stored(each) for key, each in policies if each != NodePolicy()},
            "external": sorted(self._external),
        }
        if self.policy.observed is not None:
            stored["observed"] = sorted(self.policy.observed)
        if schema := self.policy.facts:
            stored["facts"] = {"name": schema.name, "schema": schema.document.value}
        return compact_json(stored)

    @cached_property
    def version(self) -> str:
        return _version_of(self.text)

    @cached_property
    def compiled(self) -> Compiled:
        return Compiled(self.graphs)

    @cached_property
    def predecessors(self) -> dict[RunNode, list[RunNode]]:
        sources: dict[RunNode, list[RunNode]] = {}
        for node in self.nodes.values():
            for target in node.successors:
                sources.setdefault(target, []).append(node)
        return sources

    @cached_property
    def work_order(self) -> dict[RunNode, int]:
        """Each node's place in a topological order that follows a branch as far as it can."""
        nodes = self.nodes.values()
        waiting = Counter(target for node in nodes for target in node.successors)
        ready = [node for node in nodes if not (node.caller or waiting[node])][::-1]
        order: dict[RunNode, int] = {}
        while ready:
            node = ready.pop()
            order[node] = len(order)
            waiting.subtract(node.successors)
            following = dict.fromkeys([*node.successors[::-1], *node.inside[::-1]])
            ready += [each for each in following if not waiting[each]]
        return order

    @cached_property
    def rollbacks(self) -> list[tuple[RunNode, RunNode]]:
        """Each node whose failure leads to an external Action, with that Action."""
        work = (node for node in self.nodes.values() if node.takes_steps)
        return [(node, rollback) for node in work for rollback in node.rollbacks()]

    def node(self, key: str) -> RunNode:
        if key not in self.nodes:
            named = (each for each in self.nodes if each.endswith((f"/{key}", f">{key}")))
            meant = next(named, None) or nearest(key, self.nodes)
            message = f'no node of {self.id} has the key "{key}"{did_you_mean(meant)}'
            raise AgentGraphError("node-missing", message)
        return self.nodes[key]

    def is_observed(self, path: str) -> bool:
        """Whether the policy lets this evidence come from outside."""
        return self.policy.observed is None or self.is_listed(path)

    def is_listed(self, path: str) -> bool:
        """Whether the policy's `observed` covers this evidence. With no such list, it does not."""
        return path in self._observed_evidence

    @cached_property
    def _observed_evidence(self) -> set[str]:
        return self.evidence_at(self.policy.observed or ())

    def evidence_at(self, paths: Collection[str]) -> set[str]:
        """The evidence at or inside these paths, and that which changes when such evidence does."""
        evidence = self.nodes_by_evidence_path
        inside = (each for each in evidence if any(above in paths for above in prefixes(each)))
        return {
            above for each in (*paths, *inside) for above in prefixes(each) if above in evidence
        }

    def _by_path(self, paths_of: Callable[[RunNode], Iterable[str]]) -> dict[str, list[RunNode]]:
        nodes: dict[str, list[RunNode]] = {}
        for node in self.nodes.values():
            for path in paths_of(node):
                nodes.setdefault(path, []).append(node)
        return nodes

    def _add_frame(self, graph: GraphDefinition, caller: RunNode | None) -> list[RunNode]:
        prefix = frame_prefix(caller.key if caller else None, graph.id)
        for definition in graph.nodes.values():
            key = prefix + definition.id
            policy = _inherited(self.policy.nodes.get(key, NodePolicy()), caller)
            is_external = definition.work.action in self._external
            name = short_name(key, self.id)
            node = self.nodes[key] = RunNode(key, name, definition, caller, policy, is_external)
            if definition.calls:
                called = self._by_id[definition.calls[0]]
                node.inside = self._add_frame(called, node)
                first = called.entrypoints[definition.calls[1]]
                node.entry = self.nodes[frame_prefix(key, called.id) + first]
        for edge in graph.edges:
            source = self.nodes[prefix + edge.source]
            target = self.nodes[prefix + edge.target]
            source.edges.append((edge, target))
            if edge.repeats:
                target.repeats_in.append((edge, source))
        return [self.nodes[prefix + name] for name in graph.nodes]


_BY_PROGRAM: WeakKeyDictionary[AgentGraphProgram, RunGraph] = WeakKeyDictionary()


def _inherited(policy: NodePolicy, caller: RunNode | None) -> NodePolicy:
    if not caller:
        return policy
    return policy._replace(
        keep=policy.keep or caller.policy.keep,
        evidence_may_change=policy.evidence_may_change or caller.policy.evidence_may_change,
        repeatable=policy.repeatable or caller.policy.repeatable,
    )


def _stored(policy: NodePolicy) -> dict[str, Json]:
    stored: dict[str, Json] = {"keep": policy.keep, "evidenceMayChange": policy.evidence_may_change}
    if policy.attempts:
        stored["attempts"] = policy.attempts
    if policy.then is not Outcome.FAILED:
        stored["then"] = policy.then.value
    if policy.repeatable:
        stored["repeatable"] = True
    waits = {"retries": policy.retries, "backoff": policy.backoff, "deadline": policy.deadline}
    more = waits | {"notBy": sorted(policy.not_by)}
    return stored | {field: value for field, value in more.items() if value}


def _version_of(text: str) -> str:
    return digest_of_bytes(text.encode(errors="surrogatepass"))
