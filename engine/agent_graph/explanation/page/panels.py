"""An explanation as HTML, in which the names of nodes are links."""

import os
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple
from urllib.parse import quote

from agent_graph.core.text import xml_text
from agent_graph.explanation.narrator import MOST_CHANGES, Narrator
from agent_graph.explanation.rows import folded
from agent_graph.records.story import Row

_MARK = os.urandom(8).hex()  # no user's text has it
_LINK = re.compile(f"{_MARK}(.*?) (.*?){_MARK}", re.DOTALL)


class Panel(NamedTuple):
    """`subject` is a state key. The body is in small pieces, since many panels have the same."""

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


def panel_of(narrator: Narrator, *, unfold: bool) -> Panel:
    narrator = replace(narrator, link=node_link)
    pieces = list(_pieces(narrator, "<details open>" if unfold else "<details>", unfold))
    return Panel(markup(narrator.headline(cites=False)), narrator.subject, pieces)


def _pieces(narrator: Narrator, details: str, cites_all: bool) -> Iterator[str]:
    """The remedy comes before the rows, so that it is a Tab or two from the picture."""
    yield from (f"<p>{markup(line)}</p>" for line in narrator.intro())
    yield from (f'<p class="source">{xml_text(line)}</p>' for line in narrator.sources())
    lead, changes, caveats = narrator.remedy()
    if changes or caveats:
        items = [f"<li>{markup(change)}</li>" for change in changes]
        yield f'<div class="remedy" tabindex="0"><h2>{lead.removesuffix(":") or "No remedy"}</h2>'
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
