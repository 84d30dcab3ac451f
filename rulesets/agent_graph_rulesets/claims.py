"""Claims: who may reserve a node, and what the end of a lease does."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum
from typing import ClassVar

from agent_graph_rulesets.language import Rule, Term
from agent_graph_rulesets.retries import Retries, retries
from agent_graph_rulesets.steps import (
    CANCELLED,
    HELD,
    NOT_OFFERED,
    TAKEN,
    Admission,
    ClaimState,
    cancelled,
    claim,
    finished,
    held,
    in_doubt,
    offered,
)

own_lease = Term("own-lease")  # the lease that stands is under the claimant's name
backing_off = Term("backing-off")  # the wait before its retry is not over


@dataclass(frozen=True)
class ClaimTable:
    """Whether a node is reserved for a worker."""

    family: ClassVar[str] = "claims"
    terms: ClassVar[tuple[Term, ...]] = (cancelled, offered, held, own_lease, backing_off)

    def rules(self) -> Iterator[Rule[Admission]]:
        yield Rule("renewal", [own_lease.is_(True)], Admission(), because="it holds the node")
        yield CANCELLED
        yield Rule("not-offered", [offered.is_(False)], Admission("route-stale"), NOT_OFFERED)
        yield Rule("held-by-another", [held.is_(True)], Admission("node-claimed"), HELD)
        yield Rule(
            "too-soon",
            when=[backing_off.is_(True)],
            then=Admission("node-backing-off"),
            because="{node} has failed, and is not tried again before {not_before}",
        )
        yield TAKEN


@dataclass(frozen=True)
class LeaseTable:
    """Whether a claim may be renewed or released."""

    family: ClassVar[str] = "leases"
    terms: ClassVar[tuple[Term, ...]] = (claim,)

    def rules(self) -> Iterator[Rule[Admission]]:
        yield Rule("lease-stands", [claim.is_(ClaimState.OPEN)], Admission(), "it holds the node")
        yield Rule(
            "lease-ended",
            when=[claim.is_(ClaimState.EXPIRED)],
            then=Admission("claim-stale"),
            because="the lease of claim {claim} has ended; stop the work, or step it if it is done",
        )
        yield Rule(
            "claim-superseded",
            when=[],
            then=Admission("claim-stale"),
            because="claim {claim} does not stand: its node has become stale, or has been stepped,"
            " released or claimed again; stop the work",
        )


class Expiry(StrEnum):
    """What follows when a lease's time is up."""

    STAYS_OPEN = "stays open"
    UNVERIFIED = "unverified"
    OFFERED_AGAIN = "offered again"
    RETRIED = "retried"
    FAILED = "failed"


@dataclass(frozen=True)
class ExpiryTable:
    family: ClassVar[str] = "expiry"
    terms: ClassVar[tuple[Term, ...]] = (finished, in_doubt, retries)

    def rules(self) -> Iterator[Rule[Expiry]]:
        yield Rule("ending-is-final", [finished.is_(True)], Expiry.STAYS_OPEN, "the Run has ended")
        yield Rule(
            "nobody-knows",
            when=[in_doubt.is_(True)],
            then=Expiry.UNVERIFIED,
            because="it may have happened, so it is not handed out again",
        )
        yield Rule(
            "try-again",
            when=[retries.is_(Retries.NOT_ALLOWED)],
            then=Expiry.OFFERED_AGAIN,
            because="doing it twice does no harm",
        )
        yield Rule("last-try", [retries.is_(Retries.USED_UP)], Expiry.FAILED, "no retry is left")
        yield Rule("crash-retried", [], Expiry.RETRIED, because="it has retries left")
