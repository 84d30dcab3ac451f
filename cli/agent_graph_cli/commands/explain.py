"""`explain`"""

from argparse import Namespace
from collections.abc import Iterator
from functools import partial
from io import StringIO

from agent_graph import Story
from agent_graph_cli.options import add_state, situation_of
from agent_graph_cli.output import Line, coloured, emit, write_to, wrote
from agent_graph_cli.parser import Commands


def declare(commands: Commands) -> None:
    parser = commands.add(
        "explain", "say why a Route fired, or why a node is not offered", _explain
    )
    add_state(parser)
    add = parser.add_argument
    add("--node", metavar="KEY", help="explain this node, by its state key")
    add("--all", action="store_true", help="fold nothing away")
    add("--html", metavar="FILE", help="write an offline page too; - for stdout")
    add("--all-facts", action="store_true", help="a Run's page shows its unchecked facts too")
    add("--as-test", metavar="FILE", help="write the state and its answer as a test")


def _explain(options: Namespace) -> None:
    provider, graph, state, _, run = situation_of(options)
    explain = partial(graph.explain, state)
    if run:
        explain = partial(run.explain, provider, at=options.at, all_facts=options.all_facts)
    page, notes = StringIO() if options.html else None, []
    explanation = explain(options.node, html=page, unfold=options.all)
    if options.as_test:
        notes.append(wrote(graph.write_test(state, options.as_test)))
    if page:
        if not (path := write_to(options.html, page.getvalue())):
            return
        notes.append(wrote(path))
    emit(options, explanation, lambda: [*_lines(explanation.story(unfold=options.all)), *notes])


def _lines(story: Story) -> Iterator[Line]:
    yield [(story.headline, "bold")]
    yield from story.intro
    for heading, lines in story.sections():
        if heading:
            yield [(heading, "dim")]
        for name, outcome, note in lines:
            yield [f"  {name}  ", coloured(outcome), f"  {note}"]
    yield from ([(line, "cyan")] for line in story.closing)
