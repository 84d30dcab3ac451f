"""Putting one decision table to the session, for one reading or for a set of states."""

from collections.abc import Hashable
from typing import Any, Generic, NamedTuple, TypeVar

from agent_graph.evaluator.session.durable import Session
from agent_graph.evaluator.session.ruleset import Reading
from agent_graph.evaluator.session.sets import NONE, Partition, StateSet, union
from agent_graph_rulesets.language import DecisionTable, Rule

Conclusion = TypeVar("Conclusion")
_TermValues = tuple[Hashable, ...]


class NoRuleFiredError(LookupError):
    """A defect in a ruleset: every table must have a rule for every reading."""


class _TermTest(NamedTuple):
    """A node of a reduced decision diagram. The term's other values lead to `otherwise`."""

    term: int
    cases: tuple[tuple[_TermValues, "_RuleTree"], ...]
    otherwise: "_RuleTree"


_RuleTree = Rule[Any] | _TermTest


class Decider(Generic[Conclusion]):
    """Puts one decision table to the session.

    Each distinct reading is asserted once, since the rule that fires holds for every state with it.
    """

    def __init__(self, session: Session, table: DecisionTable[Conclusion]) -> None:
        self._session = session
        self._table = table
        self._fired: dict[Reading, Rule[Conclusion]] = {}
        self._diagrams: dict[tuple[_TermValues, ...], _RuleTree] = {}

    def decide(self, *reading: Hashable) -> Rule[Conclusion]:
        if reading not in self._fired:
            if not (rule := self._session.fire(self._table, reading)):
                raise NoRuleFiredError(f"no rule decides {self._table} on {reading}")
            self._fired[reading] = rule
        return self._fired[reading]

    def split(self, states: StateSet, *terms: Partition[Any]) -> Partition[Rule[Conclusion]]:
        """Splits the states by the rule that fires, given their split by each term's value."""
        present = tuple(map(tuple, terms))
        if not (diagram := self._diagrams.get(present)):
            diagram = self._diagrams[present] = self._diagram(present, ())
        if not isinstance(diagram, _TermTest):
            return {diagram: states}
        fired: dict[Rule[Conclusion], StateSet] = {}
        _descend(diagram, states, terms, fired)
        return fired

    def _diagram(self, present: tuple[_TermValues, ...], given: Reading) -> _RuleTree:
        """The diagram for the terms after those `given`. It omits any term that changes no rule."""
        if (term := len(given)) == len(present):
            return self.decide(*given)
        groups: dict[_RuleTree, _TermValues] = {}
        for value in present[term]:
            rest = self._diagram(present, (*given, value))
            groups[rest] = (*groups.get(rest, ()), value)
        del groups[commonest := max(reversed(groups), key=lambda rest: len(groups[rest]))]
        cases = tuple((values, rest) for rest, values in groups.items())
        return _TermTest(term, cases, commonest) if cases else commonest


def _descend(
    diagram: _RuleTree,
    states: StateSet,
    terms: tuple[Partition[Any], ...],
    fired: dict[Rule[Any], StateSet],
) -> None:
    if not states:
        return
    if not isinstance(diagram, _TermTest):
        fired[diagram] = fired.get(diagram, NONE) | states
        return
    covered = NONE
    for values, rest in diagram.cases:
        case = union(map(terms[diagram.term].__getitem__, values))
        _descend(rest, states & case, terms, fired)
        covered |= case
    _descend(diagram.otherwise, states & ~covered, terms, fired)
