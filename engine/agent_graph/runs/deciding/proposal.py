"""One change of one Run: what the rules make of it, whether they refuse it, and its event."""

from collections.abc import Collection, Mapping

from agent_graph.core.serialisation import Json
from agent_graph.core.text import listed
from agent_graph.evaluator.agent_graphs.reader import SingleState
from agent_graph.evaluator.session.sets import EVERY
from agent_graph.records.state import LAPS, State
from agent_graph.runs.commands import Facts
from agent_graph.runs.deciding.draft import Draft, OneState, Progress
from agent_graph.runs.deltas import fingerprints_at, has_value, is_same, value_at, without
from agent_graph.runs.events import Aftermath, Occurrence
from agent_graph.runs.graph import RunGraph
from agent_graph.runs.head import Head
from agent_graph.runs.nodes import RunNode
from agent_graph.runs.rules.effects import Act, Edit, Effects
from agent_graph.runs.rules.tables import fired
from agent_graph_rulesets.answers import InterruptionTable
from agent_graph_rulesets.checks import ABSENT
from agent_graph_rulesets.retries import Count


class Proposal:
    """A change that would bring these `facts`, this `act`, or both. `patch` is a step's own."""

    def __init__(
        self,
        draft: Draft,
        graph: RunGraph,
        facts: Facts | None = None,
        act: Act | None = None,
        patch: Facts | None = None,
    ) -> None:
        self._draft = draft
        self.graph = graph
        self.act = act
        self.head = draft.head
        self.before = draft.under(graph)
        self._gaps = _null_gaps(self.head, self.head.state.facts)
        old = self.patched = without(self.head.state.facts, self._gaps)
        if facts is not None:
            still_null = set(self._gaps).intersection(_null_gaps(self.head, facts))
            self.patched = _with_count_kept(without(facts, still_null), old)
        self._last = fingerprints_at(graph.nodes_by_watched_path, old) | self.head.watched
        self.edit = self._edit(old, patch or {})
        self.effects = Effects(self.before, self.edit, act)
        self.after = OneState(graph, self.head.entry, self._state_after())

    def log(self, what: Occurrence, *, is_own: bool = True) -> None:
        self._draft.log(what, self._aftermath(), self.after.state, self._progress, is_own=is_own)

    def _lap_reason(self, node: RunNode) -> str:
        (rule,) = self.effects.laps[node]
        paths = (path for path in node.watched_paths if path in self.effects.unlike_last)
        askers = (each.name for each in (self.act.askers if self.act else ()))
        return rule.because.format(node=node.name, paths=listed(paths), askers=listed(askers))

    def _edit(self, old: Facts, patch: Facts) -> Edit:
        new = self.patched
        by_fact = self.graph.named_paths_by_fact.items()
        paths = [
            p
            for fact, inside in by_fact
            if old.get(fact, ABSENT) is not new.get(fact, ABSENT)
            for p in inside
        ]
        altered = [path for path in paths if not is_same(value_at(old, path), value_at(new, path))]
        given = {path: EVERY for path in altered if has_value(new, path)}
        watched = fingerprints_at(given.keys() & self._last.keys(), new)
        own = self.act.node.own_paths if self.act else ()
        return Edit(
            SingleState(State(new)),
            given,
            withdrawn={path: EVERY for path in altered if path not in given},
            unlike_last={
                path: EVERY
                for path in given
                if path in self.graph.nodes_by_watched_path
                and watched.get(path) != self._last.get(path)
            },
            repeated={p: EVERY for p in own if has_value(patch, p) and has_value(new, p)},
        )

    def _state_after(self) -> State:
        stale = {node.key for node in self.effects.stale}
        outcomes = {key: each for key, each in self.head.state.outcomes.items() if key not in stale}
        if self.act and self.act.outcome:
            outcomes[self.act.node.key] = self.act.outcome
        facts = without(self.patched, self.effects.set_aside)
        if laps := len(self.effects.lapping):
            facts = {**facts, LAPS: lap_count(self.head) + laps}
        return State(facts, outcomes, self.head.state.authorities)

    def _aftermath(self) -> Aftermath:
        effects = self.effects
        head = self.head
        reasons: dict[RunNode, str] = {}
        for node in effects.lapping:
            reasons |= dict.fromkeys(effects.made_stale_by([node]), self._lap_reason(node))
        paths = self.graph.nodes_by_watched_path
        kept = {p: self._last[p] for p in paths if p in self._last and p not in effects.forgotten}
        attempts = {node.key: head.attempts.get(node.key, 0) + 1 for node in effects.attempts}
        digests = self.graph.nodes_by_digest_path
        lost = losses(head, self.patched, reasons, effects.set_aside)
        gaps = {p: head.set_aside[p] for p in self._gaps if not has_value(self.patched, p)}
        return lost._replace(
            set_aside={**gaps, **lost.set_aside},
            attempts=attempts if attempts or (self.act and self.act.is_report) else None,
            retries=self._retry_counts(),
            laps=[node.key for node in effects.lapping],
            lap=self.after.state.facts[LAPS] if effects.lapping else None,
            outdated=[node.key for node in effects.stale if node.key not in head.outdated],
            interrupted=[node.key for node in effects.stale if self._is_interrupted(node)],
            watched=watch_patch(head, kept | fingerprints_at(paths, self.after.state.facts)),
            left={path: self._last[path] for path in effects.unlike_last if path in digests},
            graph=self._draft.adopting(self.graph),
        )

    def _retry_counts(self) -> dict[str, int]:
        counts = {}
        for node, (change,) in self.effects.retry_counts.items():
            count = self.head.retries.get(node.key, 0)
            if change is Count.GOES_UP:
                counts[node.key] = count + 1
            elif change is Count.CLEARED and count:
                counts[node.key] = 0
        return counts

    def _is_interrupted(self, node: RunNode) -> bool:
        if self.act and self.act.node is node:
            return False
        is_offered = bool(self.before.offered(node))
        is_gate = bool(node.definition.gate)
        return fired(InterruptionTable, is_offered, is_gate, not self.act).then

    def _progress(self) -> Progress:
        edit = self.edit
        effects = self.effects
        paths = {**edit.given, **edit.withdrawn, **effects.set_aside}
        named = (node for path in paths for node in self.graph.nodes_by_named_path[path])
        nodes = dict.fromkeys([*effects.laps, *named])
        return Progress(
            done=tuple(node.key for node in nodes if effects.done(node, self.after)),
            working=tuple(node.key for node in nodes if effects.works(node, self.after)),
        )


def losses(
    head: Head, facts: Facts, stale: Mapping[RunNode, str], paths: Collection[str]
) -> Aftermath:
    """What these stale nodes lose, and the values that are set aside at these paths."""
    if not (stale or paths):
        return Aftermath()
    set_aside = {path: value for path in paths if (value := value_at(facts, path)) is not ABSENT}
    outcomes = head.state.outcomes
    keys = {node.key for node in stale}

    def loses(node: RunNode) -> bool:
        has_work = node.key in outcomes or node.key in head.pieces
        return has_work or not set_aside.keys().isdisjoint(node.evidence)

    return Aftermath(
        stale={node.key: because for node, because in stale.items() if loses(node)},
        cleared=[key for key in outcomes if key in keys],
        set_aside=set_aside,
    )


def lap_count(head: Head) -> int:
    """The laps so far. A Run that started with another Run's facts continues that Run's count."""
    fact = head.state.facts.get(LAPS)
    return max(head.laps, fact if type(fact) is int and fact < 2**50 else 0)


def watch_patch(head: Head, watched: Mapping[str, str]) -> dict[str, str | None]:
    """The merge patch that makes `watched` the Run's memory of the watched values."""
    paths = sorted({**head.watched, **watched})
    return {
        path: watched.get(path) for path in paths if head.watched.get(path) != watched.get(path)
    }


def _null_gaps(head: Head, facts: Facts) -> list[str]:
    """In some stored Runs, null stands where evidence was set aside from an array."""
    return [path for path in head.set_aside if value_at(facts, path) is None]


def _with_count_kept(facts: Facts, old: Facts) -> dict[str, Json]:
    """No host changes the count of laps."""
    kept = {name: value for name, value in facts.items() if name != LAPS or LAPS in old}
    return kept | {LAPS: old[LAPS]} if LAPS in old else kept
