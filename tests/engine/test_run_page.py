"""What a Run's page says. How it behaves is tested in tests/browser."""

import html
import io
import re
from dataclasses import replace
from unittest.mock import Mock

import pytest

from agent_graph import Run, State
from agent_graph.explanation.drawing.picture import Snapshot, snapshots_of
from agent_graph.search import finder
from tests.support.providers import action, edge, graph, refused, repeat, terminal
from tests.support.random_graphs import random_graphs, random_states


@pytest.fixture
def work(provider):
    edges = [edge("try", "done"), repeat("try", "try", "partial")]
    policy = {"schema": "agent-graph.policy.v1", "nodes": {"main/try": {"attempts": 1}}}
    return provider(
        graph([action("try"), terminal()], edges), files={"provider.policy.yaml": policy}
    )


def words(markup):
    return html.unescape(re.sub("<.*?>", "", markup))


def facts_changed(page):
    rows = re.search("<h3>Facts</h3><ul><li>(.*?)</ul>", page.partition("<script")[0])
    return list(map(words, rows[1].split("<li>"))) if rows else []


def events_listed(page):
    return [tuple(map(words, each)) for each in re.findall("</span> (.*?)(<small.*?)</a>", page)]


@pytest.mark.parametrize("seed", range(25))
def test_states_that_flow_together_stand_where_their_traces_do(provider, seed):
    graphs = random_graphs(seed)
    program = provider(*graphs.values()).graph("main")._program
    states = [State(**each) for each in random_states(graphs, seed, 20)]
    traced = [Snapshot.of_trace(*program.trace(state)) for state in states]
    assert [each[1:] for each in snapshots_of(program, states)] == [each[1:] for each in traced]


@pytest.mark.parametrize(
    ("old", "new", "rows"),
    [
        ({"a": 1}, {"a": True}, ["a: 1 → true"]),
        ({"a": None}, {}, ["a: null → absent"]),
        ({}, {"a": {}}, ["a: absent → {}"]),
        ({"a": {"b": 1}}, {"a": [1]}, ['a: {"b":1} → [1]']),
        ({"a": ["x"]}, {"a": ["x", {"b": 2}]}, ["a.1.b: absent → 2"]),
        ({"a": {"b": 1, "c": 2}}, {"a": {"c": 2, "b": 1}}, []),
        ({}, {"a": "x" * 300}, ['a: absent → "' + "x" * 199 + "..."]),
        ({}, {"a": [0] * 60}, [*(f"a.{at}: absent → 0" for at in range(50)), "and 10 more"]),
    ],
)
def test_facts_are_shown_with_their_old_and_new_values(work, old, new, rows):
    run = Run.start(work.graph("main"), facts=old, history=True).update_facts(new, replace_all=True)
    assert facts_changed(run.explain_html(work, all_facts=True)) == rows


def test_claims_giving_up_and_resets_are_told(work):
    run, _ = Run.start(work.graph("main"), history=True).claim(work, by="ann")
    run = run.step(work, "main/try", "partial", claim=2).reset(work, "main/try")
    assert events_listed(run.explain_html(work)) == [
        ("started", "try is next"),
        ("try claimed, by ann", "try is next"),
        ("try partial, by ann", "try is next"),
        ("gave up on try, as failed", "stuck at try"),
        ("try reset", "try is next"),
    ]


def test_a_hosts_own_detail_is_never_read_as_a_lap(work):
    detail = {"lap": 3, "cleared": ["main/try"], "by": "nobody"}
    page = Run.start(work.graph("main")).record("main/try", "failed", detail).explain_html(work)
    assert "Lap" not in page and events_listed(page)[-1][0] == "try recorded as failed"


def test_a_run_with_no_events_gets_the_page_of_its_state(work):
    run = replace(Run.start(work.graph("main")), events=())
    assert run.explain_html(work) == work.graph("main").explain_html()


@pytest.mark.parametrize(("at", "code"), [(1, "run-history-missing"), (3, "run-event-missing")])
def test_it_opens_only_at_a_known_state(work, at, code):
    with refused(code):
        Run.start(work.graph("main")).patch_facts({"a": 1}).explain_html(work, at=at)


@pytest.mark.parametrize("is_of_run", [False, True])
def test_an_explanation_and_its_page_share_one_search_for_the_remedy(
    provider, monkeypatch, is_of_run
):
    chain = provider(graph([action("a"), action("b"), terminal()]))
    run = Run.start(chain.graph("main"))
    subject, given = (run, chain) if is_of_run else (chain.graph("main"), State())
    apart = subject.explain(given, "main/b"), subject.explain_html(given, "main/b")
    monkeypatch.setattr(finder, "remedy_for", search := Mock(wraps=finder.remedy_for))
    together = subject.explain(given, "main/b", html=(page := io.StringIO())), page.getvalue()
    assert together == apart and together[0].remedy
    assert search.call_count == 1
