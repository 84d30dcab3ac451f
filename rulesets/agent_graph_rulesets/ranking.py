"""Ranking: which candidate is the primary Route, and which others are listed.

It is a sort and not a decision table, since its last key is a digest of the state.
"""

from collections.abc import Sequence
from typing import Literal, Protocol, TypeVar

from agent_graph_rulesets.language import Availability

LISTED = 4  # the primary Route, and three alternatives

Standing = tuple[bool, int]
"""Lower is better. Only Route ids order candidates of equal standing."""
DecidedBy = Literal["only-candidate", "availability", "priority", "route-id"]


class Rankable(Protocol):
    standing: Standing

    def route_id(self, revision: str) -> str: ...


Ranked = TypeVar("Ranked", bound=Rankable)


def standing(availability: Availability, priority: int) -> Standing:
    return availability is not Availability.IMMEDIATE, -priority


def rank(by_standing: Sequence[Ranked], revision: str, most: int) -> list[tuple[str, Ranked]]:
    """The `most` best candidates, as pairs of Route id and candidate.

    An id costs a hash, so none is computed for a candidate whose standing rules it out.
    """
    if len(by_standing) == 1:
        return [(by_standing[0].route_id(revision), by_standing[0])]
    contenders: list[tuple[Standing, str, Ranked]] = []
    for candidate in by_standing:
        if len(contenders) >= most and candidate.standing != contenders[-1][0]:
            break
        contenders.append((candidate.standing, candidate.route_id(revision), candidate))
    contenders.sort()
    return [(route_id, candidate) for _, route_id, candidate in contenders[:most]]


def decided_by(ranked: Sequence[Rankable]) -> DecidedBy | None:
    """What ranked the first candidate ahead of the second."""
    if len(ranked) < 2:
        return "only-candidate" if ranked else None
    first, second = ranked[0].standing, ranked[1].standing
    if first == second:
        return "route-id"
    return "priority" if first[0] == second[0] else "availability"
