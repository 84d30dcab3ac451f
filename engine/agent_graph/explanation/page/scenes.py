"""A scene is what a page shows at one time: a marked picture, and a panel of HTML for each node.

The page of a state has one scene. A Run's has one for each event, and a batch's for each example.
"""

import os
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple
from urllib.parse import quote

from agent_graph.core.text import xml_text
from agent_graph.evaluator.program import Program
from agent_graph.explanation.drawing.picture import Markings
from agent_graph.explanation.drawing.svg import require_drawable
from agent_graph.explanation.explainer import Explainer
from agent_graph.explanation.narrator import MOST_CHANGES, Advice, Narrator
from agent_graph.explanation.rows import folded
from agent_graph.records.evaluation import Evaluation
from agent_graph.records.explanation import Row

_MARK = os.urandom(8).hex()  # no user's text has it
_LINK = re.compile(f"{_MARK}(.*?) (.*?){_MARK}", re.DOTALL)


class Panel(NamedTuple):
    """The reasons for the node `subject`, in small pieces of HTML that panels can share."""

    headline: str
    subject: str | None
    pieces: list[str]


def address(key: str) -> str:
    return "#" + quote(key, safe="/", errors="replace")


def node_link(key: str, name: str) -> str:
    """Text that `markup` turns into a link."""
    return f"{_MARK}{address(key)} {name}{_MARK}"


def markup(text: str) -> str:
    return _LINK.sub(r'<a href="\1">\2</a>', xml_text(text))


def _panel_of(narrator: Narrator, tried: Collection[str], *, unfold: bool) -> Panel:
    narrator = replace(narrator, link=node_link, was_tried=narrator.key in tried)
    pieces = list(_pieces(narrator, "<details open>" if unfold else "<details>", unfold))
    return Panel(markup(narrator.headline(cites=False)), narrator.subject, pieces)


def _pieces(narrator: Narrator, details: str, cites_all: bool) -> Iterator[str]:
    """The remedy comes before the rows, so that a keyboard user reaches it in a Tab or two."""
    yield from (f"<p>{markup(line)}</p>" for line in narrator.intro())
    yield from (f'<p class="source">{xml_text(line)}</p>' for line in narrator.sources())
    lead, changes, caveats = narrator.remedy()
    if changes or caveats:
        items = [f"<li>{markup(change)}</li>" for change in changes]
        heading = lead.removesuffix(":") or narrator.advice.heading
        yield f'<div class="remedy" tabindex="0"><h2>{heading}</h2>'
        yield from ("<ol>", *items[:MOST_CHANGES], "</ol>")
        if rest := items[MOST_CHANGES:]:
            yield f"{details}<summary>and {len(rest):,} more</summary>"
            yield from (f'<ol start="{MOST_CHANGES + 1}">', *rest, "</ol></details>")
        yield from (*(f"<p>{markup(line)}</p>" for line in caveats), "</div>")
    if stalled := narrator.stalled():
        yield f'<p class="stalled">{markup(stalled)}</p>'
    rows = folded(narrator.rows(cites_all=cites_all))
    yield from _section("In the way", [row for row in rows if row.blocks], details)
    yield from (f'<p class="offers">{markup(line)}</p>' for line in narrator.offers())
    yield from _section("On the way", [row for row in rows if not row.blocks], details)


def _section(heading: str, rows: list[Row], details: str) -> Iterator[str]:
    if rows:
        yield f"<h2>{heading}</h2>"
    for row in rows:
        if row.folded:
            summary = xml_text(f"{row.name.strip('()')} {row.word}")
            yield f"{details}<summary>{summary}</summary>"
            yield from (*map(_row, row.folded), "</details>")
        else:
            yield _row(row)


def _row(row: Row) -> str:
    notes = "".join(f"<p>{markup(note)}</p>" for note in row.notes)
    word, style = xml_text(row.word), "row routine" if row.routine else "row"
    return f'<div class="{style}">{markup(row.name)} <b data-word="{word}">{word}</b>{notes}</div>'


_MOST_REMEDIES = 200  # each remedy is a search
_TOO_LARGE = Advice.not_sought(
    f"The page has no remedies for a Graph of over {_MOST_REMEDIES} nodes."
    " To get this node's, give its key to explain --node."
)


class Scene(NamedTuple):
    """`panels` are by state key, with the answer under None. `address` is, for example, `event=3`.

    `preface` is HTML that goes before every panel, and `gap` is said for a node that has no panel.
    """

    about: str
    marks: Markings
    panels: dict[str | None, Panel]
    address: str = ""
    title: str = ""
    preface: Sequence[str] = ()
    changed: Collection[str] = ()
    gap: str = ""
    is_example: bool = False  # it is one of a batch's states, so the notice is not about it


class SceneMaker:
    """Makes the scenes of states. `outline` is the part of the Graph that the page draws."""

    def __init__(self, program: Program, *, unfold: bool = False) -> None:
        self.program, self.outline = program, program.outline.from_entry()
        require_drawable(self.outline, program.graph)
        self._unfold = unfold

    def of_state(
        self,
        explainer: Explainer,
        key: str | None = None,
        *,
        with_nodes: bool = True,
        unsearched: Advice | None = None,
        with_remedies: bool = True,
        tried: Collection[str] = (),
    ) -> Scene:
        """The scene's answer is about `key`. The nodes that a Run has `tried` are told as such.

        Given `unsearched`, the only other nodes that get a remedy are the dead ends. Unless
        it is `with_remedies`, no node gets one.
        """
        narrator = explainer.narrator(key, None if with_remedies else unsearched)
        answer = _panel_of(narrator, tried, unfold=self._unfold)
        searched = {end.node for end in explainer.trace.dead_ends if with_remedies}
        if len(self.outline.nodes) > _MOST_REMEDIES:
            unsearched, searched = unsearched or _TOO_LARGE, set()
        panels: dict[str | None, Panel] = {None: answer, key: answer}
        for each in self.outline.nodes if with_nodes else ():
            if each != key:
                narrator = explainer.narrator(each, None if each in searched else unsearched)
                panels[each] = _panel_of(narrator, tried, unfold=self._unfold)
        return Scene(_about(explainer.evaluation), explainer.marks, panels)


def _about(evaluation: Evaluation) -> str:
    ending = f" as {evaluation.outcome}" if evaluation.outcome else ""
    return f"{evaluation.status_code}{ending}, at revision {evaluation.revision[7:19]}"
