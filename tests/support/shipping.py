"""A small Provider with all that a lap meets: a digest, checks, a Gate and a rollback."""

from tests.support.providers import (
    action,
    call,
    edge,
    equals,
    exists,
    gate,
    graph,
    repeat,
    terminal,
)
from tests.support.random_loops import policy_file

DEPLOY = graph(
    [
        action("apply", "external"),
        action("undo", "external"),
        terminal(),
        terminal("undone", "failed"),
    ],
    [edge("apply", "done"), edge("apply", "undo", "failed"), edge("undo", "undone")],
    "deploy",
)
SHIP = graph(
    [
        action("write", satisfiedBy=exists("change.sha"), priority=2),
        action("lint", satisfiedBy=equals("ci.lint"), priority=1),
        action("test", satisfiedBy=equals("ci.test"), requiresFacts=exists("offline", False)),
        gate("review", satisfiedBy=equals("review.approved")),
        call("live", "deploy"),
        terminal(),
        terminal("stopped", "failed", join="any"),
    ],
    [
        *(edge("write", check) for check in ("lint", "test")),
        *(edge(check, "review") for check in ("lint", "test")),
        *(repeat(check, "write", "failed") for check in ("test", "review")),
        *(edge(source, "stopped", "failed") for source in ("write", "live")),
        edge("review", "live"),
        edge("live", "done"),
    ],
)
APPLY, UNDO = "main/live>deploy/apply", "main/live>deploy/undo"
CHECKED = {"change": {"sha": "a"}, "ci": {"lint": True, "test": True}}


def shipping(provider, **policy):
    nodes = {f"main/{name}": fields for name, fields in policy.items()}
    return provider(SHIP, DEPLOY, files=policy_file(nodes))


def offered(run, provider):
    evaluation = run.evaluate(provider)
    routes = filter(None, [evaluation.primary_route, *evaluation.alternative_routes])
    return sorted(route.node for route in routes)
