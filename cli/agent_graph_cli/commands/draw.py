"""`draw`"""

import sys
from argparse import Namespace
from pathlib import Path
from typing import get_args

from agent_graph import AgentGraphError, BatchSummary, PictureFormat, State
from agent_graph_cli.options import (
    add_reading,
    add_state,
    add_where,
    graph_of,
    reading_of,
    situation_of,
    states_of,
    where_of,
)
from agent_graph_cli.output import emit, show, write_to, wrote
from agent_graph_cli.parser import Commands
from agent_graph_cli.views import bad_lines

_LANGUAGES: dict[str, PictureFormat] = {".svg": "svg", ".dot": "dot", ".gv": "dot"}
_NOT_DRAWN = (".png", ".jpg", ".jpeg", ".pdf", ".html")


def declare(commands: Commands) -> None:
    parser = commands.add("draw", "draw a Graph, and where a state stands in it", _draw)
    add_state(parser)
    add, default = parser.add_argument, "default: by the extension of --output, or mermaid"
    add("--as", dest="language", choices=get_args(PictureFormat), help=default)
    add("--output", default="-", metavar="FILE", help="default: stdout")
    add("--input", metavar="PATH", help="draw the counts of these states, as batch reads them")
    add_where(parser)
    add_reading(parser)


def _draw(options: Namespace) -> int:
    language = options.language or _language_of(options.output)
    marked: State | BatchSummary | None
    summary = None
    has_state = any((options.facts, options.outcomes, options.authority, options.state, options.id))
    if options.input is not None or (options.store is not None and options.id is None):
        if has_state or options.at is not None:
            raise AgentGraphError("usage-invalid", "give either one state or many, not both")
        graph = graph_of(options)
        states = states_of(options, graph)
        marked = summary = graph.batch(states, where=where_of(options), **reading_of(options))
        show(bad_lines(summary), sys.stderr)
    elif options.where is not None or any(reading_of(options).values()):
        raise AgentGraphError("usage-invalid", "--where and the options for exports need --input")
    else:
        _, graph, state, *_ = situation_of(options)
        marked = state if has_state else None
    picture = graph.draw(marked, format=language, whole=marked is None and options.entry is None)
    if options.output in ("-", ""):
        emit(options, {"as": language, "picture": picture}, lambda: [picture])
    else:
        path = write_to(options.output, picture)
        emit(options, {"as": language, "path": str(path)}, lambda: [wrote(path)])
    return int(bool(summary and summary.errors))


def _language_of(output: str) -> PictureFormat:
    if (extension := Path(output).suffix.lower()) in _NOT_DRAWN:
        message = f"a picture cannot be a {extension} file; write .svg, .dot or .mmd, or give --as"
        raise AgentGraphError("option-invalid", message)
    return _LANGUAGES.get(extension, "mermaid")
