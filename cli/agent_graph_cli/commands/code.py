"""`code list` and `code locate`"""

from argparse import Namespace

from agent_graph_cli.options import provider_of
from agent_graph_cli.output import columns, emit
from agent_graph_cli.parser import Commands
from agent_graph_cli.views import location_cells


def declare(commands: Commands) -> None:
    group = commands.group("code", "look up reason and diagnostic codes")
    group.add("list", "list the Code Catalog", _list)
    locate = group.add("locate", "show a code and its document", _locate)
    locate.add_argument("code", metavar="CODE")


def _list(options: Namespace) -> None:
    catalog = provider_of(options).codes()
    rows = [[entry["code"], entry["kind"], entry["summary"]] for entry in catalog.codes]
    none = [f"{catalog.provider} has no codes"]
    emit(options, catalog, lambda: columns(rows, "") if rows else none)


def _locate(options: Namespace) -> None:
    code = provider_of(options).locate_code(options.code)
    document = columns([location_cells(code.document)] if code.document else [])
    emit(options, code, lambda: [f"{code.code} ({code.kind}): {code.summary}", *document])
