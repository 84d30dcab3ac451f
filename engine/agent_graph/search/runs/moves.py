"""The moves of every Run: what the rules decide of a step, written as a relation on variables."""

from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from agent_graph.evaluator.session.sets import EVERY, NONE, StateSet, grouped, intersection, where
from agent_graph.runs.graph import RunNode
from agent_graph.runs.moves import Done
from agent_graph.runs.rules import Effects, TakenStep, effects_of
from agent_graph.search.runs.diagrams import Transition, Variable
from agent_graph.search.runs.space import MISSING, OTHER, Fact, RunSpace, step_outcomes, well_formed
from agent_graph_rulesets.language import Outcome
from agent_graph_rulesets.steps import Cause


class StepRelation(NamedTuple):
    node: RunNode
    outcome: Outcome
    transition: Transition


def steps_in(space: RunSpace) -> Iterator[StepRelation]:
    """Every step that a Run can take, in the order of the work."""
    for node in space.work:
        askers = space.prospects.askers(node)
        # If facts bring back a node with no attempts left, it can be stepped as `then`, whatever
        # its edges list.
        reportable = {node.policy.then: space.spent(node)}
        reportable |= dict.fromkeys(step_outcomes(node), EVERY)
        for outcome, states in reportable.items():
            admission = space.prospects.admission(node, outcome, space.spent(node))
            if taken := states & where(admission, lambda rule: not rule.then.refusal):
                step = TakenStep(node, outcome, Cause.STEP, askers)
                yield StepRelation(node, outcome, _transition(space, step, taken, {}))


def giving_up_in(space: RunSpace) -> tuple[StateSet, Transition]:
    """The states in which a Run gives up on some node, and where the first such node leads."""
    due, transitions = NONE, []
    for node, flag in space.given_up.items():
        first = space.prospects.gives_up(node, space.spent(node), flag.is_(True)) & ~due
        step = TakenStep(node, node.policy.then, Cause.GIVING_UP, space.prospects.askers(node))
        transitions.append(_transition(space, step, first, {flag: flag.becomes(True)}))
        due |= first
    return due, Transition.any_of(space.diagrams, transitions)


def monitored(space: RunSpace, move: StepRelation, monitors: Collection[Done]) -> StepRelation:
    """The move, with what it does to the variables of `done` and `doneSince`."""
    updates = {
        space.monitors[done]: space.monitors[done].becomes(after)
        for done in monitors
        if (after := done.after_step(move.node.key, move.outcome)) is not None
    }
    if not updates:
        return move
    relation = move.transition.relation & intersection(updates.values())
    changed = [*move.transition.changed, *updates]
    return move._replace(transition=Transition(space.diagrams, relation, changed))


class _CompletingPatch:
    """All the patches that make a node's `satisfiedBy` hold. A fact that passes keeps its value."""

    def __init__(self, space: RunSpace, step: TakenStep) -> None:
        checks = step.node.checks if step.outcome is Outcome.COMPLETED else []
        named = [(space.facts[check.definition.path], check) for check in checks]
        self._facts = space.facts
        self.passes = intersection(fact.where(check.holds, after=True) for fact, check in named)
        failing = grouped((fact, ~space.passing(check)) for fact, check in named)
        self.given = {each: NONE for fact, _ in named for each in fact.and_below()}
        self.above = {each: NONE for fact, _ in named for each in fact.and_above()}
        for fact, states in failing.items():
            self.given |= {each: self.given[each] | states for each in fact.and_below()}
            self.above |= {each: self.above[each] | states for each in fact.and_above()}

    def renews(self, path: str) -> StateSet:
        fact = self._facts[path]
        differs = self.given.get(fact, NONE) | self.above.get(fact, NONE)
        return differs and differs & fact.exists(after=True)

    def update(self, fact: Fact, set_aside: StateSet) -> StateSet:
        """The relation for a fact's next value. If the patch writes it, `passes` limits it."""
        stays = fact.variable.stays()
        if fact in self.given:
            return self.given[fact] | stays
        if fact in self.above:
            return set_aside | self.above[fact] & ~fact.variable.is_(OTHER) | stays
        return _if_then_else(set_aside, fact.variable.becomes(MISSING), stays)


def _transition(
    space: RunSpace, step: TakenStep, guard: StateSet, more: Mapping[Variable, StateSet]
) -> Transition:
    """The relation for one step from the `guard` states, with `more` updates of variables."""
    patch = _CompletingPatch(space, step)
    touched = {**patch.given, **patch.above}
    watched = (fact for fact in touched if fact.path in space.graph.watching)
    changed = grouped((fact.path, fact.exists() & patch.renews(fact.path)) for fact in watched)
    effects = effects_of(space.graph, space, step, changed, patch.renews)
    set_aside = grouped(
        (fact, states)
        for path, states in effects.set_aside.items()
        for fact in space.facts[path].and_below()
    )
    updates = dict(_node_updates(space, step, effects)) | dict(more)
    for fact in {**touched, **set_aside}:
        updates[fact.variable] = patch.update(fact, set_aside.get(fact, NONE))
    in_order = sorted(updates, key=lambda variable: variable.levels.start)
    guard &= ~effects.refused & patch.passes & well_formed(touched, after=True)
    relation = intersection([*map(updates.__getitem__, in_order), guard])
    return Transition(space.diagrams, relation, updates)


def _node_updates(
    space: RunSpace, step: TakenStep, effects: Effects
) -> Iterator[tuple[Variable, StateSet]]:
    for node, stale in effects.stale.items():
        if outcome := space.outcomes.get(node.key):
            yield outcome, _if_then_else(stale, outcome.becomes(None), outcome.stays())
    yield (outcome := space.outcomes[step.node.key]), outcome.becomes(step.outcome)
    for node, counted in effects.attempts.items():
        if count := space.attempts.get(node):  # the count stops at the limit
            goes_up = counted & ~space.spent(node)
            yield count, _if_then_else(goes_up, count.counts_up(), count.stays())


def _if_then_else(condition: StateSet, then: StateSet, otherwise: StateSet) -> StateSet:
    return condition & then | ~condition & otherwise
