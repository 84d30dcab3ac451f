"""The scenes of a batch: the counts of all its states, and an example of each dead end."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from itertools import chain, repeat

from agent_graph.core.text import counted
from agent_graph.evaluator.program.interface import Program
from agent_graph.explanation.drawing.marks import batch_marks
from agent_graph.explanation.page.panels import Panel, markup, node_link
from agent_graph.explanation.page.scenes import Scene, SceneMaker
from agent_graph.records.batch import BatchSummary, Stuck
from agent_graph_rulesets.words import Status

_MOST_EXAMPLES = 200


def batch_scenes(maker: SceneMaker, program: Program, summary: BatchSummary) -> list[Scene]:
    def name(key: str) -> str:
        return key.removeprefix(f"{program.graph}/")

    rows = summary.stuck or ()
    examples = [
        maker.of_state(
            row.example, None, f"stuck={at}", f"Line {row.line}: {name(row.node)}, {row.because}"
        )
        for at, row in enumerate(rows[:_MOST_EXAMPLES], 1)
    ]
    addresses = chain((each.address for each in examples), repeat(None))
    lines = [_table_row(row, name(row.node), summary, next(addresses)) for row in rows]
    pieces = [*_table(lines), *_remarks(summary, name)]
    panels: dict[str | None, Panel] = {
        None: Panel(markup(summary.headline), rows[0].node if rows else None, pieces)
    }
    at_node: dict[str, list[str]] = defaultdict(list)
    for row, line in zip(rows, lines, strict=True):
        at_node[row.node].append(line)
    for key, counts in (summary.nodes or {}).items():
        share = f"{counts.reached:,} of {counted(summary.states, 'state')}"
        headline = f"{node_link(key, name(key))} is reached in {share}"
        counted_rows = {"offered": counts.offered, **counts.outcomes}
        pieces = [
            *_counts("There it is", counted_rows),
            *(_table(at_node[key]) if at_node[key] else ()),
        ]
        panels[key] = Panel(markup(headline), key, pieces)
    marks = batch_marks(program.outline, summary)
    return [Scene("", "All the states", "all the states", marks, panels), *examples]


def _table(lines: list[str]) -> Iterator[str]:
    if not lines:
        yield "<p>No state is stuck.</p>"
        return
    yield "<h2>Stuck at</h2><table><tr><th>node, and why"
    yield '<th class="number">states<th class="number">example'
    yield from (*lines, "</table>")


def _table_row(row: Stuck, name: str, summary: BatchSummary, scene: str | None) -> str:
    line = f'<a class="scene" href="#{scene}">line {row.line}</a>' if scene else f"line {row.line}"
    share = row.count / summary.by_status[Status.BLOCKED]
    return (
        f"<tr><td>{markup(node_link(row.node, name))}<br>{markup(row.because)}"
        f'<td class="number">{row.count:,}<br>{share:.0%}<td class="number">{line}'
    )


def _remarks(summary: BatchSummary, name: Callable[[str], str]) -> Iterator[str]:
    if summary.facts_never_seen:
        paths = markup(", ".join(summary.facts_never_seen))
        yield f"<h2>Facts that no state has</h2><p>{paths}</p>"
    yield from _counts(
        "Next step", {node_link(key, name(key)): n for key, n in summary.by_node.items()}
    )
    yield from _counts(
        "Bad lines", {summary.first_errors[code]: n for code, n in summary.by_error.items()}
    )


def _counts(heading: str, counts: Mapping[str, int]) -> Iterator[str]:
    if rows := [
        f'<tr><td>{markup(text)}<td class="number">{n:,}' for text, n in counts.items() if n
    ]:
        yield from (f"<h2>{heading}</h2><table>", *rows, "</table>")
