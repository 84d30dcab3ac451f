"""`draw`"""

from argparse import Namespace

from agent_graph.formats.files.document import absolute
from agent_graph.formats.files.writing import write_file
from agent_graph_cli.declaring import Commands
from agent_graph_cli.options import add_state, situation_of
from agent_graph_cli.output import emit, nearby


def declare(commands: Commands) -> None:
    parser = commands.add("draw", "draw a Graph, and where a state stands in it", _draw)
    add_state(parser)
    parser.add_argument(
        "--as", dest="language", choices=("mermaid", "dot", "svg"), default="mermaid"
    )
    parser.add_argument("--output", metavar="FILE", help="default: stdout")


def _draw(options: Namespace) -> None:
    graph, state, _ = situation_of(options)
    has_state = any((options.facts, options.outcomes, options.authority, options.state))
    picture = graph.draw(state if has_state else None, format=options.language)
    if options.output:
        write_file(path := absolute(options.output), picture.encode())
        emit(
            options, {"as": options.language, "path": str(path)}, lambda: [f"wrote {nearby(path)}"]
        )
    else:
        emit(options, {"as": options.language, "picture": picture}, lambda: [picture])
