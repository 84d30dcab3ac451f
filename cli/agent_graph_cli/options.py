"""Options that several commands share, and turning them into the library's values."""

from __future__ import annotations

import os
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Mapping
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any, BinaryIO, NamedTuple

import agent_graph
from agent_graph import AgentGraphError, Graph, Json, Provider, State
from agent_graph.core.logs import warn
from agent_graph.formats.files.document import Document, parse_text, read_document
from agent_graph.formats.files.json_text import require_object

if TYPE_CHECKING:  # only a command that is given a Run pays for importing it
    from agent_graph import Run


class Situation(NamedTuple):
    """What a command acts on. It has the `run` if the state is that Run's own, on its own Graph."""

    provider: Provider
    graph: Graph
    state: State
    workspace: str = "."
    run: Run | None = None


def add_selection(parser: ArgumentParser) -> None:
    parser.add_argument("graph", nargs="?", metavar="GRAPH", help="the Graph's id")
    parser.add_argument("--entry", metavar="NAME", help="its entry point (default: default)")


def add_state(parser: ArgumentParser) -> None:
    add_selection(parser)
    add_facts_and_authorities(parser)
    parser.add_argument("--outcomes", metavar="JSON", help="state key to outcome, or @FILE")
    parser.add_argument("--state", metavar="FILE", help="a Run or a state, which the others add to")
    add_store(parser, with_id=True)
    add_at(parser)


def add_store(parser: ArgumentParser, *, with_id: bool = False) -> None:
    parser.add_argument(
        "--store",
        metavar="STORE",
        help="a SQLite file or a postgresql:// URL (default: $AGENT_GRAPH_STORE)",
    )
    if with_id:
        parser.add_argument("--id", metavar="ID", help="a Run of the store, in place of --state")


def store_of(options: Namespace) -> agent_graph.Store:
    """It is closed when the command ends."""
    closing: ExitStack = options.closing
    return closing.enter_context(agent_graph.Store(options.store))


def run_id_of(options: Namespace) -> str:
    if options.id is None:
        raise AgentGraphError("usage-invalid", "say which Run of the store, by --id")
    return str(options.id)


def names_a_stored_run(options: Namespace) -> bool:
    is_stored = options.store is not None or options.id is not None
    if is_stored and options.state is not None:
        raise AgentGraphError("usage-invalid", "give either --state, or --store and --id, not both")
    return is_stored


def states_of(options: Namespace, graph: Graph) -> str | BinaryIO:
    """Those of `--input` or stdin, or the live Runs of `--store`."""
    if options.store is None:
        return source_of(options.input)
    if options.input is not None or any(reading_of(options).values()):
        message = "--store goes with neither --input nor the options for exports"
        raise AgentGraphError("usage-invalid", message)
    return store_of(options).states(graph)


def add_allow(parser: ArgumentParser) -> None:
    allowing = "ship a file in spite of this finding of check --release"
    parser.add_argument(
        "--allow", nargs="+", action="extend", default=[], metavar="CODE@PATH", help=allowing
    )


def add_renames(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--rename", nargs="+", action="extend", metavar="OLD=NEW", help="move a state key's work"
    )


def renames_of(options: Namespace) -> dict[str, str]:
    pairs = [each.partition("=") for each in options.rename or ()]
    renames = {old: new for old, _, new in pairs if old and new}
    if len(renames) < len(pairs):
        raise AgentGraphError("usage-invalid", "--rename takes OLD=NEW, once for each old key")
    return renames


def add_at(parser: ArgumentParser) -> None:
    parser.add_argument("--at", type=int, metavar="N", help="the Run's state just after event N")


def add_facts_and_authorities(parser: ArgumentParser) -> None:
    parser.add_argument("--facts", metavar="JSON", help="observed facts, or @FILE in JSON or YAML")
    parser.add_argument(
        "--authority", nargs="+", action="extend", metavar="ID", help="authorities that are held"
    )


def add_reading(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("reading exports").add_argument
    add("--keep", nargs="+", action="extend", metavar="FIELD", help="allow and copy these fields")
    add("--drop-nulls", action="store_true", help="take null facts as absent")
    add("--rows-are-facts", action="store_true", help="each line or row is the facts themselves")


def reading_of(options: Namespace) -> dict[str, Any]:
    flags = {name: getattr(options, name) for name in ("drop_nulls", "rows_are_facts")}
    return {"keep": options.keep or (), **flags}


def add_where(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--where", metavar="CONDITION", help="only the states that meet it; JSON or @FILE"
    )


def where_of(options: Namespace) -> Mapping[str, Json] | None:
    return None if options.where is None else json_argument(options.where, "--where").as_argument()


def add_budget(parser: ArgumentParser) -> None:
    parser.add_argument("--budget", metavar="SECONDS", help="for all the searches (default: 60)")


def budget_of(options: Namespace) -> dict[str, Any]:
    """The keyword argument, if the option is given."""
    return {} if options.budget is None else {"budget": seconds(options.budget, "--budget")}


def seconds(text: str, flag: str) -> float:
    try:
        return float(text)
    except ValueError:
        message = f'{flag} must be a number of seconds, not "{text}"'
        raise AgentGraphError("option-invalid", message) from None


def source_of(path: str | None) -> str | BinaryIO:
    """A path or, for `-` or none, stdin."""
    if path is not None and path != "-":
        return path
    # A thread may still be reading at exit, and must not hold a buffer's lock then.
    raw: BinaryIO = getattr(sys.stdin.buffer, "raw", sys.stdin.buffer)
    return raw


def provider_of(options: Namespace) -> Provider:
    if options.skill:
        return agent_graph.load_skill(options.skill, options.registry).loaded
    return agent_graph.load(options.manifest)


def graph_of(options: Namespace, *, cache: bool = True) -> Graph:
    return _selected(options, None, cache=cache)[1]


def _selected(options: Namespace, run: Run | None, *, cache: bool = True) -> tuple[Provider, Graph]:
    if options.skill:
        binding = agent_graph.load_skill(options.skill, options.registry)
        return binding.loaded, binding.select(options.graph, options.entry, cache=cache)
    provider = agent_graph.load(options.manifest)
    return provider, _graph_in(provider, options, run, cache=cache)


def _graph_in(
    provider: Provider, options: Namespace, run: Run | None, *, cache: bool = True
) -> Graph:
    graph, entry = options.graph, "default"
    if run and graph is None:
        run.require_provider(provider.id)
        graph, entry = run.graph, run.entry
    entry = entry if options.entry is None else options.entry
    return provider.graph(graph, entry, cache=cache)


def situation_of(options: Namespace, *, is_acted_on: bool = False) -> Situation:
    """If a Run's Graph has changed, that is an error when it `is_acted_on`, and else a warning."""
    stored: Run | State
    if names_a_stored_run(options):
        id = run_id_of(options)
        stored, provider = store_of(options).run(id).read_with_provider()
        graph = _graph_in(provider, options, stored)
    else:
        stored = _stored(options.state)
        provider, graph = _selected(options, None if isinstance(stored, State) else stored)
    facts = json_object(options.facts, "--facts")
    outcomes = json_object(options.outcomes, "--outcomes")
    given = facts, outcomes, options.authority or ()
    if isinstance(stored, State):
        if options.at is not None:
            raise AgentGraphError("usage-invalid", "--at needs a Run, by --state or --id")
        return Situation(provider, graph, stored.extended(*given))
    stored.require_provider(graph.provider_id)
    if is_its_own := (stored.graph, stored.entry) == (graph.id, graph.entry):
        stored.check_graph(provider, refuse=is_acted_on)
    else:
        warn("the Run is of another Graph or entry", graph=stored.graph, entry=stored.entry)
    state = stored.state() if options.at is None else stored.state_at(options.at)
    own = stored if is_its_own and not any(given) else None
    return Situation(provider, graph, state.extended(*given), stored.workspace or ".", own)


def _stored(given: str | None) -> Run | State:
    """A file, `-` for stdin, or the JSON text of a state."""
    if given is None:
        return State()
    if given.startswith("{") and not os.path.exists(given):
        return State.from_dict(json_object(given, "--state"))
    return agent_graph.load_state("/dev/stdin" if given == "-" else given)


def json_argument(text: str, flag: str) -> Document:
    """JSON text, or `@FILE` in JSON or YAML."""
    if text.startswith("@"):
        return read_document(text[1:], holds_states=True)
    if any("\udc80" <= character <= "\udcff" for character in text):
        raise AgentGraphError("json-invalid", f"the value of {flag} is not UTF-8")
    return parse_text(flag, text, "json-invalid", is_json=True)


def json_object(text: str | None, flag: str) -> dict[str, Json]:
    return {} if text is None else require_object(flag, json_argument(text, flag).value)


def positive_integer(text: str, flag: str) -> int:
    if not (text.isascii() and text.isdigit() and len(text) < 16 and int(text)):
        raise AgentGraphError("option-invalid", f'{flag} must be a positive integer, not "{text}"')
    return int(text)
