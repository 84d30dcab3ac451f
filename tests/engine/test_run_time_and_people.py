"""Retries, deadlines, `notBy` and cancelling, a story at a time.

`test_every_rule_is_needed` calls these tests itself, so each takes only the fixture `provider`.
"""

from pathlib import Path
from tempfile import TemporaryDirectory

from agent_graph import Run
from tests.engine.test_run_guarantees import RELEASE, A, B, load
from tests.support.host import LEASE, Host
from tests.support.providers import (
    action,
    call,
    edge,
    equals,
    gate,
    graph,
    refused,
    repeat,
    terminal,
)
from tests.support.random_loops import verified

QUEUE = graph(
    [action("pick"), action("call"), action("page"), terminal(join="any")],
    [
        edge("pick", "call", "partial"),
        edge("pick", "done"),
        repeat("call", "pick", "completed"),
        edge("call", "page", "failed"),
        edge("page", "done"),
    ],
)
REVIEW = graph(
    [
        action("write"),
        gate("ask", satisfiedBy=equals("approved")),
        action("page"),
        terminal(join="any"),
    ],
    [
        edge("write", "ask"),
        repeat("ask", "write", "failed"),
        edge("ask", "page", "skipped"),
        *(edge(each, "done") for each in ("ask", "page")),
    ],
)
APPROVED = {"approved": True}
NOT_THE_AUTHOR = {"notBy": ["main/write"]}


def at_call(provider, **policy):
    return Host(load(provider, QUEUE, call=policy)).step("pick", "partial")


def at_deploy(provider, **nodes):
    host = Host(load(provider, RELEASE, **nodes)).step("write", patch=A)
    return host.step("test", patch={"tested": True}).step("docs").step("review")


def reread(host):
    """The same host, with a Run that was read from JSON."""
    host.run = Run.from_dict(host.run.to_dict())
    return host


def test_a_failure_is_recorded_only_when_its_retries_are_used_up(provider):
    host = at_call(provider, retries=2, attempts=5)
    for _ in range(2):
        reread(host.step("call", "failed", patch={"error": "timeout"}))
        assert (host.last_event, host.offered, host.run.facts) == ("step.retried", ["call"], {})
    assert host.run.events[-1]["detail"]["patch"] == {"error": "timeout"}
    assert "This is retry 2 of 2." in host.run.explain(host.provider).history
    assert "call" not in host.attempts
    assert (host.step("call", "failed").offered, host.attempts["call"]) == (["page"], 1)


def test_each_item_of_a_queue_has_its_own_retries(provider):
    host = at_call(provider, retries=1)
    for _ in range(3):
        assert host.step("call", "failed").offered == ["call"]
        host.step("call").step("pick", "partial")


def test_an_outcome_ends_a_row_of_retries(provider):
    again = graph(
        [action("poll"), terminal()], [repeat("poll", "poll", "partial"), edge("poll", "done")]
    )
    host = Host(load(provider, again, poll={"retries": 1}))
    host.step("poll", "failed").step("poll", "partial").step("poll", "failed")
    assert host.last_event == "step.retried"


def test_a_lap_or_a_reset_ends_a_row_of_retries_and_other_changes_do_not(provider):
    host = Host(load(provider, RELEASE, test={"retries": 1}, write={"retries": 1}))
    host.step("write", patch=A).step("test", "failed").observe(B)
    assert host.step("test", "failed", about=B).last_event == "step.retried"
    host.run = host.run.reset(host.provider, "main/test", now=host.now)
    assert host.step("test", "failed").last_event == "step.retried"
    host.step("test", "failed").step("write", "failed")
    assert "write" in host.offered  # the retry of rework starts no lap, so it is still asked for
    assert host.step("write", "failed").last_event == "run.stepped"


def test_evidence_that_starts_no_lap_leaves_the_count_of_retries_as_it_is(provider):
    host = Host(load(provider, RELEASE, write={"retries": 1, "evidenceMayChange": True}))
    host.step("write", "failed").observe(A).observe(B).observe({"sha": None})
    assert host.step("write", "failed").last_event == "run.stepped"


def test_the_end_of_a_lease_is_retried_and_then_fails(provider):
    host = at_call(provider, retries=1)
    first = host.claim("call")
    host.let_leases_end()
    assert [each["type"] for each in host.run.events[-2:]] == ["claim.expired", "step.retried"]
    assert "call" not in host.attempts
    assert host.claim("call").idempotency_key == first.idempotency_key
    assert reread(host.let_leases_end()).offered == ["page"]
    assert (host.outcomes["call"], host.attempts["call"]) == ("failed", 1)


def test_a_late_failure_uses_up_no_second_retry(provider):
    for retries in (1, 2):
        host = at_call(provider, retries=retries)
        claim = host.claim("call")
        host.let_leases_end().step("call", "failed", claim=claim.number)
        for _ in range(retries):
            assert host.offered == ["call"]
            host.step("call", "failed")
        assert host.offered == ["page"]


def test_a_late_failure_after_the_last_retry_stays_a_failure(provider):
    host = at_call(provider, retries=1).step("call", "failed")
    claim = host.claim("call")
    host.let_leases_end().step("call", "failed", claim=claim.number)
    assert (host.last_event, host.offered) == ("run.stepped", ["page"])


def test_a_retried_step_that_is_sent_again_counts_once(provider):
    host = at_call(provider, retries=1)
    claim = host.claim("call")
    once = host.step("call", "failed", claim=claim.number).run
    assert host.step("call", "failed", claim=claim.number).run is once
    assert once.status(host.provider).claims == ()


def test_the_backoff_doubles(provider):
    host = at_call(provider, retries=2, backoff="1m")
    for seconds in (60, 120):
        reread(host.step("call", "failed")).wait(seconds - 1)
        assert host.claim(None) is None
        with refused("node-backing-off"):
            host.claim("call")
        claim = host.wait(1).claim(None)
        host.run = host.run.release(claim.number, now=host.now)


def test_a_deadline_runs_from_the_start_of_a_run(provider):
    host = Host(load(provider, REVIEW, write={"deadline": 60}))
    assert reread(host).wait(59).offered == ["write"]
    assert reread(host).wait(1).outcomes == {"write": "failed"}
    assert "when its deadline passed" in host.run.explain(host.provider).history[0]


def test_a_deadline_can_send_the_work_back_and_then_runs_anew(provider):
    host = Host(load(provider, REVIEW, ask={"deadline": "1h"})).wait(5000).step("write")
    assert host.wait(3599).offered == ["ask"]
    assert host.wait(1).offered == ["write"]
    assert host.step("write").wait(3599).offered == ["ask"]


def test_an_answer_after_the_deadline_is_too_late_with_or_without_a_tick(provider):
    host = Host(load(provider, REVIEW, ask={"deadline": 60, "then": "skipped"})).step("write")
    with refused("route-stale"):
        host.wait(60, ticks=False).step("ask", patch=APPROVED)
    assert host.wait(0).offered == ["page"]


def test_no_deadline_runs_during_a_claim_or_a_backoff(provider):
    host = at_call(provider, deadline=LEASE / 2, retries=1, backoff=100)
    claim = host.claim("call")
    host.wait(LEASE - 1).step("call", "failed", claim=claim.number)
    assert host.wait(100 + LEASE / 2 - 1).offered == ["call"]
    assert host.wait(1).offered == ["page"]


def test_a_deadline_starts_at_an_operators_record(provider):
    host = Host(load(provider, REVIEW, ask={"deadline": 60}))
    host.run = host.run.record("main/write", "completed", {"why": "done"}, now=host.now)
    assert reread(host).wait(60).outcomes["ask"] == "failed"


def test_the_author_cannot_approve(provider):
    host = Host(load(provider, REVIEW, ask=NOT_THE_AUTHOR)).step("write", by="Ada")
    for by in ("Ada", " ada ", "\uff21da", None, " "):
        with refused("same-person"):
            reread(host).step("ask", patch=APPROVED, by=by)
    with refused("same-person"):
        host.claim("ask", by="Ada")
    host.step("ask", "failed", by="Ada").step("write", by="Bo")
    for by in ("Ada", "Bo"):
        with refused("same-person"):
            host.step("ask", patch=APPROVED, by=by)
    assert host.step("ask", patch=APPROVED, by="Cy").offered == []


def test_a_claim_passes_over_what_its_worker_may_not_complete(provider):
    chain = graph([call("make", "inner"), action("check"), terminal()])
    inner = graph([action("write"), terminal()], id="inner")
    host = Host(load(provider, chain, inner, check={"notBy": ["main/make"]}))
    host.step("make>inner/write", claim=host.claim(None, by="one").number)
    assert host.claim(None, by="one") is None
    assert host.step("check", claim=host.claim(None, by="two").number).offered == []


def test_not_by_counts_steps_from_before_the_policy_and_before_a_rename(provider):
    host = Host(load(provider, REVIEW)).step("write", by="Ada")
    renamed = graph([action("draft"), gate("ask"), terminal()])
    host.provider = load(provider, renamed, ask={"notBy": ["main/draft"]})
    host.run = host.run.migrate(host.provider, rename={"main/write": "main/draft"})
    with refused("same-person"):
        reread(host).step("ask", by="Ada")


def test_facts_alone_cannot_pass_what_the_author_may_not(provider):
    loaded = load(provider, REVIEW, ask=NOT_THE_AUTHOR)
    with refused("same-person"):
        Host(loaded, facts=APPROVED)
    with refused("same-person"):
        Host(loaded).observe(APPROVED)
    host = Host(loaded).step("write", by="Ada").observe({"approved": False})
    with refused("same-person"):
        host.observe(APPROVED)
    assert host.step("ask", by="Bo").observe(APPROVED).run.evaluate(loaded).outcome == "completed"
    trusting = load(provider, REVIEW, observed=["approved"], ask=NOT_THE_AUTHOR)
    assert Host(trusting).step("write").observe(APPROVED).offered == []


def test_a_cancelled_run_is_as_a_finished_one(provider):
    host = Host(load(provider, RELEASE, docs={"deadline": 1})).step("write", patch=A)
    claim = host.claim("test")
    evaluation = host.run.evaluate(host.provider)
    status = reread(host.cancel(detail="not needed", by="Ada")).run.status(host.provider)
    assert (status.status, status.evaluation, status.route) == ("cancelled", evaluation, None)
    for change in (
        lambda: host.step("docs"),
        lambda: host.claim("docs"),
        lambda: host.observe({"tested": True}),
        lambda: host.run.record("main/docs", "completed"),
    ):
        with refused("run-finished"):
            change()
    cancelled = host.run
    assert host.claim(None) is None
    assert host.wait(1000).cancel().run is cancelled
    assert host.step("test", "failed", claim=claim.number).last_event == "step.late"
    host.run = host.observe({"note": "harmless"}).run.reset(
        host.provider, "main/docs", now=host.now
    )
    assert not host.step("docs").run.is_cancelled


def test_cancelling_waits_for_effects_and_rollbacks_unless_it_is_forced(provider):
    host = at_deploy(provider)
    claim = host.claim("deploy")
    with refused("run-busy"):
        host.cancel()
    assert host.run.cancel(host.provider, force=True, now=host.now).is_cancelled
    with refused("run-recovering"):
        host.step("deploy", "failed", claim=claim.number).cancel()
    with refused("run-finished"):
        host.step("undo", patch={"undone": True}).cancel(force=True)


def test_proofs_explore_retries_and_deadlines(provider):
    alone = {"without": ["failures", "observations", "new-values", "claims"]}
    once = graph([action("call"), terminal()])
    for policy, result in (({}, "proved"), ({"retries": 1}, "violated")):
        loaded = load(provider, once, call=policy)
        assert verified(loaded, {"atMostOnce": "main/call"}, **alone)[0].result == result
    bounds = verified(load(provider, once, call={"retries": 2}), {"mostSteps": 3}, {"mostSteps": 2})
    assert [each.result for each in bounds] == ["proved", "violated"]
    for policy, result in (({}, "proved"), ({"deadline": "3d"}, "violated")):
        loaded = load(provider, once, call=policy)
        assert verified(loaded, {"never": {"status": "blocked"}}, **alone)[0].result == result


def test_not_by_lets_a_proof_rely_on_the_step(provider):
    unasked = {"never": {"outcome": {"main/ask": "completed"}, "not": {"done": "main/ask"}}}
    early = {"never": {"fact": {"path": "approved", "equals": True}, "not": {"done": "main/write"}}}
    for policy, result in (({}, "violated"), (NOT_THE_AUTHOR, "proved")):
        results = verified(load(provider, REVIEW, ask=policy), unasked, early)
        assert [each.result for each in results] == ["proved", result]


def test_a_history_with_retries_deadlines_and_names_becomes_a_scenario(provider):
    ask = {"deadline": 60, **NOT_THE_AUTHOR}
    host = Host(load(provider, REVIEW, write={"retries": 2, "backoff": 5}, ask=ask))
    host.step("write", "failed").wait(5).claim("write")
    host.let_leases_end().step("write", by="Ada").wait(60).step("write", by="Ada")
    host.step("ask", patch=APPROVED, by="Bo")
    with TemporaryDirectory() as folder:
        path = host.run.write_scenario(host.provider, Path(folder, "story.yaml"))
        assert "timeout: main/ask" in path.read_text()
        assert host.provider.test(path).passed
    assert "to be tried again" in host.run.explain_html(host.provider)
