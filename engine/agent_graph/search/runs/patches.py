"""Every patch that a move can bring, as choices among the kinds of the facts that it may write."""

from collections.abc import Iterable, Iterator

from agent_graph.core.lazy import cached_property
from agent_graph.evaluator.agent_graphs.compiler import CompiledCheck
from agent_graph.evaluator.session.sets import (
    NONE,
    StateSet,
    every_if,
    grouped,
    intersection,
    union,
)
from agent_graph.formats.schemas.properties import MoveKind
from agent_graph.runs.rules.effects import Act, Edit
from agent_graph.runs.rules.heads import ByPath
from agent_graph.search.runs.facts import Fact, Reading
from agent_graph.search.runs.space import RunSpace
from agent_graph_rulesets.checks import array_index
from agent_graph_rulesets.language import Outcome


class Patch:
    """The patches that write some of these facts: from outside or, with an `act`, in a step.

    Each set here is over a point and the choices.
    """

    def __init__(self, space: RunSpace, writable: Iterable[Fact], act: Act | None = None) -> None:
        self._space = space
        self._act = act
        chosen = {above for fact in writable for above in fact.and_above() if not above.is_runs}
        self.facts = dict.fromkeys(fact for fact in space.facts.values() if fact in chosen)
        self._named = [fact for fact in self.facts if not fact.is_hosts]
        self.choices = [each for fact in self._named for each in fact.choices]
        self._own = act.node.own_paths if act else frozenset()
        self._altered: dict[Fact, StateSet] = {}
        for fact in reversed(self._named):  # children first, since a map changes with its members
            inside = union(self._altered.get(child, NONE) for child in fact.children)
            self._altered[fact] = self._rewritten(fact) | inside
        given = {fact: states & self._exists(fact) for fact, states in self._altered.items()}
        self._unlike_last = {
            fact: states & space.remembers(fact.path) & (fact.exists() | self._is_new(fact))
            for fact, states in given.items()
            if fact.is_digest
        }
        self.edit = Edit(
            self,
            given=self._by_named_path(given),
            withdrawn=self._by_named_path({f: s & ~given[f] for f, s in self._altered.items()}),
            unlike_last=self._by_named_path(self._unlike_last),
            repeated=lambda: self._by_named_path({f: self._repeats(f) for f in self._named}),
        )

    def reading(self, fact: Fact) -> Reading:
        """No lap sets aside a fact of the host's, so what a patch makes of it is its next value."""
        if fact not in self.facts:
            return fact.variable.is_
        return fact.variable.becomes if fact.is_hosts else fact.patched.is_

    def passing(self, check: CompiledCheck) -> StateSet:
        fact = self._space.facts[check.definition.path]
        return fact.where(check.holds, self.reading(fact))

    @property
    def possible(self) -> StateSet:
        """Where the choices make a real patch, which `changing` does not rule out."""
        facts = dict.fromkeys(each for fact in self._named for each in (fact, *fact.children))
        well_formed = intersection(fact.is_well_formed(self.reading) for fact in facts)
        may_observe = self._space.host.may_observe
        unlisted = (
            states
            for kind, fact, states in self._needs_by_fact
            if not (may_observe(fact.path) or (self._act and kind is MoveKind.NEW_VALUES))
        )
        return well_formed & ~union(unlisted) & ~union(map(self._nulled_by_step, self.facts))

    @property
    def needs(self) -> dict[MoveKind, StateSet]:
        return grouped((kind, states) for kind, _, states in self._needs_by_fact)

    @cached_property
    def doubtful(self) -> StateSet:
        """Where it is not known that a real host could send such a patch."""
        return union(map(self._doubts, self.facts))

    @cached_property
    def _needs_by_fact(self) -> list[tuple[MoveKind, Fact, StateSet]]:
        return list(self._find_needs())

    def _find_needs(self) -> Iterator[tuple[MoveKind, Fact, StateSet]]:
        """Where the patch does more to a fact than a careful worker's `completed` would."""
        completes = bool(self._act and self._act.outcome is Outcome.COMPLETED)
        checks = self._act.node.checks if self._act and completes else []
        named = [(self._space.facts[check.definition.path], check) for check in checks]
        for fact, check in named:
            if not fact.is_runs:
                yield MoveKind.OBSERVATIONS, fact, ~self.passing(check)
        wanting = grouped(
            (each, ~self._space.passing(check))
            for fact, check in named
            for each in (*fact.and_above(), *fact.and_below())
        )
        for fact in self._named:
            is_wanted = wanting.get(fact, NONE)
            new_value = self._unlike_last.get(fact, NONE)
            yield MoveKind.NEW_VALUES, fact, new_value & ~(is_wanted & fact.exists())
            if fact.path not in self._space.graph.nodes_by_named_path:  # it is part of a value
                new_value = union(self._unlike_last.get(each, NONE) for each in fact.and_above())
            echoed = NONE if completes else self._repeats(fact)
            yield (
                MoveKind.OBSERVATIONS,
                fact,
                (self._rewritten(fact) | echoed) & ~is_wanted & ~new_value,
            )

    def _exists(self, fact: Fact) -> StateSet:
        return fact.exists(self.reading(fact))

    def _is_another(self, fact: Fact) -> StateSet:
        if fact.is_hosts:
            return NONE
        return fact.another.is_(True) & fact.is_other(fact.patched.is_)

    def _rewritten(self, fact: Fact) -> StateSet:
        if fact.is_hosts:
            return ~fact.variable.stays()
        return ~fact.patched.equals(fact.variable) | self._is_another(fact)

    def _is_new(self, digest: Fact) -> StateSet:
        return ~digest.patched.equals(digest.last) | self._is_another(digest)

    def _repeats(self, fact: Fact) -> StateSet:
        """A patch that mentions a fact mentions those around it too."""
        own = (each for each in fact.and_below() if each.path in self._own and each in self.facts)
        return union(each.repeated.is_(True) & self._exists(each) for each in own)

    def _nulled_by_step(self, fact: Fact) -> StateSet:
        """In a merge patch null removes a fact, unless it is inside an array."""
        may_be_in_array = any(array_index(each) is not None for each in fact.path.split("."))
        if not self._act or may_be_in_array:
            return NONE
        is_null = fact.where(lambda value: value is None, self.reading(fact))
        return is_null and is_null & self._rewritten(fact)

    def _doubts(self, fact: Fact) -> StateSet:
        def is_sure(value: object) -> bool:
            return fact.is_sure(value) and not (self._act and value is None)

        doubts = fact.where(lambda value: not is_sure(value), self.reading(fact))
        if fact.is_hosts:
            return doubts and doubts & self._rewritten(fact)
        doubts |= self._is_another(fact) & every_if(len(fact.fillers) < 2)
        if fact.is_digest and fact.children:  # the members of its last value are not kept here
            doubts |= ~fact.exists() & self._space.remembers(fact.path) & ~self._is_new(fact)
        return doubts and doubts & self._rewritten(fact)

    def _by_named_path(self, facts: dict[Fact, StateSet]) -> ByPath:
        named = self._space.graph.nodes_by_named_path
        return grouped((fact.path, states) for fact, states in facts.items() if fact.path in named)
