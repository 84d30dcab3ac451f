"""The public interface is whole: typed, documented, copyable, and kind to wrong arguments."""

import copy
import dataclasses
import inspect
import io
import itertools
import json
import pickle
import shutil
import typing
from contextlib import suppress
from types import SimpleNamespace

import pytest

import agent_graph
from agent_graph import AgentGraphError, ResourceLocation, Run, RunFile, State
from tests.support.providers import (
    EXAMPLES,
    action,
    call,
    edit,
    equals,
    exists,
    graph,
    refused,
    terminal,
)

PUBLIC = {name: getattr(agent_graph, name) for name in agent_graph.__all__}
CLASSES = [each for each in PUBLIC.values() if inspect.isclass(each) and each is not typing.Any]
FUNCTIONS = [each for each in PUBLIC.values() if inspect.isfunction(each)]
REVISION = "sha256:" + "0" * 64


def methods_of(owner):
    members = (getattr(owner, name) for name in vars(owner) if not name.startswith("_"))
    members = (each.fget if isinstance(each, property) else each for each in members)
    return [each for each in members if inspect.isfunction(each) or inspect.ismethod(each)]


METHODS = [method for owner in CLASSES for method in methods_of(owner)]


def classes_in(hint):
    yield from [hint] if inspect.isclass(hint) else []
    for argument in typing.get_args(hint):
        yield from classes_in(argument)


def test_every_type_that_is_returned_is_exported():
    hints = [typing.get_type_hints(each)["return"] for each in FUNCTIONS + METHODS]
    for owner in CLASSES:
        hints += [hint for name, hint in typing.get_type_hints(owner).items() if name[0] != "_"]
    returned = {each for hint in hints for each in classes_in(hint)}
    assert {each for each in returned if each.__module__.startswith("agent_graph")} <= set(CLASSES)
    assert {"Outcome", "RouteSummary", "Remedy", "TestReport"} <= {c.__name__ for c in returned}


def test_every_type_that_is_taken_is_exported():
    hints = [hint for each in FUNCTIONS + METHODS for hint in typing.get_type_hints(each).values()]
    taken = {each for hint in hints for each in classes_in(hint)}
    assert {each for each in taken if each.__module__.startswith("agent_graph")} <= set(CLASSES)


def test_every_function_and_method_has_a_docstring():
    assert [each.__qualname__ for each in FUNCTIONS + METHODS if not inspect.getdoc(each)] == []


@pytest.fixture
def world(weekly):
    """One of everything that a host may hold."""
    provider, notes = agent_graph.load(), agent_graph.load(EXAMPLES / "release-notes/provider.yaml")
    report, desk = provider.graph("report"), EXAMPLES / "support-desk/desk.json"
    return SimpleNamespace(
        provider=provider,
        notes=notes,
        report=report,
        desk=agent_graph.load(desk),
        document=agent_graph.ExecutionGraph.from_json(desk.read_text()),
        run=RunFile("run.json").start(report),
        binding=agent_graph.load_skill("skills/report/SKILL.md"),
        request=notes.locate("resources/issues.yaml", revision=REVISION),
    )


COPIERS = [copy.copy, copy.deepcopy, lambda value: pickle.loads(pickle.dumps(value))]


@pytest.mark.parametrize("copier", COPIERS)
def test_every_record_can_be_copied(world, weekly, copier):
    report, provider = world.report, world.provider
    edited = shutil.copytree(weekly, weekly.with_name("edited"))
    edit(edited / "graphs/report.yaml", "equals: true", "equals: false")
    edit(weekly / "tests/1-new-week.yaml", "actionable", "blocked")
    records = [
        *(State({"a": [1]}, {"report/draft": "failed"}, ["x"]), report.evaluate(), report.route()),
        *(report.explain(node="report/publish"), world.desk.graph().explain(), report.rules()),
        report.batch("states.jsonl"),
        report.diff(agent_graph.load(edited / "provider.yaml").graph("report")),
        *(provider.inspect(), provider.test(coverage=True), provider.check(), provider.build()),
        *(provider.codes(), provider.locate_code(provider.codes().codes[0]["code"])),
        *(*provider.graphs().values(), *provider.actions().values(), world.document),
        *(world.run, world.binding, world.request),
    ]
    for record in records:
        twin = copier(record)
        assert json.dumps(twin.to_dict()) == json.dumps(record.to_dict())
        assert str(twin) == str(record)
        assert twin == record or not dataclasses.is_dataclass(record)


@pytest.mark.parametrize("copier", COPIERS)
def test_providers_and_graphs_can_be_copied_and_then_need_no_file(world, weekly, copier):
    expected = world.report.explain(node="report/publish")
    shutil.rmtree(weekly / "graphs")
    for report in (copier(world.report), copier(world.provider).graph("report")):
        assert report.explain(node="report/publish") == expected
    desk = world.desk.graph()
    assert copier(desk).evaluate() == copier(world.desk).graph().evaluate() == desk.evaluate()


def test_reprs_say_which_one_it_is(world, weekly):
    assert repr(world.provider).startswith(
        f"<Provider {world.provider.id!r} {world.provider.version},"
    )
    assert (
        repr(world.report) == f"<Graph 'report' of {world.provider.id!r}, from the entry 'default'>"
    )
    assert repr(RunFile("run.json")) == f"RunFile('{weekly}/run.json')"


JUNK = [None, 7, 1.5, b"bytes", object(), [[]], [{"id": 1}], {1: object()}, "\0"]


def test_a_wrong_argument_is_accepted_or_is_our_error(world, weekly):
    result = {"schema": "agent-graph.host-action-result.v1"}
    right = {
        **dict.fromkeys(("graph", "id", "name"), "graph"),
        **dict.fromkeys(("output", "to", "cache", "directory", "folder"), "out"),
        **dict.fromkeys(("into", "workspace"), "."),
        "skill": "skills/report/SKILL.md",
        "scripts": ["codes.yaml"],
        "workflow": "codes.yaml",
        "location": world.request,
        "result": result,
        "other": world.report,
        "states": [{}],
        "source": "states.jsonl",
        "resource": "resources/changes.yaml",
        "revision": REVISION,
        "key": "report/draft",
        "outcome": "failed",
        "checkpoint": "run.json",
        "code": "x",
        "provider": world.provider,
        "facts": {},
        "authorities": [],
        "value": {},
        "text": "{}",
        "written": {},
    }
    holders = [world.provider, world.notes, world.desk, world.report, world.desk.graph()]
    holders += [world.run, world.binding, world.document, world.request, RunFile("run.json")]
    holders += [State(), world.document.nodes[0]]
    calls = [*FUNCTIONS, State, RunFile]
    for holder in holders:
        owner = next(each for each in type(holder).__mro__ if each in CLASSES)
        calls += [getattr(holder, method.__name__) for method in methods_of(owner)]
    raw = set()
    for function in filter(callable, calls):
        parameters = inspect.signature(function).parameters.values()
        named = [
            each for each in parameters if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
        ]
        given = {p.name: right.get(p.name, "x") for p in named if p.default is p.empty}
        if function.__name__ == "start":
            is_pure = function.__self__ is agent_graph.Run
            function, given = (
                function if is_pure else RunFile("new.json").start,
                {"graph": world.report},
            )
        for parameter, junk in itertools.product(named, JUNK):
            try:
                with suppress(AgentGraphError):
                    if isinstance(answer := function(**{**given, parameter.name: junk}), map):
                        list(answer)
            except Exception as error:
                raw.add(f"{function.__qualname__}({parameter.name}={junk!r}): {error!r}")
    assert not raw, "\n".join(sorted(raw))


def test_a_state_may_be_given_as_a_map(world):
    report, given = world.report, {"facts": {"report": {"digest": "d"}}, "authorities": ["a"]}
    assert report.evaluate(given) == report.evaluate(State(**given)) != report.evaluate()
    assert report.route(given) == report.route(State(**given))
    assert report.evaluate(world.run.to_dict()) == world.run.evaluate(world.provider)
    with refused("state-invalid") as caught:
        report.evaluate({"fact": {}})
    assert 'did you mean "facts"' in caught.value.message


@pytest.mark.parametrize("stream", [io.BytesIO(b"{}\n{}"), io.StringIO("{}\n{}")])
def test_diff_reads_a_stream(report, stream):
    assert report.diff(report, stream).states == 2


def test_what_a_host_stores_can_be_read_again(world):
    file = world.notes.locate("resources/style.md")
    for record in (State({"a": 1}, {"b": "failed"}, ["c"]), world.run, world.request, file):
        assert type(record).from_dict(json.loads(json.dumps(record.to_dict()))) == record
    digest = agent_graph.host_input_digest
    assert digest(world.request.to_dict()) == digest(world.request)
    for record_type in (Run, ResourceLocation):
        with refused("schema-invalid"):
            record_type.from_dict({"id": "x"})


def test_validating_against_a_published_schema(report):
    agent_graph.validate_schema("evaluation", report.evaluate())
    route = report.route().to_dict()
    agent_graph.validate_schema("route", route)
    with refused("schema-invalid") as caught:
        agent_graph.validate_schema("route", {**route, "routeId": 1, "extra": 2})
    assert len(caught.value.diagnostics) == 2
    with refused("schema-type-unknown"):
        agent_graph.validate_schema("rout", route)


def test_a_host_can_read_the_definitions_and_cannot_change_them(provider):
    inner = graph([action("b", "external", requiresFacts=exists("a.b")), terminal()], id="inner")
    nodes = [
        action("a", satisfiedBy=equals("z", 1) + equals("a.b")),
        call("in", "inner"),
        terminal(),
    ]
    loaded = provider(graph(nodes), inner, version="2.1.0")
    main = loaded.graphs()["main"]
    assert (loaded.version, list(main.nodes)) == ("2.1.0", ["a", "in", "done"])
    assert main.nodes["in"].calls == ("inner", "default")
    assert [(edge.source, edge.target) for edge in main.edges] == [("a", "in"), ("in", "done")]
    assert [loaded.actions()[name].command for name in main.nodes["a"].actions] == ["true"]
    assert {
        path: [c.wording for c in checks] for path, checks in loaded.fact_paths("main").items()
    } == {
        "a.b": ["is true", "exists"],
        "z": ["is 1"],
    }
    assert list(loaded.fact_paths("inner")) == ["a.b"]
    main.entrypoints.clear()
    assert loaded.graph("main").evaluate().primary_route.node == "a"
