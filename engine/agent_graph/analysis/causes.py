"""Searching every state for the causes of the changes between two versions of a Graph.

An edit is a *cause* in a state if its node is treated differently there, although the nodes before
it are not. Each cause gets one witness, however many later nodes it changes.
"""

from collections.abc import Iterator
from functools import cached_property, lru_cache, partial
from typing import NamedTuple

from agent_graph.analysis.versions import Edit, Observer, settling_of, where_different
from agent_graph.core.limits import Budget
from agent_graph.evaluator.agent_graphs.compiler import CompiledNode
from agent_graph.evaluator.agent_graphs.reader import SingleState
from agent_graph.evaluator.agent_graphs.scope import Scope
from agent_graph.evaluator.session.sets import StateSet, union
from agent_graph.records.diff import Behaviour
from agent_graph.records.state import State
from agent_graph.search.finder import SearchResult, StateFinder
from agent_graph.search.guesses import Guess, Guesser, Nudge
from agent_graph_rulesets.language import Outcome


class ChangeWitness(NamedTuple):
    """A state that changes. `cause` is a node's key, or None if no one node is to blame."""

    state: State
    before: Behaviour
    after: Behaviour
    cause: str | None


class CauseSearch:
    """Seeks a witness for each of the `edits` that is not yet in `shown`, and adds it there."""

    def __init__(
        self,
        before: Observer,
        after: Observer,
        edits: dict[Edit, list[str]],
        shown: set[Edit],
        budget: Budget,
    ) -> None:
        self._before, self._after = before, after
        self._edits, self._shown, self._budget = edits, shown, budget
        self._frames = lru_cache(maxsize=2)(_shared_frames)  # of the formulas, and of a real state
        self.is_complete = True

    def witnesses(self, *, is_last: bool) -> Iterator[ChangeWitness]:
        """Unless this comparison `is_last`, it leaves half of the budget for the next."""
        is_in_doubt = False
        for edit in [each for each in self._edits if each not in self._shown]:
            if self._budget.is_spent:
                self.is_complete = False
                return
            judged = (self._as_witness(edit, state) for state in self._guesses(edit))
            witness = next(filter(None, judged), None)
            if not witness:
                goal = partial(self._caused_by, [edit])
                search = self._finder.find(goal, self._budget, is_one_of_many=True)
                witness = self._as_witness(edit, search.state) if search.seen else None
                is_in_doubt |= not witness and search.answer is not SearchResult.IMPOSSIBLE
            if witness:
                self._shown.add(edit)
                yield witness
        # Only a comparison of all behaviour proves equivalence; the list of edits never does.
        if is_in_doubt or self._shown.isdisjoint(self._edits):
            yield from self._unexplained(is_last=is_last)

    @cached_property
    def _finder(self) -> StateFinder:
        return StateFinder(self._before.program, self._after.program)

    def _unexplained(self, *, is_last: bool) -> Iterator[ChangeWitness]:
        """States that change although no edit that has been shown is a cause in them."""

        def goal(before: Scope, after: Scope) -> StateSet:
            shown = [each for each in self._edits if each in self._shown]
            return self._changed(before, after) & ~self._caused_by(shown, before, after)

        while (search := self._finder.find(goal, self._budget, is_one_of_many=not is_last)).seen:
            causes, behaviours = self._causes(*search.seen), self._behaviours(*search.seen)
            visible = _nodes_that_differ(*behaviours)
            edit = min(causes, key=lambda each: causes[each] not in visible, default=None)
            yield ChangeWitness(search.state, *behaviours, causes[edit] if edit else None)
            if not edit:
                return
            self._shown.add(edit)
        self.is_complete &= search.answer is SearchResult.IMPOSSIBLE

    def _as_witness(self, edit: Edit, state: State) -> ChangeWitness | None:
        """The state as a witness, if it changes and the edit is plainly the reason."""
        seen = [each.program.run(SingleState(state)) for each in (self._before, self._after)]
        if not self._caused_by([edit], *seen):
            return None
        causes, (old, new) = self._causes(*seen), self._behaviours(*seen)
        is_plain = len(causes) == 1 or causes[edit] in _nodes_that_differ(old, new)
        return ChangeWitness(state, old, new, causes[edit]) if old != new and is_plain else None

    def _behaviours(self, before: Scope, after: Scope) -> tuple[Behaviour, Behaviour]:
        return self._before.behaviour_in(before), self._after.behaviour_in(after)

    def _changed(self, before: Scope, after: Scope) -> StateSet:
        # Whether the Graph has ended is factored out. It bears on every offer, so a change near the
        # end would otherwise make the formulas of all the nodes differ. Where only one version has
        # ended, the status differs.
        old, new = before.frame.result, after.frame.result
        offers = where_different(self._before.offers(before), self._after.offers(after))
        endings = where_different(old.status, new.status)
        endings |= where_different(old.outcome, new.outcome)
        return endings | before.running & after.running & offers

    def _causes(self, before: Scope, after: Scope) -> dict[Edit, str]:
        """The causes in a real state, each with the key of a node at which it acts."""
        causes: dict[Edit, str] = {}
        for edit in self._edits:
            for key, states in self._where_it_causes(edit, before, after):
                if states:
                    causes.setdefault(edit, key)
        return causes

    def _caused_by(self, edits: list[Edit], before: Scope, after: Scope) -> StateSet:
        places = (place for edit in edits for place in self._where_it_causes(edit, before, after))
        return union(states for _, states in places)

    def _where_it_causes(
        self, edit: Edit, before: Scope, after: Scope
    ) -> Iterator[tuple[str, StateSet]]:
        """For each call of the edit's Graph: a key, and the states in which it is a cause there."""
        for old, new in self._frames(before, after).get(edit.graph, ()):
            entered = old.entered & new.entered
            if edit.node:
                nodes = filter(None, (each.frame.graph.nodes.get(edit.node) for each in (old, new)))
                sources = {edge.definition.source: None for node in nodes for edge in node.incoming}
                inherited = union(
                    where_different(settling_of(old, name), settling_of(new, name))
                    for name in sources
                )
                was = self._before.treatment(old, edit.node)
                own = where_different(was, self._after.treatment(new, edit.node))
                yield new.frame.prefix + edit.node, entered & own & ~inherited
            elif old.frame.entry == edit.entry:
                start = new.frame.graph.definition.entrypoints[new.frame.entry]
                yield new.frame.prefix + start, entered

    def _guesses(self, edit: Edit) -> Iterator[State]:
        """States that go straight to the edited node, one for each thing that can happen there."""
        programs, tried = (self._before.program, self._after.program), list[State]()
        for key in self._edits[edit]:
            having = [each for each in programs if key in each.outline.nodes]
            nodes = [each.compiled_node(key) for each in having]
            for program in having:
                for state in _variations(Guesser(program).reaching(key), key, nodes):
                    if state not in tried and not self._budget.is_spent:
                        tried.append(state)
                        yield state


def _nodes_that_differ(old: Behaviour, new: Behaviour) -> set[str]:
    """The keys of the nodes whose Routes differ."""
    leaders = {each.node for each in set(old.primary) ^ set(new.primary)}
    return leaders | set(old.candidates) ^ set(new.candidates)


def _variations(way: Guess, key: str, versions: list[CompiledNode]) -> Iterator[State]:
    ready = [check for node in versions for check in node.requires]
    gates = (node.definition.gate for node in versions)
    edges = (edge.definition for node in versions for edge in node.leaving)
    outcomes = dict.fromkeys([Outcome.COMPLETED, *(each for e in edges for each in e.outcomes)])
    yield way.state()
    yield from (way.state(also=node.requires) for node in versions)
    yield from (way.state(also=ready + node.satisfied_by) for node in versions)
    yield from (way.state(Nudge(with_authority=each.delegated_by), ready) for each in gates if each)
    if all(node.offer for node in versions):
        yield from (way.state(Nudge(key, each), ready) for each in outcomes)


def _shared_frames(before: Scope, after: Scope) -> dict[str, list[tuple[Scope, Scope]]]:
    """By Graph, the frames that both versions open with the same call."""
    frames: dict[str, list[tuple[Scope, Scope]]] = {}
    for old, new in (pairs := [(before, after)]):
        frames.setdefault(old.frame.graph.definition.id, []).append((old, new))
        for caller in old.frame.children:
            twin = new.frame.graph.nodes.get(caller.definition.id)
            if twin in new.frame.children and twin.definition.calls == caller.definition.calls:
                pairs.append((old.child(caller), new.child(twin)))
    return frames
