"""Firings as rows, in the author's terms."""

from collections.abc import Callable
from dataclasses import replace
from itertools import groupby

from agent_graph.core.text import one_line
from agent_graph.evaluator.outline import Outline
from agent_graph.evaluator.session.trace import EdgeKey, Firing, Trace
from agent_graph.formats.files.json_text import described
from agent_graph.records.definitions import FactCheck
from agent_graph.records.explanation import DeadEnd, FactInput, Row
from agent_graph_rulesets.checks import ABSENT
from agent_graph_rulesets.edges import Passage, Repeated
from agent_graph_rulesets.joins import Arrival
from agent_graph_rulesets.language import UNDECIDED, Outcome
from agent_graph_rulesets.offers import Offer
from agent_graph_rulesets.settling import NOT_DONE_YET, PROVEN_BY_FACTS, Settled
from agent_graph_rulesets.verdicts import Verdict

_MOST_ROWS = 16

Link = Callable[[str, str], str]
"""How a node is written in a sentence, given its state key and its name there."""


class RowWriter:
    """Turns firings into rows. `cite` gives the source that follows a row's first note."""

    def __init__(
        self,
        trace: Trace,
        outline: Outline,
        name: Callable[[str], str],
        link: Link,
        cite: Callable[[Firing, bool], str],
    ) -> None:
        self._trace, self._outline = trace, outline
        self._name, self._link, self._cite = name, link, cite

    def rows(self, steps: list[int], subject: str | None, obstacles: list[str]) -> list[Row]:
        """The rows of the `obstacles`, in their order, and then the others in firing order."""
        rows: list[Row] = []
        latest: dict[str, int] = {}
        notable = {subject, *obstacles}
        for firing in self._with_final_outcomes(steps):
            key, conclusion = firing.node, firing.rule.then
            if key is None or conclusion is Arrival.REACHED:
                continue
            if isinstance(conclusion, Offer | Passage | Verdict):
                if key in latest:
                    row = rows[latest[key]]
                    if remarks := self._remarks(key, firing, row, is_subject=key == subject):
                        rows[latest[key]] = replace(row, notes=row.notes + remarks, routine=False)
            elif isinstance(conclusion, Repeated) and key in latest:
                rows[latest[key]] = self._repeated(key, firing, rows[latest[key]])
            elif conclusion is not Arrival.WAITING or len(self._ordinary_edges(key)) > 1:
                routine = str(conclusion) == Outcome.COMPLETED and key not in notable
                notes, latest[key] = self._notes(key, firing, routine), len(rows)
                rows.append(Row(self._name(key), str(conclusion), notes, routine))
        first = {latest[key]: None for key in obstacles if key in latest}
        others = (row for at, row in enumerate(rows) if at not in first)
        return [*(replace(rows[at], blocks=True) for at in first), *others]

    def _with_final_outcomes(self, steps: list[int]) -> list[Firing]:
        """These firings, and those of repeats that re-armed one of their nodes afterwards."""
        firings, outcomes = self._trace.firings, self._trace.outcomes
        finals = (outcomes[key] for step in steps if (key := firings[step].node) in outcomes)
        repeats = (at for at in finals if isinstance(firings[at].rule.then, Repeated))
        return [firings[at] for at in sorted({*steps, *repeats})]

    def _repeated(self, key: str, firing: Firing, row: Row) -> Row:
        notes = self._notes(key, firing, routine=False)
        if firing.rule.then.outcome in (None, row.word):
            return replace(row, notes=row.notes + notes, routine=False)
        before = f"before that it was {row.word}: {row.notes[0]}"
        return Row(row.name, str(firing.rule.then), (*notes, before, *row.notes[1:]))

    def _remarks(self, key: str, firing: Firing, row: Row, *, is_subject: bool) -> tuple[str, ...]:
        """What an offer or a shut edge adds to its node's row, unless that goes without saying."""
        conclusion, prompt = firing.rule.then, self._outline.nodes[key].prompt
        if isinstance(conclusion, Offer) and conclusion.resolution:
            asks = [f"it asks: {one_line(prompt)}"] if prompt and not is_subject else []
            return (firing.because, *asks)
        is_shut = conclusion == Passage(None) and row.word not in UNDECIDED
        return (self._because(key, firing),) if is_shut else ()

    def _notes(self, key: str, firing: Firing, routine: bool) -> tuple[str, ...]:
        facts = [each for each in firing.inputs if isinstance(each, FactInput)]
        failing = [_fact_sentence(fact) for fact in facts if not fact.holds]
        if firing.rule.then is Arrival.WAITING:
            notes = [self._progress(key)]
            if DeadEnd(key, None) in self._trace.dead_ends:
                notes.append("it needs them all; with join: any, one would be enough")
        elif not isinstance(firing.rule.then, Settled | Repeated):
            notes = [firing.because]
        elif firing.rule is PROVEN_BY_FACTS:
            notes = [", ".join(map(_fact_sentence, facts))]
        elif failing and firing.rule is NOT_DONE_YET:
            notes = failing
        else:
            notes = [self._because(key, firing), *failing]
        return (notes[0] + self._cite(firing, routine), *notes[1:])

    def _ordinary_edges(self, key: str) -> list[EdgeKey]:
        return [edge.key for edge in self._outline.incoming[key] if not edge.repeats]

    def _progress(self, key: str) -> str:
        edges = self._ordinary_edges(key)
        count = sum(map(self._trace.is_open, edges))
        return f"{count:,} of {len(edges):,} edges {'is' if count == 1 else 'are'} open"

    def _because(self, key: str, firing: Firing) -> str:
        prefix = key.removesuffix(self._outline.nodes[key].id)
        ends = {end: str(firing.fields[end]) for end in firing.fields.keys() & {"source", "target"}}
        linked = {end: self._link(prefix + name, name) for end, name in ends.items()}
        return firing._replace(fields={**firing.fields, **linked}).because


def _fact_sentence(fact: FactInput) -> str:
    check = FactCheck(fact.fact, fact.operator, fact.expected)
    if fact.holds:
        return f"{fact.fact} {check.wording}"
    found = "absent" if fact.found is ABSENT else described(fact.found)
    return f"{fact.fact} is {found}, and must {check.demand}"


def folded(rows: list[Row]) -> list[Row]:
    """The rows, with long runs of routine ones folded. No row that blocks is folded."""
    shown: list[Row] = []
    for routine, group in groupby((row for row in rows if not row.blocks), lambda row: row.routine):
        *run, last = group
        if routine and len(run) > 2:
            span = f"from {run[0].name} to {run[-1].name}"
            run = [Row(f"({len(run):,} nodes)", last.word, (span,), True, folded=tuple(run))]
        shown += [*run, last]
    if len(shown) > _MOST_ROWS:
        middle = slice(3, len(shown) - _MOST_ROWS + 4)
        hidden = tuple(each for row in shown[middle] for each in row.folded or [row])
        span = f"from {hidden[0].name} to {hidden[-1].name}"
        shown[middle] = [Row(f"({len(hidden):,} more)", "", (span,), True, folded=hidden)]
    return [*(row for row in rows if row.blocks), *shown]
