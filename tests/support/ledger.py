"""Runs for workers to be killed in, and the check that what they were told is what was kept."""

from collections import Counter

from tests.support.providers import action, edge, graph, terminal


def payments(provider):
    """`pay` is one-off. If nobody knows whether it happened, the Run ends in doubt."""
    nodes = [action("quote"), action("pay", "external"), action("file"), terminal()]
    edges = [*graph(nodes)["edges"], edge("pay", "doubt", "unverified")]
    return provider(graph([*nodes, terminal("doubt", "failed")], edges))


def check_against(store, lines):
    """The lines are `handed` or `answered`, with a Run's id, a key and a claim; or an `error`."""
    said = [tuple(line.split()) for line in lines]
    recorded = Counter(
        (run.id, event["node"], str(event["detail"]["claim"]))
        for run in store.list(limit=10_000).runs
        for event in store.run(run.id).events()
        if event["type"] in ("run.stepped", "step.late")
    )
    answered = {each[1:] for each in said if each[0] == "answered"}
    assert answered
    assert answered <= recorded.keys(), "an answered step is lost"
    assert set(recorded.values()) == {1}, "a step is recorded twice"
    paid = Counter(each[1] for each in said if each[0] == "handed" and each[2] == "main/pay")
    assert set(paid.values()) == {1}, "a one-off Action was handed out twice"
    return {each[1] for each in said if each[0] == "error"}
