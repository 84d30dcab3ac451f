"""The rules, read backwards: which readings make a shape's rules conclude something.

The session is asked about every combination of a shape's few terms, once. So the search holds no
copy of the rules that could drift from them.
"""

from collections.abc import Callable, Hashable, Sequence
from itertools import product
from typing import Any, TypeVar

from agent_graph.evaluator.session.durable import Session
from agent_graph.evaluator.session.encoding import Readings
from agent_graph.search.circuit import FALSE, TRUE, Circuit, Literal
from agent_graph_rulesets.language import DecisionTable, Rule

Conclusion = TypeVar("Conclusion")
Reading = Callable[[frozenset[Hashable]], Literal]
"""The condition that a term has one of some of its values."""

# A yes or no, or a term's position and what follows for each group of its values.
_Diagram = bool | tuple[int, tuple[tuple[frozenset[Hashable], "_Diagram"], ...]]


def flag(condition: Callable[[], Literal]) -> Reading:
    """A term that is true or false. Its condition is built only if a rule needs it."""
    return lambda values: condition() if True in values else -condition()


class Tables:
    def __init__(self, session: Session, circuit: Circuit) -> None:
        self._session = session
        self._circuit = circuit
        self._diagrams: dict[tuple[DecisionTable[Any], tuple[bool, ...]], _Diagram] = {}

    def when(
        self,
        shape: DecisionTable[Conclusion],
        wanted: Callable[[Rule[Conclusion]], bool],
        readings: Sequence[Reading],
    ) -> Literal:
        """The condition that a wanted rule of the shape fires."""
        key = shape, tuple(map(wanted, self._session.ruleset.tables[shape]))
        if key not in self._diagrams:
            decide = self._session.decider(shape)
            combinations = product(*(term.values for term in shape.terms))
            table = {each: wanted(decide(each)) for each in combinations}
            self._diagrams[key] = _diagram(shape, table, ())
        return self._condition(self._diagrams[key], readings)

    def _condition(self, diagram: _Diagram, readings: Sequence[Reading]) -> Literal:
        if isinstance(diagram, bool):
            return TRUE if diagram else FALSE
        position, groups = diagram
        cases = [
            self._circuit.all_of([readings[position](values), self._condition(rest, readings)])
            for values, rest in groups
            if rest is not False
        ]
        return self._circuit.any_of(cases)


def _diagram(shape: DecisionTable[Any], table: dict[Readings, bool], given: Readings) -> _Diagram:
    if (position := len(given)) == len(shape.terms):
        return table[given]
    groups: dict[_Diagram, list[Hashable]] = {}
    for value in shape.terms[position].values:
        groups.setdefault(_diagram(shape, table, (*given, value)), []).append(value)
    if len(groups) == 1:
        return next(iter(groups))
    return position, tuple((frozenset(values), rest) for rest, values in groups.items())
