"""Counting the states of one chunk, from the masks of its flow."""

import json
from collections import Counter, defaultdict
from collections.abc import Mapping
from functools import cache
from typing import Any

from agent_graph.batch.counts import Census
from agent_graph.batch.piles import Piles, Tally, add_tallies, short_value_text, value_text
from agent_graph.batch.read import ChunkRows
from agent_graph.evaluator.agent_graphs.dead_ends import dead_ends
from agent_graph.evaluator.agent_graphs.scope import Scope
from agent_graph.evaluator.program import Decision
from agent_graph.evaluator.session.sets import NONE, union
from agent_graph.evaluator.session.trace import Trace
from agent_graph.formats.files.json_text import parse_integer
from agent_graph_rulesets.checks import find
from agent_graph_rulesets.language import Status

Mask = Any  # an int, which the flow knows only as a StateSet


class ChunkCounter:
    """Counts an Agent Graph's rows. `having` has the rows that have each checked fact."""

    def __init__(self, top: Scope, rows: ChunkRows, having: Mapping[str, Mask]) -> None:
        self._top = top
        self._rows = rows
        self._having = having
        self._statuses: Mapping[Status, Mask] = top.frame.result.status
        self._ends: Mapping[Any, Mask] = dead_ends(top)
        self._at_gates: dict[str, Mask] = defaultdict(int)
        self._facts_of = cache(rows.facts)

    def census(self, selected: Mask, by: str | None) -> Census:
        census = Census()
        for key, outcome, states in self._top.outcomes_by_key():
            census.outcomes[key, outcome] = (selected & states).bit_count()
        for edge, states in self._top.taken_by_key():
            census.taken[edge] = (selected & states).bit_count()
        self._count_offers(census, selected)
        census.paths_seen = {path for path, states in self._having.items() if states & selected}
        census.piles = self._piles(selected)
        if by is not None:
            groups = rows_by_value(self._rows, selected, by)
            census.groups = {value: self._piles(rows) for value, rows in groups.items()}
        return census

    def _count_offers(self, census: Census, selected: Mask) -> None:
        waiting = self._statuses.get(Status.WAITING_USER, NONE)
        for scope in self._top.walk():
            for node, fired in scope.frame.result.offers.items():
                key = scope.frame.key(node)
                for rule, states in fired.items():
                    offered = selected & states & scope.running if rule.then.availability else 0
                    census.offered[key] += offered.bit_count()
                    if (at_gate := offered & waiting) and (gate := node.definition.gate):
                        self._at_gates[key] |= at_gate
                        census.gate_reasons[key] = rule.because.format(authority=gate.delegated_by)

    def _piles(self, rows: Mask) -> Piles:
        blocked = rows & self._statuses.get(Status.BLOCKED, NONE)
        moving = rows & ~blocked
        piles = Piles(
            +Counter({s.value: (rows & m).bit_count() for s, m in self._statuses.items()})
        )
        piles.stalled_states = (moving & union(self._ends.values())).bit_count()
        for tallies, within in (piles.stuck, blocked), (piles.stalled, moving):
            for end, states in self._ends.items() if within else ():
                if here := states & within:
                    tallies[end] = self._tally(here, end.fact)
        for key, states in self._at_gates.items():
            if here := states & rows:
                piles.waiting[key] = self._tally(here, None)
        return piles

    def _tally(self, rows: Mask, fact: str | None) -> Tally:
        tally = Tally(rows.bit_count(), self._rows.example(rows))
        if not fact:
            return tally
        having = rows & self._having[fact]
        tally.lacking = tally.states - having.bit_count()
        if having:
            segments = fact.split(".")
            values = (find(self._facts_of(row), segments) for row in self._rows.among(having))
            tally.found.update(map(short_value_text, values))
        return tally


def count_ledger(
    census: Census, rows: ChunkRows, row: int, by: str | None, decision: Decision, trace: Trace
) -> None:
    """Count one state of an execution graph, which has no dead ends."""
    census.outcomes.update((key, str(trace.outcome(key))) for key in trace.outcomes)
    census.taken.update(trace.taken)
    piles = Piles(Counter([decision.status.value]))
    for key in (candidate.key for candidate in decision.candidates):
        census.offered[key] += 1
        if decision.status is Status.WAITING_USER:
            add_tallies(piles.waiting, [(key, Tally(1, rows.example(1 << row)))])
            census.gate_reasons.setdefault(key, trace.firings[trace.offers[key]].because)
    census.piles.add(piles)
    if by is not None:
        census.groups.setdefault(_group_of(rows.kept(row), by), Piles()).add(piles)


def rows_by_value(rows: ChunkRows, selected: Mask, field: str) -> dict[str, Mask]:
    group_of = cache(lambda kept: _group_of(kept, field))
    groups: dict[str, Mask] = defaultdict(int)
    for row in rows.among(selected):
        groups[group_of(rows.kept(row))] |= 1 << row
    return groups


def _group_of(kept: bytes, field: str) -> str:
    return value_text(json.loads(kept, parse_int=parse_integer).get(field))
