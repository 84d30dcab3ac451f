"""Taking away any rule of the tables of Runs fails a test of their guarantees."""

import json
from itertools import count

import pytest

import agent_graph
from agent_graph.runs.rules.tables import decider
from agent_graph_rulesets import (
    answers,
    claims,
    evidence,
    guarantees,
    laps,
    people,
    progress,
    retries,
    steps,
    versions,
)
from tests.engine import test_run_guarantees, test_run_time_and_people
from tests.support.providers import write_provider

TABLES = [
    each
    for module in (
        answers,
        claims,
        evidence,
        guarantees,
        laps,
        people,
        progress,
        retries,
        steps,
        versions,
    )
    for each in vars(module).values()
    if isinstance(each, type) and hasattr(each, "rules") and each.__module__ == module.__name__
]
STORIES = [
    test
    for module in (test_run_guarantees, test_run_time_and_people)
    for name, test in vars(module).items()
    if name.startswith("test_")
]


@pytest.fixture(scope="module")
def shared_provider(tmp_path_factory):
    folder, numbers, loaded = tmp_path_factory.mktemp("providers"), count(), {}

    def load(*graphs, **more):
        if (key := json.dumps([graphs, more])) not in loaded:
            manifest = write_provider(folder / f"p{next(numbers)}", *graphs, **more)
            loaded[key] = agent_graph.load(manifest)
        return loaded[key]

    return load


@pytest.mark.slow
@pytest.mark.parametrize(
    ("table", "name"),
    [(table, rule.name) for table in TABLES for rule in table().rules()],
    ids=lambda each: getattr(each, "__name__", each),
)
def test_a_story_fails_without_the_rule(shared_provider, monkeypatch, request, table, name):
    others = [rule for rule in table().rules() if rule.name != name]
    monkeypatch.setattr(table, "rules", lambda _: iter(others))
    decider.cache_clear()
    request.addfinalizer(decider.cache_clear)
    with pytest.raises(
        (AssertionError, LookupError, agent_graph.AgentGraphError, pytest.fail.Exception)
    ):
        for story in STORIES:
            story(shared_provider)
