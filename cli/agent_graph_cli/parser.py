"""The parser of the whole command line."""

from argparse import Namespace
from collections.abc import Sequence
from itertools import pairwise

from agent_graph import AgentGraphError
from agent_graph_cli import commands
from agent_graph_cli.declaring import Commands, Parser

_DEFAULTS = {
    "manifest": "provider.yaml",
    "skill": None,
    "registry": None,
    "format": "human",
    "log_level": "warning",
}


def parse(arguments: Sequence[str]) -> Namespace:
    parser = Parser(
        prog="agent-graph",
        description="Evaluate, explain and test Agent Graph workflows.",
        epilog="Run agent-graph COMMAND --help for the options of a command.",
    )
    declared = Commands(parser)
    for module in commands.MODULES:
        module.declare(declared)
    options = parser.parse_args(arguments, Namespace(**_DEFAULTS))
    if options.format not in ("human", "json"):
        message = f'--format is human or json, not "{options.format}"'
        raise AgentGraphError("format-invalid", message)
    return options


def wants_json(arguments: Sequence[str]) -> bool:
    """It is read from the words themselves, since they may not have parsed."""
    words = [part for word in arguments for part in word.split("=", 1)]
    formats = [value for flag, value in pairwise(words) if flag == "--format"]
    return [value for value in formats if value in ("human", "json")][-1:] == ["json"]
