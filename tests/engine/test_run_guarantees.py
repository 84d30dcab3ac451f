"""What a Run guarantees, a story at a time. Each rule of the tables of Runs has one that needs it.

`test_every_rule_is_needed` calls these tests itself, so each takes only the fixture `provider`.
"""

import json
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

from agent_graph import RunFile
from agent_graph.api.agent import AgentSession, FileKeeper
from agent_graph.api.run import program_of
from agent_graph.runs.moves import Playing
from tests.support.host import LEASE, Host
from tests.support.providers import (
    action,
    edge,
    equals,
    exists,
    gate,
    graph,
    refused,
    repeat,
    terminal,
)
from tests.support.random_loops import verified

RELEASE = graph(
    [
        action("write", satisfiedBy=exists("sha")),
        action("test", satisfiedBy=equals("tested")),
        action("docs"),
        gate("review", "approve"),
        action("deploy", "external", satisfiedBy=exists("deployment")),
        action("smoke", satisfiedBy=equals("healthy")),
        action("undo", "external", join="any", satisfiedBy=equals("undone")),
        terminal(),
        terminal("stopped", "failed", join="any"),
    ],
    [
        *(edge("write", each) for each in ("test", "docs")),
        *(edge(each, "review") for each in ("test", "docs")),
        *(repeat(each, "write", "failed") for each in ("test", "review")),
        edge("review", "deploy"),
        edge("deploy", "smoke"),
        *(edge(each, "undo", "failed") for each in ("deploy", "smoke")),
        edge("smoke", "done"),
        edge("undo", "stopped"),
        edge("write", "stopped", "failed"),
    ],
)
A, B = {"sha": "a"}, {"sha": "b"}


def load(provider, *graphs, observed=None, **nodes):
    policy = {
        "schema": "agent-graph.policy.v1",
        "nodes": {f"main/{k}": v for k, v in nodes.items()},
    }
    policy |= {} if observed is None else {"observed": observed}
    return provider(*graphs, files={"provider.policy.yaml": policy})


def written(provider, **policy):
    return Host(load(provider, RELEASE, **policy)).step("write", patch=A)


def checked(provider, **policy):
    return written(provider, **policy).step("test", patch={"tested": True}).step("docs")


def approved(provider, **policy):
    return checked(provider, **policy).step("review")


def deployed(provider):
    return approved(provider).step("deploy", patch={"deployment": 7})


def edited(provider, old, new):
    return load(provider, json.loads(json.dumps(RELEASE).replace(old, new)))


def fork(provider, **policy):
    """Either of two Actions ends it."""
    nodes = [action("start"), action("slow", "external"), action("fast"), terminal(join="any")]
    edges = [edge(*ends) for each in ("slow", "fast") for ends in [("start", each), (each, "done")]]
    return Host(load(provider, graph(nodes, edges), **policy)).step("start")


def test_an_ending_is_final(provider):
    host = deployed(provider).step("smoke", patch={"healthy": True})
    for patch in (B, {"healthy": None}):
        with refused("run-finished"):
            host.observe(patch)
    assert host.observe({"note": "harmless"}).offered == []


def test_a_claim_that_outlives_the_run_is_logged_and_changes_nothing(provider):
    host = fork(provider)
    claim = host.claim("slow")
    host.step("fast").let_leases_end()
    before = host.run.state()
    host.step("slow", patch={"sent": True}, claim=claim.number)
    assert (host.last_event, host.run.state()) == ("step.late", before)


def test_a_doubt_that_outlives_the_run_is_refused_and_logged(provider):
    host = fork(provider)
    claim = host.claim("slow")
    host.let_leases_end().step("fast")
    with refused("run-finished"):
        host.step("slow", claim=claim.number)
    assert (host.last_event, host.outcomes["slow"]) == ("step.late", "unverified")


def test_nothing_undermines_work_in_flight(provider):
    host = approved(provider)
    claim = host.claim("deploy")
    for patch in (B, {"tested": None}):
        with refused("run-busy"):
            host.observe(patch)
    assert host.step("deploy", "failed", claim=claim.number).offered == ["undo"]


def test_a_rollback_that_is_due_comes_first(provider):
    host = deployed(provider).step("smoke", "failed")
    for patch in (B, {"healthy": True}, {"tested": None}):
        with refused("run-recovering"):
            host.observe(patch)
    assert host.observe({"undone": True}).run.evaluate(host.provider).outcome == "failed"


def test_a_lap_may_not_forget_a_rollback_that_a_requirement_hides(provider):
    nodes = [
        action("write", satisfiedBy=exists("sha")),
        action("deploy"),
        action("undo", "external", requiresFacts=equals("ready")),
        action("other", satisfiedBy=equals("other")),
        terminal(),
    ]
    edges = [edge("write", "deploy"), edge("deploy", "undo", "failed")]
    edges += [edge("write", "other"), edge("other", "done"), edge("undo", "done")]
    host = Host(load(provider, graph(nodes, edges))).step("write", patch=A).step("deploy", "failed")
    with refused("run-recovering"):
        host.observe(B)
    assert host.observe({"other": True, "ready": True}).offered == ["undo"]


def test_what_was_done_outside_stays_done(provider):
    for patch in (B, {"tested": None}):
        with refused("run-committed"):
            deployed(provider).observe(patch)
    with refused("run-committed"):
        approved(provider).observe({"deployment": 7}).observe({"deployment": None})
    again = approved(provider, deploy={"repeatable": True}).step("deploy", patch={"deployment": 7})
    assert again.observe(B).offered == ["docs", "test"]


def test_what_has_been_undone_cannot_count_as_completed(provider):
    nodes = [action("ship", satisfiedBy=equals("ok")), action("undo", "external"), action("tell")]
    edges = [edge("ship", "undo", "failed"), edge("undo", "tell"), edge("tell", "done")]
    host = Host(load(provider, graph([*nodes, terminal()], edges)))
    with refused("run-committed"):
        host.step("ship", "failed").step("undo").observe({"ok": True})


def test_a_lap_that_the_graph_asks_for_may_repeat_an_effect_and_check_says_so(provider):
    nodes = [action("write"), action("tell", "external"), action("test"), terminal()]
    edges = [edge("write", "tell"), edge("write", "test"), repeat("test", "write", "failed")]
    looping = graph(nodes, [*edges, edge("tell", "done"), edge("test", "done")])
    host = Host(load(provider, looping)).step("write").step("tell").step("test", "failed")
    assert host.step("write").offered == ["tell", "test"]
    for policy, warns in [({}, True), ({"repeatable": True}, False), ({"keep": True}, False)]:
        findings = load(provider, looping, **({"tell": policy} if policy else {})).check().findings
        assert ("external-repeated" in {each.code for each in findings}) == warns


def test_an_effect_whose_lease_ends_is_not_handed_out_again(provider):
    host = approved(provider)
    claim = host.claim("deploy")
    assert (host.let_leases_end().outcomes["deploy"], host.claim(None)) == ("unverified", None)
    host.step("deploy", patch={"deployment": 7}, claim=claim.number)
    assert (host.offered, host.attempts["deploy"]) == (["smoke"], 1)


def test_other_work_is_handed_out_again_with_the_same_key(provider):
    host = written(provider)
    first = host.claim("test")
    second = host.let_leases_end().claim("test")
    assert (second.attempt, second.idempotency_key) == (2, first.idempotency_key)
    with refused("claim-stale"):
        host.step("test", claim=first.number)
    assert host.last_event == "node.claimed"
    host.step("test", "failed", claim=second.number).step("write", patch=B)
    assert host.claim("test").idempotency_key != first.idempotency_key


def test_the_report_of_an_effect_is_logged_even_if_its_claim_is_stale(provider):
    host = approved(provider, deploy={"repeatable": True})
    first = host.claim("deploy")
    host.let_leases_end().claim("deploy")
    with refused("claim-stale"):
        host.step("deploy", claim=first.number)
    assert (host.last_event, "deploy" in host.outcomes) == ("step.late", False)


def test_one_worker_holds_a_node(provider):
    host = written(provider)
    claim = host.claim("test")
    for take in (lambda: host.claim("test", by="another"), lambda: host.step("test")):
        with refused("node-claimed"):
            take()
    for take in (lambda: host.claim("review"), lambda: host.step("review")):
        with refused("route-stale"):
            take()
    assert host.claim("test").number == claim.number


def test_a_lease_is_renewed_or_released_only_while_it_stands(provider):
    host = written(provider)
    number, events = host.claim("test").number, len(host.run.events)
    renewed = host.run.renew(number, lease=3 * LEASE, now=host.now)
    assert len(renewed.tick(now=host.now + timedelta(seconds=LEASE)).events) == events
    released = host.run.release(number, now=host.now)
    assert "main/test" not in released.status(host.provider).attempts
    with refused("claim-stale"):
        released.renew(number, now=host.now)
    with refused("claim-stale") as caught:
        host.let_leases_end().run.renew(number, now=host.now)
    assert "has ended" in caught.value.message


def test_crashes_spend_attempts_and_a_late_step_does_not(provider):
    host = Host(load(provider, RELEASE, write={"attempts": 2}))
    claim = host.claim("write")
    host.let_leases_end().step("write", patch=A, claim=claim.number)
    assert host.attempts == {"write": 1}
    host.step("test", "failed").claim("write")
    assert (host.let_leases_end().last_event, host.outcomes["write"]) == ("run.gave-up", "failed")


def test_a_late_step_with_new_work_is_no_further_attempt(provider):
    host = written(provider).step("test", "failed")
    claim = host.claim("write")
    host.let_leases_end().step("write", patch=B, claim=claim.number)
    assert host.attempts["write"] == 2


def test_a_spent_node_that_facts_bring_back_is_given_up_on(provider):
    nodes = [action("try", requiresFacts=exists("paused", False)), terminal()]
    retried = graph(nodes, [edge("try", "done"), repeat("try", "try", "partial")])

    def spent():
        host = Host(load(provider, retried, **{"try": {"attempts": 1, "then": "skipped"}}))
        return host.step("try", "partial", {"paused": 1}).observe({"paused": None})

    with refused("attempts-exhausted"):
        spent().step("try")
    assert spent().step("try", "skipped").outcomes == {"try": "skipped"}
    assert ((host := spent()).claim("try"), host.last_event) == (None, "run.gave-up")


def test_a_step_gives_only_its_own_evidence(provider):
    with refused("evidence-foreign"):
        written(provider).step("docs", patch={"tested": True})
    host = checked(provider).step("review", "failed")
    host.step("write", patch={**host.run.facts, **B})
    assert ("tested" in host.run.facts, host.offered) == (False, ["docs", "test"])


def test_a_reported_failure_stands(provider):
    host = approved(provider).step("deploy", "failed", {"deployment": 7})
    assert (host.offered, "deployment" in host.run.facts) == (["undo"], False)


def test_only_as_much_is_set_aside_as_lets_a_failure_stand(provider):
    nodes = [
        action("first", satisfiedBy=equals("built")),
        action("check", satisfiedBy=equals("built") + equals("linted") + equals("tested")),
        gate("ask"),
        terminal(),
    ]

    def failed(seen, patch):
        host = Host(load(provider, graph(nodes)), facts={"built": True})
        claim = host.claim("check")
        return set(host.observe(seen).step("check", "failed", patch, claim=claim.number).run.facts)

    assert failed({"linted": True}, {"tested": True}) == {"built", "linted"}
    assert failed({"linted": True, "tested": True}, {}) == {"built"}


def test_evidence_is_never_older_than_the_work(provider):
    early = {"tested": True, "deployment": 7}
    host = Host(load(provider, RELEASE), facts=early).step("write", patch=A)
    assert host.run.facts == {**A, "deployment": 7}
    vouched = Host(load(provider, RELEASE), facts={"tested": True})
    vouched.run = vouched.run.record("main/test", "completed")
    assert vouched.step("write", patch=A).run.facts["tested"]


def test_evidence_that_did_not_wait_for_the_work_stays(provider):
    nodes = [action("start"), action("write", satisfiedBy=exists("sha"))]
    nodes += [action("scan", join="any", satisfiedBy=equals("clean")), terminal()]
    edges = [edge("start", "write"), edge("start", "scan"), edge("write", "scan")]
    host = Host(load(provider, graph(nodes, [*edges, edge("scan", "done"), edge("write", "done")])))
    assert host.step("start").observe({"clean": True}).step("write", patch=A).run.facts["clean"]


def test_a_slip_cannot_strand_a_run(provider):
    with refused("outcome-unhandled"):
        written(provider).step("test", "partial")
    with refused("gate-requires-user"):
        checked(provider).step("review", for_user=False)


def test_the_policy_says_what_may_be_observed(provider):
    host = written(provider, observed=["tested"])
    with refused("evidence-foreign"):
        host.observe(B)
    assert host.step("test").observe({"tested": True}).offered == ["docs"]
    with refused("evidence-missing"):
        written(provider, observed=[]).step("test")


def test_an_agent_waits_for_its_evidence_and_may_report_after_it(provider):
    loaded, seen = load(provider, RELEASE), {}
    with TemporaryDirectory() as folder:
        (file := RunFile(Path(folder) / "run.json")).start(loaded.graph("main"))
        session = AgentSession(FileKeeper(file, lambda: loaded), lambda: seen)
        revision = session.next().evaluation.revision
        with refused("evidence-missing"):
            session.report("main/write", "completed", revision)
        seen.update(A)
        revision = session.next().evaluation.revision
        assert session.report("main/write", "completed", revision).route.node in ("docs", "test")


def test_a_late_answer_is_not_taken_for_a_new_question(provider):
    host = written(provider).observe(B)
    for late in (
        lambda **about: host.observe({"tested": True}, **about),
        lambda **about: host.step("docs", **about),
    ):
        with refused("answer-ambiguous"):
            late()
        with refused("about-stale"):
            late(about=A)
    with refused("answer-ambiguous"):
        host.observe(A)
    assert host.observe({"tested": True}, about=B).step("docs", about=B).offered == ["review"]
    assert host.step("review").offered == ["deploy"]


def test_after_a_lap_by_a_step_only_a_gate_must_say_what_it_is_about(provider):
    nodes = [action("write"), action("test"), action("docs"), gate("ask"), terminal()]
    edges = [edge(*ends) for n in ("test", "docs", "ask") for ends in [("write", n), (n, "done")]]
    host = Host(load(provider, graph(nodes, [*edges, repeat("test", "write", "failed")])))
    host.step("write").step("test", "failed").step("write").step("docs")
    with refused("answer-ambiguous"):
        host.step("ask")


def test_a_request_is_taken_once(provider):
    host = written(provider).observe(B, request_id="push 2", by="the webhook")
    taken = host.run
    assert host.observe(B, request_id="push 2").run == taken
    assert taken.events[-1]["detail"]["by"] == "the webhook"
    with refused("request-conflict"):
        host.observe(A, request_id="push 2")


def test_a_lap_makes_stale_what_judged_the_old_work_even_if_it_is_kept(provider):
    keep = {"keep": True}
    asked = written(provider, test=keep, docs=keep).step("docs").step("test", "failed")
    assert asked.step("write").offered == ["test"]
    judged = checked(provider, test=keep, docs=keep).observe(B)
    assert (judged.offered, judged.attempts["write"]) == (["test"], 2)


def test_a_retry_that_fails_is_not_completed_by_its_old_evidence(provider):
    nodes = [action("write", satisfiedBy=equals("a") + equals("b")), action("test"), terminal()]
    edges = [edge("write", "test"), edge("test", "done"), repeat("test", "write", "failed")]
    host = Host(load(provider, graph(nodes, edges))).step("write", patch={"a": True, "b": True})
    assert "a" not in host.step("test", "failed").step("write", "failed", {"b": False}).run.facts


def test_a_lap_leaves_what_a_fresh_node_needs_and_what_came_with_it(provider):
    nodes = [
        action("setup", satisfiedBy=equals("built")),
        action("write", satisfiedBy=exists("sha")),
    ]
    nodes += [
        action("test", satisfiedBy=equals("built") + exists("report")),
        gate("ask"),
        terminal(),
    ]
    host = Host(load(provider, graph(nodes)), facts={"built": True, **A, "report": 1})
    host.claim("ask")
    assert host.observe({**B, "report": 2}).offered == ["ask"]
    assert host.observe({"sha": "c"}).run.facts == {"built": True, "sha": "c", "_laps": 3}


def test_a_lap_leaves_a_node_that_is_beside_it(provider):
    nodes = [action("start"), action("write", satisfiedBy=exists("sha")), action("test")]
    edges = [edge("start", "write"), edge("write", "test"), repeat("test", "write", "failed")]
    edges += [edge("start", "docs"), edge("docs", "done"), edge("test", "done")]
    host = Host(load(provider, graph([*nodes, action("docs"), terminal()], edges)))
    assert host.step("start").step("docs").step("write", patch=A).observe(B).offered == ["test"]
    retried = host.step("test", "failed", about=B).step("write")
    assert (retried.offered, retried.outcomes["write"]) == (["test"], "completed")


def test_what_counts_as_done_and_as_work(provider):
    program = program_of(load(provider, RELEASE).graph("main"))

    def last(*moves):
        """The nodes that the last move counts as done, and as at work."""
        playing = Playing.start(program)
        for move in moves:
            playing, _ = playing.after_saying_what_about(move)
        now = playing.head.sequence
        by_key = playing.done_at, playing.worked_at
        return [[key.removeprefix("main/") for key in at if at[key] == now] for at in by_key]

    write, withdraw = {"step": "main/write"}, {"patch": {"sha": None}}
    assert last(write) == last({"patch": A}) == [["write"], ["write"]]
    assert last({"patch": A}, {"patch": {"tested": True}}) == [["test"], ["test"]]
    assert last({"patch": A}, {"step": "main/docs", "outcome": "failed"}) == [[], ["docs"]]
    assert last({"patch": A}, withdraw, {"patch": A}) == [["write"], []]
    assert last({"patch": A}, {"patch": B}) == [[], ["write"]]
    assert last({"patch": A}, {"claim": "main/docs"}, {"expire": "main/docs"}) == [[], []]


def test_a_digest_is_work_though_other_evidence_is_still_to_come(provider):
    nodes = [action("write", satisfiedBy=exists("sha") + equals("pushed")), terminal()]
    playing = Playing.start(program_of(load(provider, graph(nodes)).graph("main")))
    assert list(playing.after({"patch": A}).worked_at) == ["main/write"]


def test_a_finished_run_keeps_its_ending_under_any_graph(provider):
    run = fork(provider).step("fast").run
    nodes = [action("start"), action("fast"), action("more"), terminal()]
    longer = load(provider, graph(nodes))
    with refused("run-graph-changed"):
        run.evaluate(longer)
    with refused("run-finished"):
        run.migrate(longer)


def test_an_old_worker_cannot_take_a_run_back(provider):
    host, newer = written(provider), edited(provider, "Go on?", "Ship it?")
    host.run = host.run.step(newer, "main/docs", "completed")
    with refused("run-graph-changed"):
        host.step("test")
    assert host.run.migrate(host.provider).evaluate(host.provider).status_code == "actionable"


def test_a_graph_that_loses_work_or_has_a_stricter_gate_needs_a_migration(provider):
    with refused("run-graph-changed"):
        checked(provider).run.evaluate(edited(provider, '"docs"', '"manual"'))
    host = checked(provider)
    host.run = host.run.set_authorities(["approve"])
    run, stricter = host.step("review").run, edited(provider, '"approve"', '"approve.release"')
    with refused("run-graph-changed"):
        run.evaluate(stricter)
    assert run.migrate(stricter).evaluate(stricter).status_code == "waiting-user"


def test_the_proof_agrees_that_no_host_can_have_it_deployed_twice_or_unchecked(provider):
    checked_last = {
        "when": {"offered": "main/deploy"},
        "then": {"doneSince": {"main/write": "main/test"}},
    }
    results = verified(load(provider, RELEASE), {"atMostOnce": "main/deploy"}, checked_last)
    assert [each.result for each in results] == ["proved", "proved"]
