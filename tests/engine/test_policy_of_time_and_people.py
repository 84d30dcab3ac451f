"""What a policy may say of retries, deadlines and people, and what `check` says of attempts."""

import pytest

from agent_graph.api.run import program_of
from agent_graph.runs.graph import RunGraph
from tests.engine.test_run_guarantees import RELEASE, load
from tests.engine.test_run_time_and_people import QUEUE
from tests.support.providers import action, call, edge, graph, refused, repeat, terminal

INNER = graph([action("pay", "external"), terminal()], id="inner")
OUTER = graph(
    [action("poll"), call("shop", "inner"), terminal()],
    [repeat("poll", "poll", "failed"), edge("poll", "shop"), edge("shop", "done")],
)


@pytest.mark.parametrize(
    ("key", "policy", "code", "words"),
    [
        ("shop>inner/pay", {"retries": 1}, "policy-invalid", "repeatable"),
        ("shop", {"retries": 1}, "policy-invalid", "never offered"),
        ("done", {"deadline": 5}, "policy-invalid", "never offered"),
        ("shop", {"notBy": ["main/poll"]}, "policy-invalid", "never offered"),
        ("poll", {"backoff": "5s"}, "policy-invalid", "has no retries"),
        ("poll", {"deadline": 5}, "policy-invalid", "only offer it again"),
        ("poll", {"deadline": "0s", "then": "skipped"}, "policy-invalid", "more than 0"),
        ("poll", {"deadline": "999999d", "then": "skipped"}, "policy-invalid", "at most"),
        ("poll", {"deadline": "3 weeks"}, "schema-invalid", "a duration such as"),
        ("poll", {"deadline": -1}, "schema-invalid", "deadline"),
        ("poll", {"deadline": True}, "schema-invalid", "deadline"),
        ("poll", {"notBy": ["main/pol"]}, "node-missing", "main/poll"),
        ("poll", {"notBy": ["inner/pay"]}, "policy-invalid", "no Run has both"),
        ("poll", {"notBy": ["main/done"]}, "policy-invalid", "nobody steps"),
    ],
)
def test_what_cannot_hold_is_refused(provider, key, policy, code, words):
    with refused(code) as caught:
        load(provider, OUTER, INNER, **{key: policy})
    assert words in caught.value.message


def test_a_call_makes_all_inside_it_fit_to_retry(provider):
    policies = {"shop": {"repeatable": True}, "shop>inner/pay": {"retries": 1}}
    assert load(provider, OUTER, INNER, **policies).id == "test"


@pytest.mark.parametrize(
    ("written", "seconds"),
    [(90, 90), (0.5, 0.5), ("90", 90), ("30s", 30), ("1.5m", 90), ("4 h", 14_400), ("3d", 259_200)],
)
def test_a_duration_survives_a_runs_copy_of_the_policy(provider, written, seconds):
    today = RunGraph.of(program_of(load(provider, QUEUE, call={"deadline": written}).graph("main")))
    stored = RunGraph.from_text(today.version, today.text)
    assert stored.nodes["main/call"].policy.deadline == seconds


@pytest.mark.parametrize(
    ("flow", "policies", "found"),
    [
        (QUEUE, {"call": {"attempts": 3}}, ["main/call"]),
        (QUEUE, {"pick": {"attempts": 3}, "page": {"attempts": 3}}, ["main/pick"]),
        (QUEUE, {"call": {"retries": 3}}, []),
        (RELEASE, {"write": {"attempts": 3}}, []),
    ],
)
def test_check_points_the_attempts_of_a_queue_to_retries(provider, flow, policies, found):
    findings = load(provider, flow, **policies).check().findings
    pointed = [each for each in findings if each.code == "attempts-count-successes"]
    assert [each.node for each in pointed] == found
    assert all("retries" in each.message for each in pointed)
