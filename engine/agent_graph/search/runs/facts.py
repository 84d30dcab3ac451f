"""The facts of every Run: a variable for each path that is checked."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field

from agent_graph.core.serialisation import Json
from agent_graph.core.walks import reachable
from agent_graph.evaluator.agent_graphs.compiler import CompiledCheck
from agent_graph.evaluator.session.sets import EVERY, StateSet, union
from agent_graph.runs.deltas import prefixes
from agent_graph.search.runs.diagrams import Variable, every
from agent_graph.search.runs.host import Host
from agent_graph_rulesets.checks import ABSENT

MISSING, OTHER = 0, 1
"""The positions, among a fact's samples, of absence and of a value that no check compares with."""


@dataclass(eq=False)
class Fact:
    """Its variable says which of the `samples` its value is like, to all the checks on its path.

    The `parent` is the nearest checked path above it. Unless the host is free to change the fact,
    only steps and laps do.
    """

    path: str
    checks: list[CompiledCheck]
    is_hosts: bool
    parent: "Fact | None" = None
    children: list["Fact"] = field(default_factory=list)
    samples: list[Json] = field(init=False)
    variable: Variable = field(init=False)

    def declare(self) -> None:
        examples = (value for check in self.checks for value in check.predicate.examples)
        self.samples = [ABSENT, {}, *examples]
        kinds = {self.kind_of(sample): None for sample in self.samples}
        self.variable = Variable(list(kinds))

    def kind_of(self, value: Json) -> int:
        """The position of the first sample that the checks cannot tell from this value."""
        if (
            self.children
            and value is not ABSENT
            and not any(check.holds(value) != check.holds({}) for check in self.checks)
        ):
            return OTHER  # even if it is like absence, since only this kind has anything below it
        return next(
            position
            for position, sample in enumerate(self.samples)
            if all(check.holds(sample) == check.holds(value) for check in self.checks)
        )

    def where(self, holds: Callable[[Json], bool], *, after: bool = False) -> StateSet:
        """The states in which its value passes a test: now, or after a move."""
        coded = self.variable.becomes if after else self.variable.is_
        return union(coded(kind) for kind in self.variable.values if holds(self.samples[kind]))

    def exists(self, *, after: bool = False) -> StateSet:
        return self.where(lambda value: value is not ABSENT, after=after)

    def is_well_formed(self, *, after: bool = False) -> StateSet:
        """Its bits code a value, and it is there only if a map is above it."""
        is_map = self.parent.where(lambda value: value == {}, after=after) if self.parent else EVERY
        return self.where(lambda _: True, after=after) & (is_map | ~self.exists(after=after))

    def and_above(self) -> Collection["Fact"]:
        return reachable([self], lambda fact: filter(None, [fact.parent]))

    def and_below(self) -> Collection["Fact"]:
        return reachable([self], lambda fact: fact.children)


def facts_of(checks: Iterable[CompiledCheck], host: Host) -> dict[str, Fact]:
    """By path, parents first."""
    by_path: dict[str, list[CompiledCheck]] = {}
    for check in checks:
        by_path.setdefault(check.definition.path, []).append(check)
    facts: dict[str, Fact] = {}
    for path in sorted(by_path, key=len):
        fact = facts[path] = Fact(path, by_path[path], host.changes(path))
        if parent := next((facts[each] for each in prefixes(path)[1:] if each in facts), None):
            fact.parent = parent
            parent.children.append(fact)
    for fact in facts.values():
        fact.declare()
    return facts


def well_formed(facts: Iterable[Fact], *, after: bool = False) -> StateSet:
    return every(fact.is_well_formed(after=after) for fact in facts)
