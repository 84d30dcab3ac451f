"""One change of one Run: what the rules make of it, whether they refuse it, and its event."""

from collections.abc import Collection, Iterator, Mapping
from functools import partial

from agent_graph.core.serialisation import Json
from agent_graph.core.text import listed
from agent_graph.evaluator.agent_graphs.reader import SingleState
from agent_graph.evaluator.session.sets import EVERY
from agent_graph.records.state import LAPS, State, state_of_parts
from agent_graph.runs.commands import Facts
from agent_graph.runs.deciding.draft import Draft, OneState, Progress
from agent_graph.runs.deltas import (
    fingerprint,
    fingerprints_at,
    has_value,
    is_same,
    value_at,
    without,
)
from agent_graph.runs.events import Aftermath, Occurrence
from agent_graph.runs.graph import RunGraph
from agent_graph.runs.head import Head
from agent_graph.runs.nodes import RunNode
from agent_graph.runs.rules.effects import Act, Edit, Effects
from agent_graph.runs.rules.heads import ByPath
from agent_graph.runs.rules.tables import fired
from agent_graph_rulesets.answers import InterruptionTable
from agent_graph_rulesets.checks import ABSENT, find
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
        self.head = head = draft.head
        self.before = draft.under(graph)
        self._gaps = _null_gaps(head, head.state.facts)
        old = self.patched = without(head.state.facts, self._gaps)
        if facts is not None:
            still_null = self._gaps and [p for p in _null_gaps(head, facts) if p in self._gaps]
            self.patched = _with_count_kept(without(facts, still_null), old)
        unremembered = graph.nodes_by_watched_path.keys() - head.watched.keys()
        self._last = fingerprints_at(unremembered, old) | head.watched
        self.edit = self._edit(old, patch or {})
        self.effects = Effects(self.before, self.edit, act)
        self.after = OneState(graph, head.entry, self._state_after())

    def log(self, what: Occurrence, *, is_own: bool = True) -> None:
        # With a bound method the draft would refer to itself, and wait for the garbage collector.
        progress = partial(_progress, self.effects, self.after)
        self._draft.log(what, self._aftermath(), self.after.state, progress, is_own=is_own)

    def _lap_reason(self, node: RunNode) -> str:
        (rule,) = self.effects.laps[node]
        paths = (path for path in node.watched_paths if path in self.effects.unlike_last)
        askers = (each.name for each in (self.act.askers if self.act else ()))
        return rule.because.format(node=node.name, paths=listed(paths), askers=listed(askers))

    def _edit(self, old: Facts, patch: Facts) -> Edit:
        new = self.patched
        given, withdrawn, unlike_last = {}, {}, {}
        for path, value in self._altered(old, new):
            if value is ABSENT:
                withdrawn[path] = EVERY
                continue
            given[path] = EVERY
            is_watched = path in self.graph.nodes_by_watched_path
            if is_watched and path in self._last and fingerprint(value) != self._last[path]:
                unlike_last[path] = EVERY
        repeated = partial(_mentioned, self.act.node.own_paths if self.act else (), patch, new)
        return Edit(
            SingleState(state_of_parts(new, {}, ())), given, withdrawn, unlike_last, repeated
        )

    def _altered(self, old: Facts, new: Facts) -> Iterator[tuple[str, Json]]:
        """The named paths whose values differ, each with its new value."""
        for fact, paths in self.graph.named_paths_by_fact.items() if new is not old else ():
            if old.get(fact, ABSENT) is not new.get(fact, ABSENT):
                for path, keys in paths.items():
                    if not is_same(find(old, keys), value := find(new, keys)):
                        yield path, value

    def _state_after(self) -> State:
        state = self.head.state
        outcomes = dict(state.outcomes)
        for node in self.effects.stale:
            outcomes.pop(node.key, None)
        if self.act and self.act.outcome:
            outcomes[self.act.node.key] = self.act.outcome
        facts = without(self.patched, self.effects.set_aside)
        if laps := len(self.effects.lapping):
            facts = {**facts, LAPS: lap_count(self.head) + laps}
        return state_of_parts(facts, outcomes, state.authorities)

    def _aftermath(self) -> Aftermath:
        """A part that has nothing to tell is not worked out."""
        effects = self.effects
        head = self.head
        attempts = {node.key: head.attempts.get(node.key, 0) + 1 for node in effects.attempts()}
        aftermath = Aftermath(
            attempts=attempts if attempts or (self.act and self.act.is_report) else None,
            retries=self._retry_counts(),
            watched=self._watch_patch(),
            graph=self._draft.adopting(self.graph),
        )
        if effects.lapping or effects.set_aside or effects.unlike_last or self._gaps:
            return self._with_losses(aftermath)
        return aftermath

    def _with_losses(self, aftermath: Aftermath) -> Aftermath:
        """With the laps that start, and the outcomes and values that are left behind."""
        effects = self.effects
        head = self.head
        reasons: dict[RunNode, str] = {}
        for node in effects.lapping:
            reasons |= dict.fromkeys(effects.made_stale_by([node]), self._lap_reason(node))
        digests = self.graph.nodes_by_digest_path
        lost = losses(head, self.patched, reasons, effects.set_aside)
        gaps = {p: head.set_aside[p] for p in self._gaps if not has_value(self.patched, p)}
        return aftermath._replace(
            stale=lost.stale,
            cleared=lost.cleared,
            set_aside={**gaps, **lost.set_aside},
            laps=[node.key for node in effects.lapping],
            lap=self.after.state.facts[LAPS] if effects.lapping else None,
            outdated=[node.key for node in effects.stale if node.key not in head.outdated],
            interrupted=[node.key for node in effects.stale if self._is_interrupted(node)],
            left={path: self._last[path] for path in effects.unlike_last if path in digests},
        )

    def _watch_patch(self) -> dict[str, str | None]:
        paths = self.graph.nodes_by_watched_path
        if not (paths or self.head.watched):
            return {}
        forgotten = self.effects.forgotten
        kept = {p: self._last[p] for p in paths if p in self._last and p not in forgotten}
        return watch_patch(self.head, kept | fingerprints_at(paths, self.after.state.facts))

    def _retry_counts(self) -> dict[str, int]:
        counts = {}
        for node, (change,) in self.effects.retry_counts().items():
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


def _progress(effects: Effects, after: OneState) -> Progress:
    paths = {**effects.edit.given, **effects.edit.withdrawn, **effects.set_aside}
    named = (node for path in paths for node in effects.graph.nodes_by_named_path[path])
    nodes = dict.fromkeys([*effects.laps, *named])
    return Progress(
        done=tuple(node.key for node in nodes if effects.done(node, after)),
        working=tuple(node.key for node in nodes if effects.works(node, after)),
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
    if watched == head.watched:
        return {}
    paths = sorted({**head.watched, **watched})
    return {
        path: watched.get(path) for path in paths if head.watched.get(path) != watched.get(path)
    }


def _mentioned(paths: Collection[str], patch: Facts, patched: Facts) -> ByPath:
    return {path: EVERY for path in paths if has_value(patch, path) and has_value(patched, path)}


def _null_gaps(head: Head, facts: Facts) -> list[str]:
    """In some stored Runs, null stands where evidence was set aside from an array."""
    return [path for path in head.set_aside if value_at(facts, path) is None]


def _with_count_kept(facts: Facts, old: Facts) -> dict[str, Json]:
    """No host changes the count of laps."""
    if LAPS in old:
        return {**facts, LAPS: old[LAPS]}
    kept = dict(facts)
    kept.pop(LAPS, None)
    return kept
