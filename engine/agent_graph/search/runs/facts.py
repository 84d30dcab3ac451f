"""The facts that checks read, each reduced to the few kinds of value that they can tell apart."""

from collections.abc import Callable, Collection, Iterable
from itertools import islice

from agent_graph.core.lazy import cached_property
from agent_graph.core.serialisation import Json
from agent_graph.core.walks import reachable
from agent_graph.evaluator.agent_graphs.compiler import CompiledCheck
from agent_graph.evaluator.session.sets import EVERY, StateSet, union
from agent_graph.records.explanation import ANOTHER_VALUE, ANY_VALUE
from agent_graph.records.state import LAPS
from agent_graph.runs.deltas import prefixes
from agent_graph.runs.graph import RunGraph
from agent_graph.search.runs.diagrams import Variable
from agent_graph.search.runs.host import is_hosts
from agent_graph_rulesets.checks import ABSENT

MISSING, OTHER = 0, 1
"""The positions, among a fact's samples, of absence and of a value that no check compares with."""

Reading = Callable[[int], StateSet]
"""Gives the states in which a fact is of some kind: before a move, in its patch, or after it."""

_FILLERS = ANY_VALUE, ANOTHER_VALUE, "<a third value>"
_MOST_LAPS = 1_000


class Fact:
    """A checked fact. Its kind is the position of the first sample that the checks take it for.

    The `parent` is the nearest checked path above it.
    """

    def __init__(self, path: str, checks: list[CompiledCheck], graph: RunGraph) -> None:
        self.path = path
        self.checks = checks
        self.is_hosts = is_hosts(graph, path)
        self.is_runs = prefixes(path)[-1] == LAPS
        self.is_in_evidence = not graph.nodes_by_evidence_path.keys().isdisjoint(prefixes(path))
        self.is_digest = path in graph.nodes_by_digest_path
        self.parent: Fact | None = None
        self.children: list[Fact] = []
        self._schema = graph.policy.facts
        # The choices that a patch makes:
        self.another = Variable.flag()  # a value that no check compares with differs from the last
        self.repeated = Variable.flag()  # the patch mentions it

    @cached_property
    def samples(self) -> list[Json]:
        return [ABSENT, {}, *(value for check in self.checks for value in check.predicate.examples)]

    @cached_property
    def variable(self) -> Variable:
        return Variable(list(dict.fromkeys(map(self.kind_of, self.samples))))

    @cached_property
    def patched(self) -> Variable:
        """Its kind once a patch is applied, before any evidence is set aside."""
        return Variable(self.variable.values)

    @cached_property
    def last(self) -> Variable:
        """For a digest, the kind of the last value that the Run remembers."""
        return Variable(self.variable.values)

    @property
    def choices(self) -> list[Variable]:
        return [] if self.is_hosts or self.is_runs else [self.patched, self.another, self.repeated]

    @property
    def variables(self) -> list[Variable]:
        return [self.variable, *([self.last] if self.is_digest else []), *self.choices]

    def kind_of(self, value: Json) -> int:
        def is_like(sample: Json) -> bool:
            return all(check.holds(sample) == check.holds(value) for check in self.checks)

        if self.children and value is not ABSENT and is_like({}):
            return OTHER  # only a fact of this kind can have facts below it
        return next(position for position, sample in enumerate(self.samples) if is_like(sample))

    def where(self, holds: Callable[[Json], bool], reading: Reading | None = None) -> StateSet:
        """The states in which its value passes a test."""
        kinds = (kind for kind in self.variable.values if holds(self.samples[kind]))
        return union(map(reading or self.variable.is_, kinds))

    def exists(self, reading: Reading | None = None) -> StateSet:
        return self.where(lambda value: value is not ABSENT, reading)

    def is_other(self, reading: Reading | None = None) -> StateSet:
        return self.where(lambda value: value == {}, reading)

    def is_well_formed(self, reading_of: Callable[["Fact"], Reading]) -> StateSet:
        """The states in which its bits code a real value, and it exists only inside a map."""
        is_in_map = self.parent.is_other(reading_of(self.parent)) if self.parent else EVERY
        reading = reading_of(self)
        return self.where(lambda _: True, reading) & (is_in_map | ~self.exists(reading))

    def and_above(self) -> Collection["Fact"]:
        return reachable([self], lambda fact: filter(None, [fact.parent]))

    def and_below(self) -> Collection["Fact"]:
        return reachable([self], lambda fact: fact.children)

    @cached_property
    def fillers(self) -> list[Json]:
        """A few values that no check compares with, and that the schema of the facts allows."""
        values: Iterable[Json] = _FILLERS
        if self.children:
            values = [{}, *({"<any key>": each} for each in _FILLERS)]
        if self._schema:
            values = self._schema.fitting(self.path, values)
        if self.children:
            values = (each for each in values if isinstance(each, dict))
        return list(islice((each for each in values if self.kind_of(each) == OTHER), len(_FILLERS)))

    def is_sure(self, value: Json) -> bool:
        """Whether a real host is known to be able to give it a value like this sample."""
        if value is ABSENT or (value is None and not self.is_hosts):  # a patch cannot give null
            return value is ABSENT
        if self._schema and self._schema.ties_facts_together:
            return False
        if value == {}:
            return bool(self.fillers)
        return not self._schema or self._schema.allows(self.path, value)


class LapCount(Fact):
    """The Run's count of laps. It stops just past the greatest number that a check names."""

    @cached_property
    def samples(self) -> list[Json]:
        named = (value for check in self.checks for value in check.predicate.examples)
        greatest = max((int(each) for each in named if type(each) in (int, float)), default=0)
        if greatest > _MOST_LAPS:
            raise MemoryError
        return [ABSENT, *range(1, max(greatest, 0) + 2)]

    def kind_of(self, value: Json) -> int:
        return min(max(value, 0), len(self.samples) - 1) if type(value) is int else MISSING


def facts_of(checks: Iterable[CompiledCheck], graph: RunGraph) -> dict[str, Fact]:
    """The checked facts by path, with parents before their children."""
    by_path: dict[str, list[CompiledCheck]] = {}
    for check in checks:
        by_path.setdefault(check.definition.path, []).append(check)
    facts: dict[str, Fact] = {}
    for path in sorted(by_path, key=len):
        fact = facts[path] = (LapCount if path == LAPS else Fact)(path, by_path[path], graph)
        if parent := next((facts[each] for each in prefixes(path)[1:] if each in facts), None):
            fact.parent = parent
            parent.children.append(fact)
    return facts
