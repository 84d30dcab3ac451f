"""Firings as rows, in the author's terms."""

from collections.abc import Callable, Collection
from dataclasses import replace
from itertools import groupby

from agent_graph.evaluator.program.outline import Outline
from agent_graph.evaluator.session.trace import Firing, Trace
from agent_graph.formats.files.json_text import described
from agent_graph.records.checks import FactCheck
from agent_graph.records.explanation import FactInput
from agent_graph.records.story import Row
from agent_graph_rulesets.checks import ABSENT
from agent_graph_rulesets.edges import Passage
from agent_graph_rulesets.joins import Arrival
from agent_graph_rulesets.offers import Offer
from agent_graph_rulesets.repeats import Repeated
from agent_graph_rulesets.settling import NOT_DONE_YET, PROVEN_BY_FACTS, Settled
from agent_graph_rulesets.verdicts import Verdict
from agent_graph_rulesets.words import Outcome

_MOST_ROWS = 16


def rows_of(
    trace: Trace,
    outline: Outline,
    steps: list[int],
    notable: Collection[str | None],
    name: Callable[[str], str],
    cite: Callable[[Firing, bool], str],
) -> list[Row]:
    """`cite` gives what follows a row's first note, knowing whether the row is routine."""
    rows: list[Row] = []
    latest: dict[str, int] = {}
    for firing in (trace.firings[step] for step in steps):
        key, conclusion = firing.node, firing.rule.then
        if key is None or conclusion is Arrival.REACHED:
            continue
        if isinstance(conclusion, Offer | Passage | Verdict):
            if key in latest and (remark := _remark(firing, rows[latest[key]])):
                row = rows[latest[key]]
                rows[latest[key]] = replace(row, notes=(*row.notes, remark), routine=False)
        elif conclusion is not Arrival.WAITING or len(outline.incoming[key]) > 1:
            routine = str(conclusion) == Outcome.COMPLETED and key not in notable
            first, *rest = _notes(firing)
            latest[key] = len(rows)
            notes = (first + cite(firing, routine), *rest)
            rows.append(Row(name(key), str(conclusion), notes, routine))
    return rows


def _remark(firing: Firing, row: Row) -> str | None:
    """What an offer or a shut edge adds to its node's row, unless that goes without saying."""
    conclusion = firing.rule.then
    if isinstance(conclusion, Offer):
        return firing.because if conclusion.resolution else None
    is_undecided = row.word in (Outcome.PENDING, Outcome.WAITING_USER)
    return firing.because if conclusion == Passage(None) and not is_undecided else None


def _notes(firing: Firing) -> list[str]:
    if not isinstance(firing.rule.then, Settled | Repeated):
        return [firing.because]
    facts = [each for each in firing.inputs if isinstance(each, FactInput)]
    if firing.rule is PROVEN_BY_FACTS:
        return [", ".join(map(_fact_sentence, facts))]
    failing = [_fact_sentence(fact) for fact in facts if not fact.holds]
    return failing if failing and firing.rule is NOT_DONE_YET else [firing.because, *failing]


def _fact_sentence(fact: FactInput) -> str:
    check = FactCheck(fact.fact, fact.operator, fact.expected)
    if fact.holds:
        return f"{fact.fact} {check.wording}"
    found = "absent" if fact.found is ABSENT else described(fact.found)
    return f"{fact.fact} is {found}, and must {check.demand}"


def folded(rows: list[Row]) -> list[Row]:
    shown: list[Row] = []
    for routine, group in groupby(rows, lambda row: row.routine):
        *run, last = group
        if routine and len(run) > 2:
            span = f"from {run[0].name} to {run[-1].name}"
            run = [Row(f"({len(run):,} nodes)", last.word, (span,), routine=True)]
        shown += [*run, last]
    if len(shown) <= _MOST_ROWS:
        return shown
    hidden = len(shown) - _MOST_ROWS + 1
    return [*shown[:3], Row(f"({hidden:,} more)", "", ("",), routine=True), *shown[3 + hidden :]]
