"""`explain`"""

from argparse import Namespace
from collections.abc import Iterator

from agent_graph import Story
from agent_graph.formats.files.document import absolute
from agent_graph.formats.files.writing import write_file
from agent_graph_cli.declaring import Commands
from agent_graph_cli.options import add_state, situation_of
from agent_graph_cli.output import Line, emit, word


def declare(commands: Commands) -> None:
    parser = commands.add(
        "explain", "say why a Route fired, or why a node is not offered", _explain
    )
    add_state(parser)
    parser.add_argument("--node", metavar="KEY", help="explain this node, by its state key")
    parser.add_argument("--all", action="store_true", help="fold nothing away")
    parser.add_argument("--html", metavar="FILE", help="also write one offline page with a picture")


def _explain(options: Namespace) -> None:
    graph, state, _ = situation_of(options)
    explanation = graph.explain(state, options.node)
    if options.html:
        write_file(absolute(options.html), graph.explain_html(state, options.node).encode())
    emit(options, explanation, lambda: _lines(explanation.story(unfold=options.all)))


def _lines(story: Story) -> Iterator[Line]:
    yield [(story.headline, "bold")]
    yield from story.intro
    for name, outcome, note in story.table():
        yield [f"  {name}  ", word(outcome), f"  {note}"]
    yield from ([(line, "cyan")] for line in story.closing)
