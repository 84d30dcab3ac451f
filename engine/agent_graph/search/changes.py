"""The state nearest to a given one that satisfies a formula, and the changes that lead to it."""

from collections.abc import Collection, Iterator
from enum import IntEnum

from agent_graph.evaluator.session.sets import StateSet
from agent_graph.records.remedy import Change, Remedy
from agent_graph.records.state import State
from agent_graph.search.fact_edits import FactEditor, array_shaped
from agent_graph.search.formulas import Formula
from agent_graph.search.solver import Solver
from agent_graph.search.unknowns import Unknowns
from agent_graph_rulesets.checks import ABSENT, find
from agent_graph_rulesets.words import Outcome


class ChangeCost(IntEnum):
    """Kinds of change, from the one that a person would least want."""

    RECORD_A_SETBACK = 0
    UNDO_PROGRESS = 1
    CHANGE_AN_AUTHORITY = 2
    FINISH_OR_RETRY_A_STEP = 3
    SUPPLY_A_FACT = 4


Assignment = dict[Formula, bool]


def nearest_state(
    solver: Solver, wanted: StateSet, unknowns: Unknowns, state: State
) -> Remedy | None:
    """None if `wanted` is empty."""
    assumed = [solver.literal(wanted)]
    if not solver.is_satisfiable(assumed):
        return None
    if arrays := [solver.literal(each) for each in _array_shapes(unknowns, state)]:
        assumed += solver.maximal_subset(arrays, assumed)
    premises = len(assumed)
    present: Assignment = {}
    literals: dict[Formula, int] = {}
    by_cost: list[list[int]] = [[] for _ in ChangeCost]
    for variable, holds, cost in _present_values(unknowns, state, solver.numbers):
        number = solver.literal(variable)
        present[variable], literals[variable] = holds, number if holds else -number
        by_cost[cost].append(literals[variable])
    # Of equal changes the later one is made, since it undoes less of the work.
    for preferred in filter(None, by_cost):
        assumed += solver.maximal_subset(preferred, assumed)
    kept = set(assumed[premises:])
    flipped = {each: not present[each] for each in present if literals[each] not in kept}
    return _changed(state, unknowns, present | flipped, flipped)


def _array_shapes(unknowns: Unknowns, state: State) -> Iterator[StateSet]:
    for path, slot in unknowns.facts.items():
        if slot.children and isinstance(found := find(state.facts, path.split(".")), list | tuple):
            yield array_shaped(slot, len(found))


def _present_values(
    unknowns: Unknowns, state: State, used: Collection[StateSet]
) -> Iterator[tuple[Formula, bool, ChangeCost]]:
    """Variables, each with its value in the state and the cost of flipping it.

    One that is false, and that the solver has not `used`, has no reason to flip and is left out.
    """
    # A cost is looked up by that value: first for false, then for true.
    of_fact = ChangeCost.SUPPLY_A_FACT, ChangeCost.UNDO_PROGRESS
    of_success = ChangeCost.FINISH_OR_RETRY_A_STEP, ChangeCost.UNDO_PROGRESS
    of_setback = ChangeCost.RECORD_A_SETBACK, ChangeCost.FINISH_OR_RETRY_A_STEP
    for path, slot in unknowns.facts.items():
        found = find(state.facts, path.split("."))
        its_key = None if found is ABSENT else slot.key_of(found)
        values = [(variable, key == its_key) for key, (variable, _) in slot.values.items()]
        for variable, holds in [(slot.exists, found is not ABSENT), *values]:
            if holds or variable in used:
                yield variable, holds, of_fact[holds]
    for node, variables in unknowns.outcomes.items():
        recorded = state.outcomes.get(node)
        for outcome, variable in variables.items():
            if (holds := outcome is recorded) or variable in used:
                costs = of_success if outcome is Outcome.COMPLETED else of_setback
                yield variable, holds, costs[holds]
    for authority, variable in unknowns.authorities.items():
        yield variable, authority in state.authorities, ChangeCost.CHANGE_AN_AUTHORITY


def _changed(state: State, unknowns: Unknowns, solution: Assignment, flipped: Assignment) -> Remedy:
    true = {variable for variable, holds in solution.items() if holds}
    facts, changes = FactEditor(true).edit(state.facts, unknowns.facts)
    outcomes, authorities = dict(state.outcomes), set(state.authorities)
    for key, variables in unknowns.outcomes.items():
        if flipped.keys().isdisjoint(variables.values()):
            continue
        if outcome := next((each for each in variables if flipped.get(variables[each])), None):
            outcomes[key] = outcome
            changes.append(Change("set", "outcome", key, outcome.value))
        else:
            del outcomes[key]
            changes.append(Change("remove", "outcome", key))
    for authority, variable in unknowns.authorities.items():
        if variable in flipped:
            authorities ^= {authority}
            changes.append(Change("set" if flipped[variable] else "remove", "authority", authority))
    return Remedy(tuple(changes), State(facts, outcomes, authorities))
