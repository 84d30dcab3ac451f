"""What a Run has taken before: request ids, steps under claims, and the values of its digests.

These grow with the events, so they are no part of the head. A decision only looks them up, and
whoever keeps the events indexes them under the names that are made here.
"""

from collections.abc import Iterator, Mapping

from agent_graph.runs.events import Event, Stepped, SteppedLate

Receipts = Mapping[str, Event]


def of_request(request_id: str) -> str:
    return f"request {request_id}"


def of_claim(number: int) -> str:
    return f"claim {number}"


def of_value(path: str, fingerprint: str) -> str:
    return f"value {path} {fingerprint}"


def receipts_in(event: Event) -> Iterator[str]:
    what = event.what
    aftermath = event.aftermath
    if event.request:
        yield of_request(event.request.id)
    is_step = isinstance(what, Stepped) or (isinstance(what, SteppedLate) and not what.refusal)
    if is_step and (claim := getattr(what, "claim", None)):
        yield of_claim(claim)
    for path, fingerprint in (*aftermath.watched.items(), *aftermath.left.items()):
        if fingerprint:
            yield of_value(path, fingerprint)
