"""The page of a batch: where its states wait, and an example of each pile."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from agent_graph.core.keys import short_name
from agent_graph.core.text import counted, percent
from agent_graph.evaluator.program import Program
from agent_graph.explanation.drawing.picture import batch_marks
from agent_graph.explanation.explainer import Explainer
from agent_graph.explanation.narrator import Advice
from agent_graph.explanation.page.html import page_html
from agent_graph.explanation.page.scenes import Panel, Scene, SceneMaker, markup, node_link
from agent_graph.records.batch import BatchSummary, NodeCounts, Pile
from agent_graph_rulesets.language import UNDECIDED

_MOST_EXAMPLES = 200
_MOST_PANELS = 2_500
_UNFOLDED_ROWS = 10
_HEADINGS = {
    "stuck": "Stuck: nothing can move",
    "waiting": "Waiting for a user",
    "stalled": "Stalled, while another branch moves",
}
_EXPLAIN_IT = "To get {}, give this state and the node's key to explain --node."
_UNSEARCHED = Advice.not_sought(_EXPLAIN_IT.format("a remedy"))

_CountedCell = tuple[str, int]
"""A row of a table: the HTML of its first cell, and a number of states."""


class BatchPage:
    def __init__(self, program: Program, source: object) -> None:
        self._maker = SceneMaker(program)
        self._source = Path(os.path.abspath(source)) if isinstance(source, str | Path) else None
        self._addresses: dict[int, str] = {}  # each example's scene, by the id of its pile

    def of(self, summary: BatchSummary) -> str:
        piles = [(name, pile) for name, rows, _, _ in summary.piles() for pile in rows]
        piles.sort(key=lambda each: -each[1].count)
        examples = [self._example(at, *each) for at, each in enumerate(piles[:_MOST_EXAMPLES], 1)]
        pieces = [*self._piles(summary), *self._remarks(summary)]
        if not piles:
            pieces.insert(0, "<p>No state is stuck, is stalled or waits for a user.</p>")
        largest = piles[0][1].node if piles else next(iter(summary.by_node), None)
        panels: dict[str | None, Panel] = {None: Panel(markup(summary.headline), largest, pieces)}
        for key in self._maker.outline.nodes:
            panels[key] = self._node_panel(summary, key, (summary.nodes or {})[key])
        about = f"all the states of {self._source.name}" if self._source else "all the states"
        marks = batch_marks(self._maker.program.outline, summary)
        overview = Scene(about, marks, panels, title="All the states")
        notice = self._sentence(*piles[0]) if piles else ""
        return page_html(self._maker.program, [overview, *examples], overview, notice)

    def _sentence(self, name: str, pile: Pile) -> str:
        states = f"{counted(pile.count, 'state')} {name} at {self._link(pile.node)}"
        return markup(f"The largest pile is {states}: {pile.because}.")

    def _example(self, number: int, name: str, pile: Pile) -> Scene:
        scene = self._maker.of_state(
            Explainer(self._maker.program, pile.example),
            None if name == "stuck" else pile.node,
            with_nodes=number * len(self._maker.outline.nodes) <= _MOST_PANELS,
            unsearched=_UNSEARCHED,
        )
        self._addresses[id(pile)] = address = f"example={number}"
        example = self._example_name(pile)
        return scene._replace(
            about=f"{example} is {scene.about}",
            address=address,
            title=f"{name.title()} at {self._name(pile.node)}: {example}",
            gap="The page has no room for this node's reasons here. " + _EXPLAIN_IT.format("them"),
        )

    def _example_name(self, pile: Pile) -> str:
        """The file is named from the input's folder, since the page may be read elsewhere."""
        if self._source is None:
            return pile.example_name
        file = os.path.relpath(pile.file or self._source, self._source.parent)
        return replace(pile, file=file).example_name

    def _piles(self, summary: BatchSummary, at: str | None = None) -> Iterator[str]:
        """The table with the largest pile comes first."""
        for name, piles, base, kind in sorted(summary.piles(), key=lambda t: -t[1][0].count):
            rows = [(self._pile_cell(p), p.count) for p in piles if at in (None, p.node)]
            yield from _table(_HEADINGS[name], "where, and why", rows, base, f"{base:,} {kind}")

    def _pile_cell(self, pile: Pile) -> str:
        example = markup(self._example_name(pile))
        if address := self._addresses.get(id(pile)):
            example = f'<a class="scene" href="#{address}">{example}</a>'
        place = markup(f"{self._link(pile.node)}: {pile.because}")
        return f'{place}<p class="source">for example {example}</p>'

    def _remarks(self, summary: BatchSummary) -> Iterator[str]:
        if summary.facts_never_seen and summary.states:
            paths = markup(", ".join(summary.facts_never_seen))
            yield f"<h2>Facts that no state has</h2><p>{paths}</p>"
        steps = [(markup(self._link(key)), n) for key, n in summary.by_node.items()]
        yield from _table("Next step", "node", steps, summary.states, f"all {summary.states:,}")
        errors = [(markup(summary.first_errors[code]), n) for code, n in summary.by_error.items()]
        bad = summary.errors, f"{summary.errors:,} bad"
        yield from _table("Bad lines", "the first of each kind", errors, *bad, unit="lines")

    def _node_panel(self, summary: BatchSummary, key: str, counts: NodeCounts) -> Panel:
        share = f"{counts.reached:,} of {counted(summary.states, 'state')}"
        node = self._maker.outline.nodes[key]
        pieces = [f"<p>It asks: {markup(node.prompt)}</p>"] if node.prompt else []
        pieces += self._piles(summary, key)
        reached = counts.reached, f"{counts.reached:,} that reach it"
        pieces += _table("Its outcome", "outcome", list(counts.outcomes.items()), *reached)
        if counts.offered:
            undecided = " or ".join(word for word in UNDECIDED if word in counts.outcomes)
            among = f" Those are among the states in which it is {undecided}." if undecided else ""
            pieces.append(f"<p>It is offered in {counted(counts.offered, 'state')}.{among}</p>")
        return Panel(markup(f"{self._link(key)} is reached in {share}"), key, pieces)

    def _name(self, key: str) -> str:
        return short_name(key, self._maker.program.graph)

    def _link(self, key: str) -> str:
        return node_link(key, self._name(key))


def _table(
    heading: str,
    first: str,
    rows: Sequence[_CountedCell],
    base: int,
    base_words: str,
    unit: str = "states",
) -> Iterator[str]:
    def part(rows: Iterable[_CountedCell]) -> Iterator[str]:
        yield f'<table><tr><th>{first}<th class="number">{unit}<th class="number">of {base_words}'
        for cell, count in rows:
            share = markup(percent(count, base))
            yield f'<tr><td>{cell}<td class="number">{count:,}<td class="number">{share}'
        yield "</table>"

    if rows:
        yield from (f"<h2>{heading}</h2>", *part(rows[:_UNFOLDED_ROWS]))
    if rest := rows[_UNFOLDED_ROWS:]:
        yield f"<details><summary>and {len(rest):,} more</summary>"
        yield from (*part(rest), "</details>")
