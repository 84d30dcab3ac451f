"""What a command's module uses to declare itself to argparse."""

import re
from argparse import SUPPRESS, ArgumentParser, Namespace
from collections.abc import Callable
from typing import Any, NoReturn

from agent_graph import AgentGraphError, __version__
from agent_graph.core.errors import did_you_mean, nearest
from agent_graph_cli.logs import LEVELS

Handler = Callable[[Namespace], int | None]


class Parser(ArgumentParser):
    """It takes the common options, and raises where argparse would exit."""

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
        add("--log-level", choices=LEVELS, help="which events go to stderr (default: warning)")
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
