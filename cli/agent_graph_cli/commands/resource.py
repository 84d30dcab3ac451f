"""`resource locate`, `materialize` and `accept`"""

from argparse import Namespace

import agent_graph
from agent_graph import ResourceLocation
from agent_graph_cli.options import json_argument, positive_integer, provider_of
from agent_graph_cli.output import columns, emit
from agent_graph_cli.parser import Commands
from agent_graph_cli.views import location_cells

_LIMITS = {"timeout_ms": "30 seconds", "max_output_bytes": "10 MiB", "max_error_bytes": "1 MiB"}


def declare(commands: Commands) -> None:
    group = commands.group("resource", "locate, materialize or accept a Resource")
    locate = group.add("locate", "say where a Resource is, or how to get it", _locate)
    materialize = group.add("materialize", "run a graph-action Resource", _materialize)
    accept = group.add("accept", "validate a host's result, and print its receipt", _accept)
    for parser in (locate, materialize, accept):
        parser.add_argument("resource", metavar="RESOURCE", help="its id or its path")
    add = materialize.add_argument
    add("--cache", required=True, metavar="DIR", help="where the content is stored")
    add("--revision", required=True, metavar="DIGEST", help="the Route's revision")
    add("--workspace", default=".", metavar="DIR")
    add("--input", metavar="JSON", help="passed as AGENT_GRAPH_INPUT")
    for limit, default in _LIMITS.items():
        add(_flag(limit), metavar="N", help=f"default: {default}")
    accept.add_argument("--result", required=True, metavar="JSON", help="the result, or @FILE")
    accept.add_argument("--revision", metavar="DIGEST", help="the Route's revision")


def _flag(limit: str) -> str:
    return "--" + limit.replace("_", "-")


def _locate(options: Namespace) -> None:
    _emit_location(options, provider_of(options).locate(options.resource))


def _materialize(options: Namespace) -> None:
    given = {limit: text for limit in _LIMITS if (text := getattr(options, limit)) is not None}
    location = provider_of(options).materialize(
        options.resource,
        cache=options.cache,
        revision=options.revision,
        workspace=options.workspace,
        input=None if options.input is None else json_argument(options.input, "--input").value,
        environment=None,
        **{limit: positive_integer(text, _flag(limit)) for limit, text in given.items()},
    )
    _emit_location(options, location)


def _accept(options: Namespace) -> None:
    location = provider_of(options).locate(options.resource, revision=options.revision)
    result = json_argument(options.result, "--result").as_argument()
    receipt = agent_graph.accept_host_result(location, result)
    emit(options, receipt, lambda: [f"accepted {receipt.id}: {receipt.digest}"])


def _emit_location(options: Namespace, location: ResourceLocation) -> None:
    emit(options, location, lambda: columns([location_cells(location)], ""))
