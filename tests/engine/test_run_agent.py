"""What the MCP server does for an agent, without the protocol. A new session is a restart."""

import pytest

from agent_graph import RunFile
from agent_graph.api.agent import AgentSession, FileKeeper
from tests.support.providers import action, edge, equals, exists, gate, graph, refused, terminal
from tests.support.shipping import APPLY, CHECKED, UNDO, shipping

APPROVED = {**CHECKED, "review": {"approved": True}}


class Host:
    def __init__(self, provider, folder):
        self.provider, self.seen, self.file = provider, {}, RunFile(folder / "run.json")
        self.file.start(provider.graph("main"))
        self.restart()

    def restart(self):
        self.session = AgentSession(FileKeeper(self.file, lambda: self.provider), lambda: self.seen)

    def next(self):
        self.status = self.session.next()
        return self.status.route and self.status.route.node

    def report(self, key, outcome="completed"):
        key = key if "/" in key else f"main/{key}"
        self.status = self.session.report(key, outcome, self.status.evaluation.revision)
        return self.status.route and self.status.route.node


@pytest.fixture
def host(provider, tmp_path):
    return Host(shipping(provider), tmp_path)


def test_a_restart_does_not_bring_back_a_revoked_approval(host):
    host.seen = APPROVED
    assert host.next() == "apply"
    run = host.file.patch_facts({"review": None})
    host.restart()
    assert (host.next(), host.file.read()) == ("review", run)


@pytest.mark.parametrize(
    "review", [{}, {"review": {}}, {"review": None}, {"review": {"approved": None}}]
)
def test_what_is_removed_from_the_file_is_removed_from_the_run(host, review):
    host.seen = APPROVED
    host.next()
    host.seen = CHECKED | review
    host.restart()
    assert host.next() == "review"


def test_evidence_that_was_set_aside_returns_only_with_its_report(host):
    host.seen = {**CHECKED, "ci": {"lint": True}}
    host.next()
    host.report("test", "failed")
    host.seen = {"change": {"sha": "b"}, "ci": {"lint": True}}
    assert host.report("write") == "lint"
    assert host.status.attempts == {"main/test": 1, "main/write": 1}
    host.restart()
    assert host.next() == "lint"
    assert host.report("lint") == "test"


def test_a_report_from_before_an_upstream_lap_is_stale(host):
    host.seen = {"change": {"sha": "a"}}
    host.next()
    host.report("test", "failed")
    host.report("write")
    host.seen = {"change": {"sha": "b"}, "ci": {"lint": True}}
    with refused("route-revision-stale"):
        host.report("lint")


def test_new_work_does_not_displace_a_rollback_or_reopen_the_run(host):
    host.seen = APPROVED
    host.next()
    host.report(APPLY, "failed")
    host.seen = APPROVED | {"change": {"sha": "b", "title": "new"}}
    assert host.next() == "undo"
    assert host.file.read().facts["change"] == {"sha": "a", "title": "new"}
    assert (host.report(UNDO), host.status.evaluation.outcome) == (None, "failed")
    assert host.file.read().facts["change"]["sha"] == "a"
    assert host.status.unapplied


@pytest.mark.parametrize(
    ("outcome", "code", "advice"),
    [
        ("partial", "outcome-unhandled", "completed or failed"),
        ("completed", "evidence-missing", "change.sha exists"),
    ],
)
def test_a_slip_changes_nothing_and_says_what_would_do(host, outcome, code, advice):
    host.next()
    before = host.file.read()
    with refused(code) as caught:
        host.report("write", outcome)
    assert (advice in caught.value.message, host.file.read()) == (True, before)


def test_an_edge_on_unverified_takes_a_report_without_evidence(provider, tmp_path):
    nodes = [action("send", satisfiedBy=equals("sent")), action("look"), terminal(join="any")]
    edges = [edge("send", "done"), edge("send", "look", "unverified"), edge("look", "done")]
    (host := Host(provider(graph(nodes, edges)), tmp_path)).next()
    assert host.report("send") == "look"


def test_a_gate_that_is_added_meanwhile_is_not_stepped_past(provider, tmp_path):
    (host := Host(provider(graph([action("a"), action("b"), terminal()])), tmp_path)).next()
    host.report("a")
    host.provider = provider(graph([action("a"), gate("ask"), action("b"), terminal()]))
    with refused("route-revision-stale"):
        host.report("b")
    assert host.next() == "ask"


def test_a_policy_that_is_edited_meanwhile_governs_the_next_observation(host, provider):
    host.seen = APPROVED
    host.next()
    host.report(APPLY)
    host.provider = shipping(provider, write={"evidenceMayChange": True})
    host.seen = APPROVED | {"change": {"sha": "b"}}
    assert (host.next(), host.status.evaluation.outcome) == (None, "completed")


def test_evidence_in_an_array_does_not_return_when_another_item_changes(provider, tmp_path):
    nodes = [
        action("write", satisfiedBy=exists("sha")),
        action("test", satisfiedBy=equals("jobs.0.ok")),
        gate("ask"),
        terminal(),
    ]
    (host := Host(provider(graph(nodes)), tmp_path)).next()
    host.seen = {"sha": "a", "jobs": [{"ok": True}]}
    assert host.report("write") == "ask"
    for jobs in ([{"ok": True}], [{"ok": True}, {"ok": False}]):
        host.seen = {"sha": "b", "jobs": jobs}
        assert host.next() == "test"
    assert host.report("test") == "ask"
    assert host.file.read().facts["jobs"] == jobs
