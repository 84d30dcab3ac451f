"""The page of a batch: where its states wait, and an example of each pile."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from agent_graph.core.keys import short_name
from agent_graph.core.serialisation import Json
from agent_graph.core.text import counted, percent
from agent_graph.evaluator.program import Program
from agent_graph.explanation.drawing.picture import batch_marks
from agent_graph.explanation.explainer import Explainer
from agent_graph.explanation.narrator import Advice
from agent_graph.explanation.page.html import page_html
from agent_graph.explanation.page.scenes import Panel, Scene, SceneMaker, markup, node_link
from agent_graph.formats.files.json_text import compact_json
from agent_graph.records.batch import BatchSummary, GroupSummary, NodeCounts, Pile, Stuck
from agent_graph_rulesets.language import UNDECIDED, Outcome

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
    def __init__(self, program: Program, source: object, where: Mapping[str, Json] | None) -> None:
        self._where = where
        self._maker = SceneMaker(program)
        self._source = Path(os.path.abspath(source)) if isinstance(source, str | Path) else None
        self._addresses: dict[int, str] = {}  # each example's scene, by the id of its pile

    def of(self, summary: BatchSummary) -> str:
        piles = [(name, pile) for name, rows, _, _ in summary.piles() for pile in rows]
        piles.sort(key=lambda each: -each[1].count)
        examples = [self._example(at, *each) for at, each in enumerate(piles[:_MOST_EXAMPLES], 1)]
        causes = _shared_causes(summary)
        ends = sum(count for _, count in causes)
        pieces = list(self._piles(summary))
        pieces += _table("Commonest causes", "why", causes, ends, f"{ends:,}", "dead ends")
        pieces += [*self._groups(summary), *self._remarks(summary)]
        if not piles:
            pieces.insert(0, "<p>No state is stuck, is stalled or waits for a user.</p>")
        held = Counter[str]()
        for _, pile in piles:
            held[pile.node] += pile.count
        largest = max(held, key=held.__getitem__, default=next(iter(summary.by_node), None))
        panels: dict[str | None, Panel] = {None: Panel(markup(summary.headline), largest, pieces)}
        for key in self._maker.outline.nodes:
            panels[key] = self._node_panel(summary, key, (summary.nodes or {})[key])
        marks = batch_marks(self._maker.program.outline, summary)
        overview = Scene(self._about, marks, panels, title=self._which_states.capitalize())
        there = [(name, pile) for name, pile in piles if pile.node == largest]
        notice = self._sentence(there) if there else ""
        if causes:
            notice += f"<br>The commonest cause of a dead end: {causes[0][0]}."
        return page_html(self._maker.program, [overview, *examples], overview, notice)

    @property
    def _which_states(self) -> str:
        return "all the states" if self._where is None else "the selected states"

    @property
    def _about(self) -> str:
        source = f" of {self._source.name}" if self._source else ""
        if self._where is None:
            return f"all the states{source}"
        return f"the states{source} that meet {compact_json(self._where)}"

    def _sentence(self, piles: list[tuple[str, Pile]]) -> str:
        """About the node that holds the most states. Its largest pile comes first."""
        states = counted(sum(pile.count for _, pile in piles), "state")
        kinds = " or ".join(dict.fromkeys(name for name, _ in piles))
        largest = piles[0][1]
        why = f"For {largest.count:,} of them, {largest.reason}" if piles[1:] else largest.reason
        joint = "." if piles[1:] else ":"
        return markup(
            f"Look first at {self._link(largest.node)}, with {states} {kinds}{joint} {why}."
        )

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
            preface=[f'<p><a class="scene" href="#">Back to {self._which_states}</a></p>'],
            is_example=True,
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
        """A row for each node. The table with the largest row comes first."""
        tables = [
            (name, _by_node(piles), base, kind) for name, piles, base, kind in summary.piles()
        ]
        for name, nodes, base, kind in sorted(tables, key=lambda table: -table[1][0][0]):
            rows = [(self._node_cell(own), n) for n, own in nodes if at in (None, own[0].node)]
            yield from _table(_HEADINGS[name], "where, and why", rows, base, f"{base:,} {kind}")

    def _node_cell(self, piles: list[Pile]) -> str:
        link = self._link(piles[0].node)
        if not piles[1:]:
            return markup(f"{link}: {piles[0].reason}") + self._for_example(piles[0])
        reasons = (f"<p>{p.count:,}: {markup(p.reason)}</p>{self._for_example(p)}" for p in piles)
        return markup(link) + "".join(reasons)

    def _for_example(self, pile: Pile) -> str:
        example = markup(self._example_name(pile))
        if address := self._addresses.get(id(pile)):
            example = f'<a class="scene" href="#{address}">{example}</a>'
        return f'<p class="source">for example {example}</p>'

    def _groups(self, summary: BatchSummary) -> Iterator[str]:
        rows = [(self._group_cell(group), group.states) for group in summary.groups or ()]
        everyone = f"all {summary.states:,}"
        yield from _table(markup(f"By {summary.by}"), "value", rows, summary.states, everyone)

    def _group_cell(self, group: GroupSummary) -> str:
        lines = [f"{group.name}: {group.headline}"]
        for name, piles, _, _ in group.piles():
            count, (largest, *_) = _by_node(piles)[0]
            lines.append(f"{count:,} {name} at {self._link(largest.node)}")
        return "".join(f"<p>{markup(line)}</p>" for line in lines)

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
        if not counts.reached:
            pieces += self._ways_in(summary, key)
        return Panel(markup(f"{self._link(key)} is reached in {share}"), key, pieces)

    def _ways_in(self, summary: BatchSummary, key: str) -> Iterator[str]:
        """For a node that no state reaches: how many states get as far as each edge into it."""
        edges = [edge for edge in summary.edges or () if edge.target == key]
        edges.sort(key=lambda edge: edge.taken)
        rows = [(markup(self._link(edge.source)), edge.taken) for edge in edges]
        yield "<p>No state gets this far.</p>"
        everyone = f"all {summary.states:,}"
        if summary.states:
            yield from _table("Open edges into it", "from", rows, summary.states, everyone)

    def _name(self, key: str) -> str:
        return short_name(key, self._maker.program.graph)

    def _link(self, key: str) -> str:
        return node_link(key, self._name(key))


def _by_node(piles: Iterable[Pile]) -> list[tuple[int, list[Pile]]]:
    """Each node's piles, after the number of states in them all. The largest number is first."""
    nodes: dict[str, list[Pile]] = {}
    for pile in piles:
        nodes.setdefault(pile.node, []).append(pile)
    totals = [(sum(pile.count for pile in own), own) for own in nodes.values()]
    return sorted(totals, key=lambda each: -each[0])


def _shared_causes(summary: BatchSummary) -> list[_CountedCell]:
    """The dead ends by their cause. It is empty unless some cause is at work at several nodes."""
    counts = Counter[str]()
    nodes: dict[str, set[str]] = {}
    for end in (*(summary.stuck or ()), *(summary.stalled or ())):
        counts[_cause(end)] += end.count
        nodes.setdefault(_cause(end), set()).add(end.node)
    if all(len(each) == 1 for each in nodes.values()):
        return []
    return [
        (markup(f"{cause}, at {counted(len(nodes[cause]), 'node')}"), count)
        for cause, count in counts.most_common()
    ]


def _cause(end: Stuck) -> str:
    """Its reason, in words that fit any node."""
    if end.fact is None:
        return end.because
    if end.outcome is Outcome.UNVERIFIED:
        return "claimed done, but the facts do not show it"
    return "a fact that it requires is absent or wrong"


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
