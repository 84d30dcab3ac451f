"""A Run's claims and timeline, as people read them."""

from collections.abc import Iterator
from itertools import pairwise

from agent_graph import Claim, Timeline, TimelineStep
from agent_graph.core.keys import short_name
from agent_graph_cli.output import Line, Span, coloured, columns


def claim_line(claim: Claim) -> Line:
    holder = f" by {claim.by}" if claim.by else ""
    terms = f"attempt {claim.attempt}, until {claim.expires_at}"
    return f"claim {claim.number}: {claim.node}{holder}, {terms}"


def timeline_lines(timeline: Timeline, graph: str) -> Iterator[Line]:
    """A line for each event. The last column is filled only where the answer changed."""

    def answer(step: TimelineStep) -> str:
        if step.primary is None:
            return step.status_code or "not known"
        name = short_name(step.primary, graph)
        verb = "waits for a user" if step.status_code == "waiting-user" else "is next"
        return f"{name} {verb}"

    steps, rows = timeline.steps, list[list[Span]]()
    for step, (before, now) in zip(steps, pairwise(["", *map(answer, steps)]), strict=True):
        number = str(step.sequence).rjust(len(str(len(steps))))
        words = step.type, short_name(step.node or "", graph), step.outcome
        event = " ".join(filter(None, words))
        rows.append([number, (step.at, "dim"), event, coloured(now) if now != before else ""])
    yield from columns(rows, "")
    if stuck := next((step for step in steps if step.sequence == timeline.stuck_since), None):
        is_exact = stuck is steps[0] or steps[steps.index(stuck) - 1].known
        since = f"stuck since event {stuck.sequence}, at {stuck.at}"
        yield [(since if is_exact else f"{since}, or before", "bold red")]
    if steps and not steps[0].known:
        yield "Its events do not tell the earliest states. run start --history keeps them all."
