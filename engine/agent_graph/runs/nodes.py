"""A node under one call path, with what a Run needs to know of its place in the Graph."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field

from agent_graph.core.lazy import cached_property
from agent_graph.core.walks import reachable
from agent_graph.evaluator.agent_graphs.compiler import CompiledCheck
from agent_graph.providers.definitions.model import Edge, Node, NodePolicy
from agent_graph.records.state import LAPS
from agent_graph.runs.deltas import prefixes
from agent_graph_rulesets.checks import ABSENT, Operator
from agent_graph_rulesets.language import Outcome


@dataclass(eq=False, repr=False)
class RunNode:
    """It inherits its callers' `keep`, `evidenceMayChange` and `repeatable`."""

    key: str
    name: str  # as sentences give it
    definition: Node
    caller: "RunNode | None"
    policy: NodePolicy
    is_external: bool
    inside: list["RunNode"] = field(default_factory=list)  # the nodes of the Graph that it calls
    entry: "RunNode | None" = None  # the one of those at which the call starts
    edges: list[tuple[Edge, "RunNode"]] = field(default_factory=list)  # with their targets
    repeats_in: list[tuple[Edge, "RunNode"]] = field(default_factory=list)  # with their sources

    @cached_property
    def checks(self) -> list[CompiledCheck]:
        """The checks of its `satisfiedBy`."""
        return list(map(CompiledCheck, self.definition.satisfied_by))

    @cached_property
    def named_paths(self) -> list[str]:
        """The paths of its `satisfiedBy`. The Run's own count of laps belongs to no node."""
        paths = dict.fromkeys(check.path for check in self.definition.satisfied_by)
        return [path for path in paths if path.partition(".")[0] != LAPS]

    @cached_property
    def own_paths(self) -> frozenset[str]:
        """The paths that it names, and those around them, which change when they do."""
        return frozenset(above for path in self.named_paths for above in prefixes(path))

    @cached_property
    def evidence(self) -> list[str]:
        """The paths at which its `satisfiedBy` needs a value."""
        needed = {check.definition.path for check in self.checks if not check.holds(ABSENT)}
        return [path for path in self.named_paths if path in needed]

    @cached_property
    def watched_paths(self) -> list[str]:
        """The evidence that it checks by `exists: true`."""
        checks = self.definition.satisfied_by
        paths = {each.path for each in checks if each.operator is Operator.EXISTS and each.expected}
        return [path for path in self.evidence if path in paths]

    @property
    def digests(self) -> list[str]:
        """The evidence of which another value starts a lap."""
        return [] if self.policy.evidence_may_change else self.watched_paths

    @property
    def takes_steps(self) -> bool:
        return self.definition.is_offerable

    @property
    def leaves_doubt(self) -> bool:
        """Whether nobody may do it again once a lease on it has ended."""
        return self.is_external and not self.policy.repeatable

    @cached_property
    def is_one_off(self) -> bool:
        """Whether it is irreversible, and neither the policy nor the Graph's design redoes it."""
        if not self.leaves_doubt:
            return False

        def onward(way: tuple[RunNode, Outcome]) -> Iterator[tuple[RunNode, Outcome]]:
            for edge, target in way[0].next_work(way[1]):
                if not (edge.repeats or target.is_external):
                    yield from ((target, outcome) for outcome in target.listed_outcomes)

        ways = reachable([(self, Outcome.COMPLETED)], onward)
        reopened = {t for node, outcome in ways for e, t in node.next_work(outcome) if e.repeats}
        return self not in downstream_of(reopened)

    @cached_property
    def listed_outcomes(self) -> list[Outcome]:
        listed = {outcome for edge, _ in self.edges for outcome in edge.outcomes}
        return [outcome for outcome in Outcome if outcome in listed]

    @cached_property
    def reportable_outcomes(self) -> list[Outcome]:
        return list(dict.fromkeys([Outcome.COMPLETED, Outcome.FAILED, *self.listed_outcomes]))

    @property
    def successors(self) -> list["RunNode"]:
        return [target for edge, target in self.edges if not edge.repeats]

    @cached_property
    def judges(self) -> list["RunNode"]:
        """The other nodes whose repeat edges lead to it."""
        return list(dict.fromkeys(source for _, source in self.repeats_in if source is not self))

    def within(self) -> Collection["RunNode"]:
        """The node and, for a Subgraph call, all inside it."""
        return reachable([self], lambda node: node.inside)

    def with_callers(self) -> Collection["RunNode"]:
        return reachable([self], lambda node: filter(None, [node.caller]))

    def downstream(self) -> Collection["RunNode"]:
        return downstream_of([self])

    def next_work(self, outcome: Outcome) -> Iterator[tuple[Edge, "RunNode"]]:
        """The actions and Gates that an outcome leads straight to, and the repeats that it opens.

        An edge to a call leads to the call's entry, and one to a terminal leads on from its caller.
        """
        for source, word in (ways := [(self, outcome)]):
            for edge, target in (each for each in source.edges if word in each[0].outcomes):
                while target.entry and not edge.repeats:
                    target = target.entry
                if edge.repeats or not (ending := target.definition.terminal_outcome):
                    yield edge, target
                elif target.caller and (target.caller, ending) not in ways:
                    ways.append((target.caller, ending))

    def rollbacks(self, outcome: Outcome = Outcome.FAILED) -> list["RunNode"]:
        """The external Actions that this outcome leads to."""
        following = self.next_work(outcome)
        return list(dict.fromkeys(t for edge, t in following if t.is_external and not edge.repeats))


def downstream_of(nodes: Iterable[RunNode]) -> Collection[RunNode]:
    """The nodes that rest on their work: those after them, or after a call that they are inside."""
    starts = (after for node in nodes for each in node.with_callers() for after in each.successors)
    return reachable(starts, lambda node: [*node.successors, *node.inside])
