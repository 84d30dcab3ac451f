"""Putting the tables of Runs to a rule session. They are the same for every Graph."""

from collections.abc import Hashable
from functools import cache
from typing import Any

from agent_graph.core.errors import AgentGraphError
from agent_graph.evaluator.session.decider import Conclusion, Decider
from agent_graph.evaluator.session.durable import Session
from agent_graph.evaluator.session.ruleset import Ruleset
from agent_graph.evaluator.session.sets import EVERY, NONE, Partition, StateSet, flag, where
from agent_graph_rulesets.language import DecisionTable, Rule
from agent_graph_rulesets.steps import Admission

Verdicts = Partition[Rule[Admission]]

_ONLY_INTEGERS = frozenset([int])
_ALL_OR_NONE = frozenset([NONE, EVERY])


@cache
def decider(table: type[DecisionTable[Any]]) -> Decider[Any]:
    """These tables have no fields, so they go by their classes."""
    rules = table()
    return Decider(Session(Ruleset([rules])), rules)


def fired(table: type[DecisionTable[Conclusion]], *reading: Hashable) -> Rule[Conclusion]:
    """The rule that fires for one reading."""
    return decider(table).decide(*reading)


def split(
    table: type[DecisionTable[Conclusion]],
    *terms: StateSet | Partition[Any],
    within: StateSet = EVERY,
) -> Partition[Rule[Conclusion]]:
    """The states by the rule that fires. A term is a partition, or the set in which it is true."""
    if (reading := _only_reading(terms)) is not None:
        return {decider(table).decide(*reading): within}
    partitions = (term if isinstance(term, dict) else flag(term) for term in terms)  # type: ignore[arg-type]
    return decider(table).split(within, *partitions)


def _only_reading(terms: tuple[Any, ...]) -> list[Hashable] | None:
    """The terms' values if each is the same in every state, as it is for one Run."""
    if _ONLY_INTEGERS.issuperset(map(type, terms)) and _ALL_OR_NONE.issuperset(terms):
        return list(map(bool, terms))
    reading: list[Hashable] = []
    for term in terms:
        if type(term) is int and term in _ALL_OR_NONE:
            reading.append(term == EVERY)
        elif type(term) is dict and len(term) == 1:
            reading += term
        else:
            return None
    return reading


def where_true(
    table: type[DecisionTable[bool]], *terms: StateSet | Partition[Any], within: StateSet = EVERY
) -> StateSet:
    """The states for which a table that concludes True or False concludes True."""
    states = NONE
    for rule, part in split(table, *terms, within=within).items() if within else ():
        if rule.then:
            states |= part
    return states


def taken(verdicts: Verdicts) -> StateSet:
    return where(verdicts, lambda rule: rule.then.is_taken)


def refusal_of(rule: Rule[Admission], **fields: object) -> AgentGraphError:
    assert rule.then.refusal
    return AgentGraphError(rule.then.refusal, rule.because.format(**fields))
