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
_WITH_A_VALUE = ("-m", *(f"--{name.replace('_', '-')}" for name in _DEFAULTS))


def parse(arguments: Sequence[str]) -> Namespace:
    parser = Parser(
        prog="agent-graph",
        description="Evaluate, explain and test Agent Graph workflows.",
        epilog="Run agent-graph COMMAND --help for the options of a command.",
    )
    declared = Commands(parser)
    for module in commands.modules_for(_command_in(arguments)):
        module.declare(declared)
    options = parser.parse_args(arguments, Namespace(**_DEFAULTS))
    if options.format not in ("human", "json"):
        message = f'--format is human or json, not "{options.format}"'
        raise AgentGraphError("format-invalid", message)
    return options


def _command_in(arguments: Sequence[str]) -> str | None:
    """The first word after the common options, which is read before any command is imported."""
    words = iter(arguments)
    for word in words:
        if word in _WITH_A_VALUE:
            next(words, None)
        elif word.partition("=")[0] not in _WITH_A_VALUE:
            return word
    return None


def wants_json(arguments: Sequence[str]) -> bool:
    """It is read from the words themselves, since they may not have parsed."""
    words = [part for word in arguments for part in word.split("=", 1)]
    formats = [value for flag, value in pairwise(words) if flag == "--format"]
    return [value for value in formats if value in ("human", "json")][-1:] == ["json"]
