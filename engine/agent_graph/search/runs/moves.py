"""The moves of every Run: for each command that a host may send, where the rules take it."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple, get_args

from agent_graph.evaluator.session.sets import (
    EVERY,
    NONE,
    StateSet,
    every_if,
    grouped,
    intersection,
    union,
)
from agent_graph.formats.schemas.properties import MoveKind
from agent_graph.runs import commands
from agent_graph.runs.milestones import Milestone
from agent_graph.runs.nodes import RunNode
from agent_graph.runs.rules import admission, signatures
from agent_graph.runs.rules.effects import Act
from agent_graph.runs.rules.hazards import Hazards, reopens
from agent_graph.runs.rules.tables import taken
from agent_graph.search.runs.changes import Change, Updates, relation_of
from agent_graph.search.runs.diagrams import Variable, iff
from agent_graph.search.runs.facts import Fact
from agent_graph.search.runs.patches import Patch
from agent_graph.search.runs.space import NO_LEASE, RunSpace, handled_outcomes
from agent_graph_rulesets.claims import Expiry
from agent_graph_rulesets.language import Outcome
from agent_graph_rulesets.steps import Cause, ClaimState

Needs = Mapping[MoveKind, StateSet]
_OF_CLAIMS: Needs = {MoveKind.CLAIMS: EVERY}


@dataclass(eq=False)
class Move:
    """A command, wherever a Run would accept it. `needs` says where it is of each kind."""

    command: type[commands.HostCommand] | None  # None stands for the Run's own giving up
    node: RunNode | None
    change: Change
    relation: StateSet
    needs: Needs
    then_gives_up: bool = False
    observes_evidence: bool = False

    @property
    def is_step(self) -> bool:
        return self.command is commands.Step

    @property
    def alters_only_a_lease(self) -> bool:
        return bool(self.node) and self.command in (commands.Claim, commands.Release)

    def with_choices(
        self, milestones: Collection[Milestone], *, if_sure: bool
    ) -> tuple[StateSet, Collection[Variable]]:
        """Its relation, which still has the patch's choices, and the variables that it changes."""
        more = self.change.of_milestones(milestones, releases=self.command is commands.Release)
        relation = self.relation & ~self.change.patch.doubtful if if_sure else self.relation
        return relation_of(more, relation), [*self.change.updates, *more]


class GivingUp(NamedTuple):
    """The states in which a Run gives up on some node, and the moves for the first such node."""

    due: StateSet
    moves: tuple[Move, ...]


def moves_in(space: RunSpace) -> list[Move]:
    """Every move. Those of one node are together, and the nodes are in the order of the work."""
    moves = [move for each in get_args(commands.HostCommand) for move in _MOVES[each](space)]
    order = space.graph.work_order
    return sorted((m for m in moves if m.relation), key=lambda m: order[m.node] if m.node else -1)


def giving_up_in(space: RunSpace) -> GivingUp:
    due = NONE
    moves = []
    for node, flag in space.given_up.items():
        first = admission.gives_up(space, node, flag.is_(True)) & ~due
        act = admission.giving_up(space, node)
        change = Change(space, Patch(space, ()), act, {flag: flag.becomes(True)})
        moves.append(_move(space, None, node, change, first))
        due |= first
    return GivingUp(due, tuple(moves))


def _move(
    space: RunSpace,
    command: type[commands.HostCommand] | None,
    node: RunNode | None,
    change: Change,
    admitted: StateSet,
    needs: Mapping[MoveKind, StateSet] = {},
    **traits: bool,
) -> Move:
    needs = grouped([*needs.items(), *change.patch.needs.items()])
    left_out = union(needs.get(kind, NONE) for kind in space.host.without)
    relation = relation_of(change.updates, admitted & change.patch.possible & ~left_out)
    return Move(command, node, change, relation, needs, **traits)


def _acceptable(space: RunSpace, change: Change) -> StateSet:
    """A sender can say what it is about, or be somebody else. Only these rules stop it for good."""
    sources = admission.of_sources(space, change.patch.edit, change.act)
    signed = intersection(taken(each) for _, each in signatures.of_change(change.effects, change))
    return taken(sources) & signed & taken(Hazards(change.effects, change).verdicts)


def _facts_of_no_node(space: RunSpace) -> list[Fact]:
    """The facts that are no part of any evidence, which anyone may write."""
    facts = space.facts.values()
    if MoveKind.OBSERVATIONS in space.host.without:
        return [fact for fact in facts if fact.is_hosts]
    return [fact for fact in facts if not fact.is_in_evidence]


def _steps(space: RunSpace) -> Iterator[Move]:
    anyones = _facts_of_no_node(space)
    for node in space.work:
        own = (space.facts[path] for path in node.own_paths if path in space.facts)
        writable = [*anyones, *(each for f in own if not f.is_hosts for each in f.and_below())]
        # A node's failed tries come before its success, as in a Run, so few sweeps reach it all.
        for outcome in reversed(space.outcomes_of(node)):
            yield from _steps_as(space, node, outcome, writable)


def _steps_as(
    space: RunSpace, node: RunNode, outcome: Outcome, writable: list[Fact]
) -> Iterator[Move]:
    def under(claim: ClaimState) -> StateSet:
        stands = space.lease_is(node, claim)
        return stands and stands & taken(admission.of_claimed_step(space, node, claim))

    concedes = space.spent(node) & every_if(outcome is node.policy.then)
    unhandled = ~concedes & every_if(outcome not in handled_outcomes(node))
    unclaimed = taken(admission.of_unclaimed_step(space, node, outcome))
    ways = (
        (Cause.STEP, unclaimed | under(ClaimState.OPEN), space.held(node)),
        (Cause.LATE_STEP, under(ClaimState.EXPIRED), EVERY),
    )
    for cause, admitted, brings_claim in ways:
        if admitted := admitted & taken(admission.of_outcome(space, node, outcome)):
            needs = {MoveKind.FAILURES: unhandled}
            if retried := admitted & admission.is_retried(space, node, outcome, cause):
                change = Change(space, Patch(space, ()), admission.retrying(node, cause))
                yield _move(space, commands.Step, node, change, retried, then_gives_up=True)
                admitted &= ~retried
            judges = node.judges if node in space.leases else ()
            remembered = ((j, brings_claim & space.askers[node, j].is_(True)) for j in judges)
            askers = grouped([*remembered, *space.prospects.askers(node).items()])
            act = Act(node, outcome, cause, askers)
            change = Change(space, Patch(space, writable, act), act)
            admitted &= _acceptable(space, change)
            if space.host.takes_steps_alone:
                admitted &= ~_sways_giving_up(space, change)
            yield _move(space, commands.Step, node, change, admitted, needs, then_gives_up=True)


def _sways_giving_up(space: RunSpace, change: Change) -> StateSet:
    """Where the host's facts in a step's patch decide whether the Run gives up on some node."""
    hosts = {fact.variable for fact in change.patch.facts if fact.is_hosts}
    if not hosts:
        return NONE
    with_them = space.diagrams.renaming(change.updates)
    without_them = space.diagrams.renaming(change.updates.keys() - hosts)
    due = (admission.gives_up(space, node, NONE) for node in space.graph.limited)
    return union(~iff(with_them(each), without_them(each)) for each in due)


def _observations(space: RunSpace) -> Iterator[Move]:
    change = Change(space, Patch(space, _facts_of_no_node(space)))
    if change.updates:
        yield _move(space, commands.Observe, None, change, _acceptable(space, change))
    if {MoveKind.OBSERVATIONS, MoveKind.NEW_VALUES}.issubset(space.host.without):
        return
    graph = space.graph
    observed = (space.facts[p] for p in graph.nodes_by_evidence_path if graph.is_observed(p))
    evidence = [each for f in observed if space.host.may_observe(f.path) for each in f.and_below()]
    if evidence:
        change = Change(space, Patch(space, [*change.patch.facts, *evidence]))
        edit = change.patch.edit
        altered = (
            each.get(f.path, NONE) for f in evidence for each in (edit.given, edit.withdrawn)
        )
        admitted = union(altered) & _acceptable(space, change)
        yield _move(space, commands.Observe, None, change, admitted, observes_evidence=True)


def _authorizations(space: RunSpace) -> Iterator[Move]:
    if space.authorities:
        change = _updating(space, dict.fromkeys(space.authorities.values(), EVERY))
        yield _move(space, commands.Authorize, None, change, ~reopens(space, change))


def _claims(space: RunSpace) -> Iterator[Move]:
    if MoveKind.CLAIMS in space.host.without:
        return
    spent = NONE
    for node, lease in space.leases.items():
        askers = space.prospects.askers(node)
        updates = {lease: lease.becomes(ClaimState.OPEN)}
        for judge in node.judges:
            flag = space.askers[node, judge]
            updates[flag] = flag.by_cases((askers.get(judge, NONE), True), (EVERY, False))
        spent |= (gives_up := admission.gives_up(space, node, NONE))
        admitted = taken(admission.of_claim(space, node)) & ~gives_up
        yield _move(space, commands.Claim, node, _updating(space, updates), admitted, _OF_CLAIMS)
    change = _updating(space, {})
    yield _move(space, commands.Claim, None, change, spent, _OF_CLAIMS, then_gives_up=True)


def _releases(space: RunSpace) -> Iterator[Move]:
    for node, lease in space.leases.items():
        flags = (space.askers[node, judge] for judge in node.judges)
        updates = {lease: lease.becomes(NO_LEASE), **{flag: flag.becomes(False) for flag in flags}}
        change = _updating(space, updates)
        yield _move(space, commands.Release, node, change, space.held(node), _OF_CLAIMS)


def _expiries(space: RunSpace) -> Iterator[Move]:
    for node in (each for each in space.leases if space.lease_is(each, ClaimState.EXPIRED)):
        for expiry, states in admission.expiry_of(space, node).items():
            if expiry is not Expiry.STAYS_OPEN:
                change = Change(space, Patch(space, ()), admission.expiring(space, node, expiry))
                due = states & space.held(node)
                yield _move(
                    space, commands.Expire, node, change, due, _OF_CLAIMS, then_gives_up=True
                )


def _timeouts(space: RunSpace) -> Iterator[Move]:
    for node in space.graph.timed:
        change = Change(space, Patch(space, ()), admission.giving_up(space, node))
        waiting = admission.is_left_waiting(space, node)
        yield _move(space, commands.TimeOut, node, change, waiting, then_gives_up=True)


def _updating(space: RunSpace, updates: Updates) -> Change:
    return Change(space, Patch(space, ()), more=updates)


def _no_more_moves(space: RunSpace) -> Iterable[Move]:
    return ()


_MOVES: dict[type[commands.HostCommand], Callable[[RunSpace], Iterable[Move]]] = {
    commands.Claim: _claims,
    commands.Expire: _expiries,
    commands.TimeOut: _timeouts,
    commands.Release: _releases,
    commands.Step: _steps,
    commands.Observe: _observations,
    commands.Authorize: _authorizations,
    commands.Renew: _no_more_moves,  # a lease may end at any time, or never
    commands.Checkpoint: _no_more_moves,  # these two only drop the authorities
    commands.Resume: _no_more_moves,
}
"""A command that is missing here stops every proof, so none can be left unexplored."""
