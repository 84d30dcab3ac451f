"""From the sets that the flow ends with to a Decision for each state."""

from collections.abc import Callable, Iterable, Iterator, Mapping

from agent_graph.core.errors import Diagnostic
from agent_graph.evaluator.agent_graphs.flow import Frame
from agent_graph.evaluator.agent_graphs.scope import Scope
from agent_graph.evaluator.program import Candidate, Decision
from agent_graph.evaluator.session.sets import EVERY, StateSet
from agent_graph.providers.definitions.model import Node
from agent_graph_rulesets.language import Outcome, Rule, Status
from agent_graph_rulesets.offers import Offer
from agent_graph_rulesets.ranking import standing

Members = Callable[[StateSet, list[Decision]], Iterable[Decision]]


class Decisions:
    """Makes Decisions. It caches Candidates, since each computes the start of its Route id once."""

    def __init__(self, codes: Mapping[str, Mapping[str, str]]) -> None:
        self._codes = codes
        self._candidates: dict[tuple[str, Rule[Offer]], Candidate] = {}

    def of(self, top: Scope, count: int, members: Members) -> list[Decision]:
        """A Decision for each of `count` states. `members` picks the Decisions of a set."""
        decisions = [Decision(Status.ERROR, None, [], []) for _ in range(count)]
        for status, states in top.frame.result.status.items():
            for decision in members(states, decisions):
                decision.status = status
        for outcome, states in top.frame.result.outcome.items():
            for decision in members(states, decisions) if outcome else ():
                decision.outcome = outcome
        for candidate, states in self.offers(top):
            for decision in members(states, decisions):
                decision.candidates.append(candidate)
        for diagnostic, states in diagnostics_of(top.frame, EVERY):
            for decision in members(states, decisions):
                decision.diagnostics.append(diagnostic)
        return decisions

    def offers(self, top: Scope) -> list[tuple[Candidate, StateSet]]:
        """The candidates in the order of their standing, each with the states that have it."""
        return sorted(self._offers(top), key=lambda each: each[0].standing)

    def _offers(self, top: Scope) -> Iterator[tuple[Candidate, StateSet]]:
        for scope in top.walk():
            for node, fired in scope.frame.result.offers.items():
                for rule, states in fired.items():
                    if rule.then.availability and (kept := states & scope.running):
                        yield self._candidate(scope, node.definition, rule), kept

    def _candidate(self, scope: Scope, node: Node, rule: Rule[Offer]) -> Candidate:
        key, offer = scope.frame.prefix + node.id, rule.then
        if (key, rule) not in self._candidates:
            assert offer.availability and node.reason_code
            self._candidates[key, rule] = Candidate(
                key=key,
                graph=scope.frame.graph.definition.id,
                node=node.id,
                call_path=scope.call_path,
                availability=offer.availability,
                resolution=offer.resolution,
                standing=standing(offer.availability, node.priority),
                reason_code=node.reason_code,
                label=node.description or node.id,
                hint=self._codes.get(node.reason_code, {}).get("summary"),
            )
        return self._candidates[key, rule]


def diagnostics_of(frame: Frame, within: StateSet) -> Iterator[tuple[Diagnostic, StateSet]]:
    """In order: those of the frame's nodes, of its unfinished children, and of its verdict."""
    path = frame.graph.definition.document.name
    for node, code, states in frame.faults:
        unexplained = states & within
        for check in node.requires:
            if failing := unexplained & ~frame.passing([check]):
                wanted = f"{check.definition.path} {check.definition.wording}"
                message = f"{frame.key(node)} is blocked until {wanted}"
                yield Diagnostic(code, "error", message, path), failing
                unexplained &= ~failing
    for child, states in frame.calls:
        if called := states & within & child.result.unfinished:
            yield from diagnostics_of(child, called)
    for rule, states in frame.result.verdicts.items():
        if rule.then.diagnostic:
            for endings, part in _by_endings(frame, states & within):
                about = (path, {"outcomes": endings}) if endings else ()
                message = rule.because.format_map(verdict_fields(frame, endings))
                yield Diagnostic(rule.then.diagnostic, "error", message, *about), part


def _by_endings(frame: Frame, states: StateSet) -> list[tuple[list[Outcome], StateSet]]:
    """Splits the states by the outcomes of the terminals that they reach."""
    parts: list[tuple[list[Outcome], StateSet]] = [([], states)] if states else []
    for outcome, ended in sorted(frame.result.endings.items()):
        with_it = [([*endings, outcome], part & ended) for endings, part in parts]
        without = [(endings, part & ~ended) for endings, part in parts]
        parts = [each for each in with_it + without if each[1]]
    return parts


def verdict_fields(frame: Frame, endings: Iterable[Outcome]) -> dict[str, str]:
    """The values for the `{fields}` in the sentence of a verdict's rule."""
    graph = frame.graph.definition
    entries, ends = ", ".join(graph.entrypoints), ", ".join(sorted(endings))
    return {"graph": graph.id, "entry": frame.entry, "entries": entries, "endings": ends}
