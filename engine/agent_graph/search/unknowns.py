"""The parts of a state as variables, each made when a condition first asks about it."""

from collections.abc import Hashable
from dataclasses import dataclass, field

from agent_graph.core.serialisation import Json
from agent_graph.evaluator.agent_graphs.questions import json_identity
from agent_graph.providers.definitions.model import FactCheck
from agent_graph.search.circuit import FALSE, Circuit, Literal
from agent_graph_rulesets.words import Outcome


@dataclass
class FactSlot:
    """One fact path. Of its `values` and `nests` (something is below it), one holds at most."""

    exists: Literal
    values: dict[Hashable, tuple[Literal, Json]] = field(default_factory=dict)
    children: list["FactSlot"] = field(default_factory=list)
    nests: Literal | None = None
    taken: Literal = FALSE


class Unknowns:
    def __init__(self, circuit: Circuit) -> None:
        self._circuit = circuit
        self.facts: dict[str, FactSlot] = {}
        self.outcomes: dict[str, dict[Outcome, Literal]] = {}
        self.authorities: dict[str, Literal] = {}

    def checks_hold(self, checks: tuple[FactCheck, ...]) -> Literal:
        return self._circuit.all_of([self._holds(check) for check in checks])

    def recorded(self, key: str, outcomes: frozenset[Hashable]) -> Literal:
        """What is recorded for the node is one of these. None stands for nothing."""
        if None in outcomes:
            return -self.recorded(key, frozenset(Outcome) - outcomes)
        variables = self.outcomes.setdefault(key, {})
        for outcome in Outcome:
            if outcome in outcomes and outcome not in variables:
                variable = self._circuit.variable()
                for other in variables.values():
                    self._circuit.require(-variable, -other)
                variables[outcome] = variable
        return self._circuit.any_of([variables[each] for each in variables if each in outcomes])

    def held(self, authority: str | None) -> Literal:
        if authority is None:
            return FALSE
        if authority not in self.authorities:
            self.authorities[authority] = self._circuit.variable()
        return self.authorities[authority]

    def _holds(self, check: FactCheck) -> Literal:
        slot = self._slot(check.path)
        if check.operator == "exists":
            return slot.exists if check.expected else -slot.exists
        if (identity := json_identity(check.expected)) not in slot.values:
            slot.values[identity] = self._alternative(slot), check.expected
        return slot.values[identity][0]

    def _slot(self, path: str) -> FactSlot:
        if path in self.facts:
            return self.facts[path]
        segments, parent = path.split("."), None
        for depth in range(1, len(segments) + 1):
            if (prefix := ".".join(segments[:depth])) not in self.facts:
                slot = self.facts[prefix] = FactSlot(self._circuit.variable())
                if parent:
                    parent.nests = parent.nests or self._alternative(parent)
                    parent.children.append(slot)
                    self._circuit.require(-slot.exists, parent.nests)
            parent = self.facts[prefix]
        return self.facts[path]

    def _alternative(self, slot: FactSlot) -> Literal:
        variable = self._circuit.variable()
        self._circuit.require(-variable, slot.exists)
        self._circuit.require(-variable, -slot.taken)
        slot.taken = self._circuit.any_of([slot.taken, variable])
        return variable
