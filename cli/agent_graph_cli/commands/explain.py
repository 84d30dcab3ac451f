"""`explain`"""

from argparse import Namespace
from collections.abc import Iterator
from functools import partial

from agent_graph import Story
from agent_graph_cli.options import add_state, situation_of
from agent_graph_cli.output import Line, coloured, emit, nearby, write_to
from agent_graph_cli.parser import Commands


def declare(commands: Commands) -> None:
    parser = commands.add(
        "explain", "say why a Route fired, or why a node is not offered", _explain
    )
    add_state(parser)
    parser.add_argument("--node", metavar="KEY", help="explain this node, by its state key")
    parser.add_argument("--all", action="store_true", help="fold nothing away")
    parser.add_argument("--html", metavar="FILE", help="write an offline page too; - for stdout")
    parser.add_argument(
        "--as-test", metavar="FILE", help="write the state and its answer as a test"
    )


def _explain(options: Namespace) -> None:
    provider, graph, state, _, run = situation_of(options)
    explain, explain_html = partial(graph.explain, state), partial(graph.explain_html, state)
    if run:
        explain = partial(run.explain, provider, at=options.at)
        explain_html = partial(run.explain_html, provider, at=options.at)
    explanation, notes = explain(options.node), []
    if options.as_test:
        notes.append(f"wrote {nearby(graph.write_test(state, options.as_test))}")
    if options.html:
        if not (path := write_to(options.html, explain_html(options.node, unfold=options.all))):
            return
        notes.append(f"wrote {nearby(path)}")
    emit(options, explanation, lambda: [*_lines(explanation.story(unfold=options.all)), *notes])


def _lines(story: Story) -> Iterator[Line]:
    yield [(story.headline, "bold")]
    yield from story.intro
    for heading, lines in story.sections():
        if heading:
            yield [(heading, "dim")]
        yield from (
            [f"  {name}  ", coloured(outcome), f"  {note}"] for name, outcome, note in lines
        )
    yield from ([(line, "cyan")] for line in story.closing)
