"""`serve`"""

import os
from argparse import Namespace
from importlib.util import find_spec

import agent_graph
from agent_graph import AgentGraphError, Provider
from agent_graph.core.serialisation import without_none
from agent_graph_cli.options import add_allow, add_store, provider_of, store_of
from agent_graph_cli.output import emit
from agent_graph_cli.parser import DEFAULT_MANIFEST, Commands

_NEEDED = "fastapi", "itsdangerous", "jinja2", "prometheus_client", "uvicorn"


def declare(commands: Commands) -> None:
    parser = commands.add("serve", "put a store on HTTP, with a console for people", _serve)
    parser.set_defaults(usual_log_level="info")
    add_store(parser)
    parser.add_argument("--host", default="127.0.0.1", help="default: 127.0.0.1")
    parser.add_argument("--port", default=8780, type=int, help="default: 8780; 0 takes a free one")
    add_allow(parser)


def _serve(options: Namespace) -> None:
    if not all(map(find_spec, _NEEDED)):
        message = "this needs the extra serve: pip install 'agent-graph-rules[serve]'"
        raise AgentGraphError("serve-missing", message)
    from agent_graph_cli.service import server
    from agent_graph_cli.service.app import create_app

    store = store_of(options)
    app = create_app(store, _stored_provider(options, store))
    with server.listen(options.host, options.port) as listener:
        url = server.url_of(listener)

        def announce() -> None:
            token = _first_token(store)
            how = f"; sign in there with this operator's token, which is shown only now: {token}"
            line = f"serving {store.name} at {url}{how if token else ''}"
            emit(options, without_none({"url": url, "token": token}), lambda: [line])

        server.run(app, listener, announce)


def _stored_provider(options: Namespace, store: "agent_graph.Store") -> Provider | None:
    """The store's own copy, which no later edit of the files can alter."""
    is_named = options.skill or options.manifest != DEFAULT_MANIFEST
    if not (is_named or os.path.exists(DEFAULT_MANIFEST)):
        return None
    return store.provider(store.add_version(provider_of(options), allow=options.allow))


def _first_token(store: "agent_graph.Store") -> str | None:
    try:
        return None if store.tokens.holders() else store.tokens.create("operator", "operator")
    except AgentGraphError as error:
        if error.code != "token-exists":  # or else another server was first
            raise
    return None
