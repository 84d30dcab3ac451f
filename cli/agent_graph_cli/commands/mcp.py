"""`mcp`"""

from argparse import Namespace
from importlib.util import find_spec

import agent_graph
from agent_graph import AgentGraphError
from agent_graph_cli.options import add_store, json_object, provider_of
from agent_graph_cli.parser import Commands
from agent_graph_cli.run_places import InStore, place_of


def declare(commands: Commands) -> None:
    parser = commands.add("mcp", "let an agent drive a Run, as an MCP server on stdio", _mcp)
    add = parser.add_argument
    add("--state", metavar="FILE", help="the Run's file")
    add_store(parser, with_id=True)
    add("--facts", metavar="@FILE", help="the host's observations, read before each call")


def _mcp(options: Namespace) -> None:
    if not find_spec("mcp"):
        raise AgentGraphError("mcp-missing", "this needs mcp: pip install 'agent-graph-rules[mcp]'")
    from agent_graph_cli.mcp_server import serve

    place = place_of(options)
    serve(
        place.run if isinstance(place, InStore) else agent_graph.RunFile(options.state),
        lambda: provider_of(options),
        lambda: None if options.facts is None else json_object(options.facts, "--facts"),
    )
