"""Counts of where states are: for each chunk, added up over a batch, and as its summary."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple, TypeVar

from agent_graph.batch.job import Job
from agent_graph.batch.lines import Warnings, line_state, parse_line
from agent_graph.evaluator.agent_graphs.dead_ends import dead_ends
from agent_graph.evaluator.agent_graphs.scope import Scope
from agent_graph.evaluator.outline import Outline
from agent_graph.evaluator.program import Decision
from agent_graph.evaluator.session.sets import NONE, StateSet, union
from agent_graph.evaluator.session.trace import EdgeKey, Trace
from agent_graph.records.batch import BatchSummary, EdgeCount, NodeCounts, Pile, Stuck
from agent_graph.records.explanation import DeadEnd
from agent_graph_rulesets.language import Outcome, Status

Where = TypeVar("Where")


class Example(NamedTuple):
    """One line of the input, kept as an example of a pile."""

    line: int
    file: str | None
    text: bytes


class Group(NamedTuple):
    """The states that wait at one place. `lacking` counts those without the fact checked there."""

    states: int
    first: Example
    lacking: int = 0


@dataclass
class Census:
    """Where a batch's states are. `gate_reasons` say why each Gate in `waiting` needs a user."""

    outcomes: Counter[tuple[str, str]] = field(default_factory=Counter)
    offered: Counter[str] = field(default_factory=Counter)
    taken: Counter[EdgeKey] = field(default_factory=Counter)
    stuck: dict[DeadEnd, Group] = field(default_factory=dict)
    stalled: dict[DeadEnd, Group] = field(default_factory=dict)
    waiting: dict[str, Group] = field(default_factory=dict)
    gate_reasons: dict[str, str] = field(default_factory=dict)
    stalled_states: int = 0
    paths_seen: set[str] = field(default_factory=set)

    @classmethod
    def of_sets(
        cls,
        top: Scope,
        selected: StateSet,
        count: Callable[[StateSet], int],
        example: Callable[[StateSet], Example],
        having: Mapping[str, StateSet],
    ) -> "Census":
        """Count the `selected` states of one flow.

        `example` gives the first state of a set. `having` gives the states that have each fact.
        """
        census, status = cls(), top.frame.result.status
        waiting = selected & status.get(Status.WAITING_USER, NONE)
        for key, outcome, states in top.outcomes_by_key():
            census.outcomes[key, outcome] = count(states & selected)
        for edge, states in top.taken_by_key():
            census.taken[edge] = count(states & selected)
        for scope in top.walk():
            for node, fired in scope.frame.result.offers.items():
                key = scope.frame.key(node)
                for rule, states in fired.items():
                    offered = states & scope.running & selected if rule.then.availability else NONE
                    census.offered[key] += count(offered)
                    if (at_gate := offered & waiting) and (gate := node.definition.gate):
                        _add(census.waiting, key, Group(count(at_gate), example(at_gate)))
                        census.gate_reasons[key] = rule.because.format(authority=gate.delegated_by)
        blocked = status.get(Status.BLOCKED, NONE)
        ends = dead_ends(top)
        census.stalled_states = count(union(ends.values()) & ~blocked & selected)
        for end, states in ends.items():
            for groups, within in ((census.stuck, blocked), (census.stalled, ~blocked)):
                if here := states & within & selected:
                    lacking = count(here & ~having[end.fact]) if end.fact else 0
                    groups[end] = Group(count(here), example(here), lacking)
        census.paths_seen = {path for path, states in having.items() if states & selected}
        return census

    def add_trace(self, decision: Decision, trace: Trace, example: Example) -> None:
        """Count one state of an execution graph, which has no dead ends."""
        self.outcomes.update((key, str(trace.outcome(key))) for key in trace.outcomes)
        self.taken.update(trace.taken)
        for key in (candidate.key for candidate in decision.candidates):
            self.offered[key] += 1
            if decision.status is Status.WAITING_USER:
                _add(self.waiting, key, Group(1, example))
                self.gate_reasons.setdefault(key, trace.firings[trace.offers[key]].because)

    def add(self, later: "Census") -> None:
        for name in ("outcomes", "offered", "taken", "paths_seen"):
            getattr(self, name).update(getattr(later, name))
        for name in ("stuck", "stalled", "waiting"):
            for place, group in getattr(later, name).items():
                _add(getattr(self, name), place, group)
        self.stalled_states += later.stalled_states
        self.gate_reasons = later.gate_reasons | self.gate_reasons


def _add(groups: dict[Where, Group], place: Where, group: Group) -> None:
    groups[place] = merged([groups[place], group]) if place in groups else group


def merged(groups: list[Group]) -> Group:
    first = min((group.first for group in groups), key=lambda example: example.line)
    return Group(sum(g.states for g in groups), first, sum(g.lacking for g in groups))


@dataclass
class ChunkResult:
    """The answers and counts of one chunk or, with no output, the counts of all chunks so far."""

    output: bytes = b""
    lines: int = 0
    by_status: Counter[str] = field(default_factory=Counter)
    by_node: Counter[str] = field(default_factory=Counter)
    by_diagnostic: Counter[str] = field(default_factory=Counter)
    by_error: Counter[str] = field(default_factory=Counter)
    first_errors: dict[str, str] = field(default_factory=dict)
    census: Census = field(default_factory=Census)
    outcome_keys: dict[str, object] = field(default_factory=dict)  # those that may name no node
    column_kinds: set[tuple[int, str]] = field(default_factory=set)  # what Parquet has to hold
    warnings: Warnings = field(default_factory=dict)

    def add(self, later: "ChunkResult") -> None:
        self.lines += later.lines
        self.by_status += later.by_status
        self.by_node += later.by_node
        self.by_diagnostic += later.by_diagnostic
        self.by_error += later.by_error
        self.first_errors = later.first_errors | self.first_errors
        self.census.add(later.census)


AnyPile = TypeVar("AnyPile", bound=Pile)


def summarise(job: Job, totals: ChunkResult) -> BatchSummary:
    summary = BatchSummary(
        states=totals.by_status.total(),
        errors=totals.by_error.total(),
        by_status=_largest_first(totals.by_status),
        by_node=_largest_first(totals.by_node),
        by_diagnostic=_largest_first(totals.by_diagnostic),
        by_error=_largest_first(totals.by_error),
        first_errors=totals.first_errors,
    )
    if not job.counts:
        return summary
    census, edges = totals.census, job.program.outline.edges
    return replace(
        summary,
        nodes=_node_counts(job.program.outline, census),
        edges=tuple(EdgeCount(edge.source, edge.target, census.taken[edge.key]) for edge in edges),
        stuck=_dead_end_rows(job, census.stuck),
        waiting=_waiting_rows(job, census),
        stalled=_dead_end_rows(job, census.stalled),
        stalled_states=census.stalled_states,
        facts_never_seen=tuple(sorted(job.checked_paths - census.paths_seen)),
    )


def _largest_first(counts: Mapping[str, int]) -> dict[str, int]:
    return dict(sorted(counts.items(), key=lambda item: (-item[1], item[0])))


def _node_counts(outline: Outline, census: Census) -> dict[str, NodeCounts]:
    outcomes: dict[str, dict[str, int]] = {key: {} for key in outline.nodes}
    for (key, word), count in (+census.outcomes).items():
        outcomes[key][str(word)] = count
    return {
        key: NodeCounts(sum(counts.values()), census.offered[key], _largest_first(counts))
        for key, counts in outcomes.items()
    }


def _dead_end_rows(job: Job, groups: Mapping[DeadEnd, Group]) -> tuple[Stuck, ...]:
    """One row for each node, outcome and fact. Several checks of one fact share a row."""
    alike: dict[tuple[str, Outcome | None, str | None], list[DeadEnd]] = {}
    for end in sorted(groups, key=lambda end: groups[end].first.line):
        alike.setdefault((end.node, end.outcome, end.fact), []).append(end)
    rows = []
    for (node, outcome, fact), ends in alike.items():
        group = merged([groups[end] for end in ends])
        because = _because(ends[-1], group.lacking == group.states)
        rows.append(Stuck(**vars(_pile(job, node, group, because)), outcome=outcome, fact=fact))
    return _commonest_first(job.program.outline, rows)


def _waiting_rows(job: Job, census: Census) -> tuple[Pile, ...]:
    reasons = census.gate_reasons
    rows = [_pile(job, key, group, reasons[key]) for key, group in census.waiting.items()]
    return _commonest_first(job.program.outline, rows)


def _pile(job: Job, node: str, group: Group, because: str) -> Pile:
    line, file, text = group.first
    value = job.options.plain(parse_line(text))
    state = line_state(value, job.program)
    return Pile(node, group.states, line, file, value.get("id"), because, state)


def _commonest_first(outline: Outline, rows: list[AnyPile]) -> tuple[AnyPile, ...]:
    written = {key: at for at, key in enumerate(outline.nodes)}
    return tuple(sorted(rows, key=lambda row: (-row.count, row.line, written[row.node])))


def _because(end: DeadEnd, is_absent: bool) -> str:
    if end.outcome is None:
        return "only some of its edges are open"
    if end.check is None:
        what = "it failed" if end.outcome is Outcome.FAILED else f"it is {end.outcome}"
        return f"{what}, and nothing follows"
    fault = f"{end.check.path} {'is absent' if is_absent else f'must {end.check.demand}'}"
    return f"claimed done, but {fault}" if end.outcome is Outcome.UNVERIFIED else fault
