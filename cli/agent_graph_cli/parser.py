"""The parser of the command line, and what a command's module uses to declare itself."""

import re
from argparse import SUPPRESS, ArgumentParser, Namespace
from collections.abc import Callable, Sequence
from importlib import import_module
from itertools import pairwise
from types import ModuleType
from typing import Any, NoReturn

from agent_graph import AgentGraphError, __version__
from agent_graph.core.errors import did_you_mean, nearest
from agent_graph_cli.stderr import LEVELS

Handler = Callable[[Namespace], int | None]


class Parser(ArgumentParser):
    """A parser that takes the common options, and raises our error where argparse would exit."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(allow_abbrev=False, **settings)
        self.mixes_options = False
        # With no default, a command's parser keeps what was given before the command's name.
        common = self.add_argument_group("common options", argument_default=SUPPRESS)
        add = common.add_argument
        add("-m", "--manifest", metavar="PATH", help="a Provider, bundle or execution graph")
        add("--skill", metavar="PATH", help="take Provider, Graph and entry from a SKILL.md")
        add("--registry", metavar="PATH", help="where provider: locators are looked up")
        add("--format", metavar="human|json", help="how results and errors are written")
        add(
            "--log-level",
            choices=LEVELS,
            help="which events go to stderr (default: warning; for serve, info)",
        )
        add("-V", "--version", action="version", version=__version__)

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        if not self.mixes_options:
            return super().parse_known_args(args, namespace)
        self.mixes_options = False  # argparse calls this method again for each of its two passes
        options, unknown = self.parse_known_intermixed_args(args, namespace)
        if unknown:
            meant = nearest(unknown[0], self._option_string_actions)
            self.error(f"unknown argument {unknown[0]}", meant)
        return options, unknown

    def error(self, message: str, meant: str | None = None) -> NoReturn:
        if wrong := re.search(r"COMMAND: invalid choice: '(.*)' \(choose from (.*)\)", message):
            message = f'there is no command "{wrong[1]}"'
            meant = nearest(wrong[1], re.findall(r"[\w-]+", wrong[2]))
        message = re.sub(r"(?i)(postgres(?:ql)?://).*", r"\1...", message)  # it may hold a password
        advice = did_you_mean(meant) or f"; see {self.prog} --help"
        raise AgentGraphError("usage-invalid", message + advice)


class Commands:
    """The commands at one level of the command line."""

    def __init__(self, parser: Parser) -> None:
        self._choices = parser.add_subparsers(metavar="COMMAND", required=True, title="commands")

    def add(self, name: str, summary: str, run: Handler) -> Parser:
        parser = self._parser(name, summary)
        parser.mixes_options = True
        parser.set_defaults(run=run)
        return parser

    def group(self, name: str, summary: str) -> "Commands":
        return Commands(self._parser(name, summary))

    def _parser(self, name: str, summary: str) -> Parser:
        description = f"{summary[0].upper()}{summary[1:]}."
        return self._choices.add_parser(name, help=summary, description=description)


_MODULES = (  # in the order of the help
    *("evaluate", "route", "batch", "explain", "draw", "rules"),
    *("inspect", "test", "verify", "check", "diff", "build"),
    *("resource", "code", "schema", "run", "runs", "serve", "token", "mcp", "authoring"),
)
_DECLARED_ELSEWHERE = {"validate": "inspect", "init": "authoring", "import": "authoring"}
DEFAULT_MANIFEST = "provider.yaml"
_DEFAULTS = {
    "manifest": DEFAULT_MANIFEST,
    "skill": None,
    "registry": None,
    "format": "human",
    "log_level": None,
}
_WITH_A_VALUE = ("-m", *(f"--{name.replace('_', '-')}" for name in _DEFAULTS))


def parse(arguments: Sequence[str]) -> Namespace:
    parser = Parser(
        prog="agent-graph",
        description="Evaluate, explain and test Agent Graph workflows.",
        epilog="Run agent-graph COMMAND --help for the options of a command.",
    )
    parser.set_defaults(usual_log_level="warning")
    declared = Commands(parser)
    for module in _modules_for(_command_in(arguments)):
        module.declare(declared)
    options = parser.parse_args(arguments, Namespace(**_DEFAULTS))
    options.log_level = options.log_level or options.usual_log_level
    if options.format not in ("human", "json"):
        message = f'--format is human or json, not "{options.format}"'
        raise AgentGraphError("format-invalid", message)
    return options


def _modules_for(command: str | None) -> list[ModuleType]:
    """The module that declares a command. With no such command, all are needed, to list them."""
    name = _DECLARED_ELSEWHERE.get(command or "", command)
    names = [name] if name in _MODULES and command != "authoring" else _MODULES
    return [import_module(f"agent_graph_cli.commands.{each}") for each in names]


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
    """Whether `--format json` was given. It reads the raw words, which may not have parsed."""
    words = [part for word in arguments for part in word.split("=", 1)]
    formats = [value for flag, value in pairwise(words) if flag == "--format"]
    return [value for value in formats if value in ("human", "json")][-1:] == ["json"]
