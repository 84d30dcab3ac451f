"""`token ...`"""

from argparse import Namespace
from typing import get_args

from agent_graph import Role
from agent_graph_cli.options import add_store, store_of
from agent_graph_cli.output import columns, emit
from agent_graph_cli.parser import Commands


def declare(commands: Commands) -> None:
    group = commands.group("token", "say who may use the service")
    create = group.add("create", "make a token, and show it this once", _create)
    create.add_argument("--role", required=True, metavar="|".join(get_args(Role)))
    listing = group.add("list", "list who has a token", _list)
    revoke = group.add("revoke", "have a token fail from now on", _revoke)
    for parser in (create, revoke):
        parser.add_argument("name", metavar="NAME", help="the by of all that is sent with it")
    for parser in (create, listing, revoke):
        add_store(parser)


def _create(options: Namespace) -> None:
    token = store_of(options).tokens.create(options.name, options.role)
    emit(options, {"name": options.name, "role": options.role, "token": token}, lambda: [token])


def _list(options: Namespace) -> None:
    holders = store_of(options).tokens.holders()
    rows = [[each.name, each.role, each.created_at] for each in holders]
    result = {"tokens": [each.to_dict() for each in holders]}
    emit(options, result, lambda: columns(rows, "") if rows else ["nobody has a token"])


def _revoke(options: Namespace) -> None:
    store_of(options).tokens.revoke(options.name)
    emit(options, {"revoked": options.name}, lambda: [f"revoked the token of {options.name}"])
