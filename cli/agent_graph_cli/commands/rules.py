"""`rules`"""

from argparse import Namespace

from agent_graph_cli.options import add_selection, graph_of
from agent_graph_cli.output import emit
from agent_graph_cli.parser import Commands


def declare(commands: Commands) -> None:
    add_selection(commands.add("rules", "print the rules that a Graph compiles to", _rules))


def _rules(options: Namespace) -> None:
    graph = graph_of(options)
    rules = graph.rules()
    title = f"{graph.id} compiles to {len(rules)} rules. In each table, the first that holds fires."
    emit(options, rules.to_dict(), lambda: [[(title, "bold")], "", str(rules)])
