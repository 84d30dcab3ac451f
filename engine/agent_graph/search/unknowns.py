"""All states at once: each part that the flow asks about becomes a variable."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import accumulate

from agent_graph.core.serialisation import Json
from agent_graph.evaluator.agent_graphs.compiler import CompiledCheck
from agent_graph.evaluator.agent_graphs.masks import FactPath
from agent_graph.evaluator.session.sets import EVERY, Partition, StateSet, grouped, union
from agent_graph.search.formulas import Budget, Formula
from agent_graph_rulesets.checks import ABSENT
from agent_graph_rulesets.words import Outcome


@dataclass
class FactSlot:
    """The variables of one fact path. At most one of `nests` and the `values` holds.

    A value stands for all those that the path's checks cannot tell from it. Its key is those of the
    checks for which it differs from a map.
    """

    path: FactPath
    exists: Formula
    nests: Formula  # something is below it
    values: dict[frozenset[CompiledCheck], tuple[Formula, Json]] = field(default_factory=dict)
    children: list["FactSlot"] = field(default_factory=list)

    def key_of(self, value: Json) -> frozenset[CompiledCheck]:
        return frozenset(c for c in self.path.checks if c.holds(value) != c.holds({}))


class Unknowns:
    """Variables are made in the order of the work, since the flow asks in that order."""

    def __init__(self, paths: FactPath, budget: Budget) -> None:
        self._paths = paths
        self._budget = budget
        self.facts: dict[str, FactSlot] = {}
        self.outcomes: dict[str, dict[Outcome, Formula]] = {}
        self.authorities: dict[str, Formula] = {}

    def passing(self, check: CompiledCheck) -> StateSet:
        slot = self._slot(check.segments)
        unlike_map = union(each for key, (each, _) in slot.values.items() if check in key)
        if_absent = check.holds(ABSENT)
        unlike_absent = unlike_map if check.holds({}) == if_absent else slot.exists & ~unlike_map
        return ~unlike_absent if if_absent else unlike_absent

    def recorded(self, key: str) -> Partition[Outcome | None]:
        if key not in self.outcomes:
            self.outcomes[key] = dict(zip(Outcome, self._alternatives(EVERY), strict=False))
        variables = self.outcomes[key]
        return grouped([(None, ~union(variables.values())), *variables.items()])

    def holding(self, authority: str) -> StateSet:
        return self.authorities.setdefault(authority, next(self._alternatives(EVERY)))

    def _slot(self, segments: list[str]) -> FactSlot:
        path, parent = self._paths, None
        for name, segment in zip(accumulate(segments, "{}.{}".format), segments, strict=True):
            path = path.children[segment]
            if name not in self.facts:
                exists = next(self._alternatives(parent.nests if parent else EVERY))
                alternatives = self._alternatives(exists)
                slot = self.facts[name] = FactSlot(path, exists, next(alternatives))
                for value in (value for check in path.checks for value in check.predicate.examples):
                    if (key := slot.key_of(value)) and key not in slot.values:
                        slot.values[key] = next(alternatives), value
                if parent:
                    parent.children.append(slot)
            parent = self.facts[name]
        return self.facts[name]

    def _alternatives(self, implied: StateSet) -> Iterator[Formula]:
        """New variables, of which at most one holds. Each implies `implied`."""
        while True:
            yield (variable := Formula(self._budget, "variable", implied, None))
            implied &= ~variable
