"""What a Run has taken before: request ids, steps under claims and names, and its digests' values.

These grow with the events, so they are no part of the head. A decision only looks them up, and
whoever keeps the events indexes them under the names that are made here.
"""

from collections.abc import Iterator
from typing import Protocol
from unicodedata import normalize

from agent_graph.runs.events import Event, SteppedLate, is_step


class Receipts(Protocol):
    def get(self, name: str, /) -> Event | None:
        """An event that gave this receipt."""


def of_request(request_id: str) -> str:
    return f"request {request_id}"


def of_claim(number: int) -> str:
    return f"claim {number}"


def of_value(path: str, fingerprint: str) -> str:
    return f"value {path} {fingerprint}"


def of_person(key: str, name: str) -> str:
    """However the name is typed, it is the same person."""
    return f"person {key} {normalize('NFKC', name).strip().casefold()}"


def receipts_in(event: Event) -> Iterator[str]:
    what = event.what
    aftermath = event.aftermath
    if event.request:
        yield of_request(event.request.id)
    if is_step(what) or (isinstance(what, SteppedLate) and not what.refusal):
        if what.claim:
            yield of_claim(what.claim)
        if event.by:
            yield of_person(what.node, event.by)
    for path, fingerprint in (*aftermath.watched.items(), *aftermath.left.items()):
        if fingerprint:
            yield of_value(path, fingerprint)
