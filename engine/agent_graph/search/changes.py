"""Between a state and the unknowns: what holds in it now, and the changes that a solution needs."""

from collections.abc import Iterator
from enum import IntEnum

from agent_graph.core.serialisation import Json
from agent_graph.evaluator.agent_graphs.questions import array_index, find, json_identity, step_into
from agent_graph.evaluator.session.trace import ABSENT
from agent_graph.records.remedy import Change, Remedy
from agent_graph.records.state import State
from agent_graph.search.circuit import Literal
from agent_graph.search.unknowns import FactSlot, Unknowns
from agent_graph_rulesets.words import Outcome


class ChangeCost(IntEnum):
    """How little a person would want each change; the least wanted comes first."""

    RECORD_A_SETBACK = 0
    UNDO_PROGRESS = 1
    CHANGE_AN_AUTHORITY = 2
    FINISH_OR_RETRY_A_STEP = 3
    SUPPLY_A_FACT = 4


def present_literals(unknowns: Unknowns, state: State) -> list[list[Literal]]:
    """Every unknown as the state has it, grouped by the cost to change it."""
    groups: list[list[Literal]] = [[] for _ in ChangeCost]

    def add(variable: Literal, holds: bool, if_so: ChangeCost, if_not: ChangeCost) -> None:
        groups[if_so if holds else if_not].append(variable if holds else -variable)

    for_facts = ChangeCost.UNDO_PROGRESS, ChangeCost.SUPPLY_A_FACT
    for_success = ChangeCost.UNDO_PROGRESS, ChangeCost.FINISH_OR_RETRY_A_STEP
    for_setbacks = ChangeCost.FINISH_OR_RETRY_A_STEP, ChangeCost.RECORD_A_SETBACK
    for path, slot in unknowns.facts.items():
        found = find(state.facts, path)
        add(slot.exists, found is not ABSENT, *for_facts)
        for identity, (variable, _) in slot.values.items():
            add(variable, identity == json_identity(found), *for_facts)
    for key, variables in unknowns.outcomes.items():
        recorded = state.outcomes.get(key)
        for outcome, variable in variables.items():
            is_success = outcome is Outcome.COMPLETED
            add(variable, outcome is recorded, *(for_success if is_success else for_setbacks))
    for authority, variable in unknowns.authorities.items():
        cost = ChangeCost.CHANGE_AN_AUTHORITY
        add(variable, authority in state.authorities, cost, cost)
    return groups


def apply(unknowns: Unknowns, state: State, kept: set[Literal], flipped: set[Literal]) -> Remedy:
    """`kept` and `flipped` are the literals that hold in the solution, as before and anew."""
    holding = kept | flipped
    facts = _Facts(state.facts)
    facts.change(unknowns, holding, flipped)
    changes = facts.changes
    outcomes, authorities = dict(state.outcomes), set(state.authorities)
    for key, variables in unknowns.outcomes.items():
        for outcome, variable in variables.items():
            if variable in flipped:
                outcomes[key] = outcome
                changes.append(Change("set", "outcome", key, outcome.value))
                break
        else:
            if any(-variable in flipped for variable in variables.values()):
                del outcomes[key]
                changes.append(Change("remove", "outcome", key))
    for authority, variable in unknowns.authorities.items():
        if variable in flipped or -variable in flipped:
            authorities ^= {authority}
            changes.append(
                Change("set" if variable in flipped else "remove", "authority", authority)
            )
    return Remedy(tuple(changes), State(facts.value, outcomes, authorities))


class _Facts:
    """Facts that are being changed. What is on a changed path is copied first, once."""

    def __init__(self, facts: Json) -> None:
        self.value: Json = dict(facts)
        self.changes: list[Change] = []
        self._copies: dict[int, Json] = {id(self.value): self.value}

    def change(self, unknowns: Unknowns, holding: set[Literal], flipped: set[Literal]) -> None:
        # Parents come before their children, so removing one spares removing the others.
        for path, slot in unknowns.facts.items():
            if not any(each in flipped or -each in flipped for each in _variables(slot)):
                continue
            found = find(self.value, path)
            if slot.exists not in holding:
                if found is not ABSENT:
                    self._put(path, ABSENT)
            elif wanted := [value for each, value in slot.values.values() if each in holding]:
                self._put(path, wanted[0])
            elif not any(child.exists in holding for child in slot.children):
                self._put(
                    path, next(v for v in _fillers(slot) if json_identity(v) not in slot.values)
                )

    def _put(self, path: str, value: Json) -> None:
        removes = value is ABSENT
        self.changes.append(
            Change("remove" if removes else "set", "fact", path, None if removes else value)
        )
        holder, (segment, *rest) = self.value, path.split(".")
        for position, following in enumerate(rest, 1):
            inner = self._writable(
                step_into(holder, segment), following, removes and position == len(rest)
            )
            _assign(holder, segment, inner)
            holder, segment = inner, following
        _assign(holder, segment, value)

    def _writable(self, container: Json, segment: str, removes: bool) -> Json:
        """A container of our own that can take `segment`, with all else in it where it was."""
        if isinstance(container, tuple):
            container = list(container)
        if not isinstance(container, dict | list):
            container = [] if segment == "0" else {}
        if isinstance(container, list):
            index = array_index(segment)
            if index is None or index > len(container) or (removes and index < len(container) - 1):
                container = {str(index): item for index, item in enumerate(container)}
        if id(container) not in self._copies:
            container = container.copy()
            self._copies[id(container)] = container
        return container


def _assign(container: Json, segment: str, value: Json) -> None:
    if isinstance(container, list):
        container[int(segment) : int(segment) + 1] = [] if value is ABSENT else [value]
    elif value is ABSENT:
        del container[segment]
    else:
        container[segment] = value


def _variables(slot: FactSlot) -> list[Literal]:
    return [slot.exists, *(variable for variable, _ in slot.values.values())]


def _fillers(slot: FactSlot) -> Iterator[Json]:
    """Values for a fact that must exist, and must equal none of those that checks ask for."""
    if any(isinstance(value, bool) for _, value in slot.values.values()):
        yield from (False, True)
    yield "<another value>" if slot.values else "<any value>"
    yield from range(len(slot.values))
