"""The head of a Run: all that a decision needs to know of it.

Its size depends on the Graph and the facts, and not on the number of events. A file has no place
for most of it but the events, so there it is folded from them.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields
from typing import NamedTuple

from agent_graph.core.keys import is_within
from agent_graph.core.serialisation import Json
from agent_graph.records.state import State
from agent_graph.runs.deltas import merge_patched
from agent_graph.runs.events import (
    Aftermath,
    Cancelled,
    Claimed,
    Event,
    Expired,
    GaveUp,
    Migrated,
    Observed,
    Recorded,
    Released,
    Renewed,
    Retried,
    Started,
    Stepped,
    SteppedLate,
    WasReset,
    is_step,
    renamed_key,
    with_keys_renamed,
)
from agent_graph.runs.graph import RunGraph
from agent_graph_rulesets.language import Outcome


class Lease(NamedTuple):
    """A claim that a step can still bring. Once it `is_expired`, others may take the node."""

    number: int
    holder: str
    claim: Claimed
    is_expired: bool = False
    earlier_numbers: tuple[int, ...] = ()  # in some stored Runs, each renewal has a number

    def has_number(self, number: int) -> bool:
        return number == self.number or number in self.earlier_numbers


class Standing(NamedTuple):
    """The event that gave a node the outcome that it still has."""

    sequence: int
    gave_up: bool = False
    authority: str | None = None  # the one that passed a Gate
    timed_out: bool = False


@dataclass(eq=False, repr=False)
class Head:
    """Maps and sets are by state key, unless noted. Only `after` changes it, in a copy."""

    run: str  # what tells it from every other Run: its nonce, or else its id
    entry: str
    state: State
    sequence: int = 0  # of the last event
    version: str | None = None  # of the Graph that it goes by
    graphs: dict[str, str] = field(default_factory=dict)  # by version: all that it has gone by
    laps: int = 0
    attempts: dict[str, int] = field(default_factory=dict)
    standing: dict[str, Standing] = field(default_factory=dict)
    stale: dict[str, tuple[str, int]] = field(default_factory=dict)  # why, and at which event
    leases: dict[str, Lease] = field(default_factory=dict)
    # A number that changes whenever the node's next work is another piece of work.
    pieces: dict[str, int] = field(default_factory=dict)
    outdated: set[str] = field(default_factory=set)  # a lap has made it stale, at some time
    interrupted: set[str] = field(default_factory=set)  # its next step may be about earlier work
    seen_first: set[str] = field(default_factory=set)  # facts completed it, and no report has come
    watched: dict[str, str] = field(default_factory=dict)  # by path: its last value's fingerprint
    set_aside: dict[str, Json] = field(default_factory=dict)  # by path, while that is empty
    observed: Json = field(default_factory=dict)  # fingerprints of the host's file, as last taken
    retries: dict[str, int] = field(default_factory=dict)  # in a row
    not_before: dict[str, str] = field(default_factory=dict)  # when its latest backoff ends
    deadlines_from: dict[str, str] = field(default_factory=dict)  # while its time is running
    # The keys under which a node's steps were logged, which a migration may have renamed since.
    stepped_as: dict[str, tuple[str, ...]] = field(default_factory=dict)
    is_cancelled: bool = False

    @property
    def is_guarded(self) -> bool:
        """Whether the guarantees hold: they do from its first step, claim or migration."""
        return self.version is not None

    @property
    def open_leases(self) -> dict[str, Lease]:
        return {key: lease for key, lease in self.leases.items() if not lease.is_expired}

    def stored_graph(self) -> RunGraph | None:
        if self.version is None:
            return None
        return RunGraph.from_text(self.version, self.graphs.get(self.version, ""))

    def after(self, events: Iterable[Event], state: State) -> "Head":
        """The head after these events, which have led to this state."""
        head = object.__new__(Head)
        members = head.__dict__ = vars(self) | {"state": state}
        for name in _CONTAINERS:
            members[name] = members[name].copy()
        for event in events:
            head._note(event)
        return head

    def _note(self, event: Event) -> None:
        what = event.what
        number = event.sequence
        self.sequence = number
        # A lease outlives the lap that its own end starts, so that its late step can settle it.
        expiring = self.leases.get(what.node) if isinstance(what, Expired) else None
        self._note_aftermath(event.aftermath, number)
        if is_step(what) and what.node not in (keys := self.stepped_as.get(what.node, ())):
            self.stepped_as[what.node] = (*keys, what.node)
        match what:
            case Started():
                self.run = what.nonce or self.run
            case Retried():
                self._note_retry(what)
            case Stepped():
                self._note_outcome(what.node, Standing(number, authority=what.authority))
                self.interrupted.discard(what.node)
                if what.outcome is Outcome.COMPLETED:
                    self._next_piece(what.node)
                if event.aftermath.attempts is None:  # in some stored Runs, steps have no counts
                    self.attempts[what.node] = self.attempts.get(what.node, 0) + 1
            case Observed():
                if what.observed:
                    self.observed = merge_patched(self.observed, what.observed)
                self.seen_first.update(what.seen_first)
            case Claimed():
                self._note_claim(what, number, event.by or "")
            case Renewed():
                lease = self.leases[what.node]
                renewed = lease.claim._replace(expires_at=what.expires_at)
                self.leases[what.node] = lease._replace(claim=renewed)
            case Released():
                self.leases.pop(what.node, None)
            case Expired():
                self._note_expiry(what, number, expiring)
            case SteppedLate():
                self.seen_first.discard(what.node)
                if what.claim and not what.refusal:
                    self.leases.pop(what.node, None)
            case GaveUp():
                self._note_outcome(what.node, Standing(number, True, timed_out=what.timed_out))
            case Recorded():
                self.standing.pop(what.node, None)
                self._note_retry_counts({what.node: 0})
            case Cancelled():
                self.is_cancelled = True
            case WasReset():
                self.is_cancelled = False
                self.attempts = _outside(self.attempts, what.node)
                self.leases = _outside(self.leases, what.node)
            case Migrated():
                self._rename(what.renamed)
        if clocks := event.aftermath.deadlines_from:  # after any renames, whose new keys it has
            self.deadlines_from = merge_patched(self.deadlines_from, clocks)

    def _note_aftermath(self, aftermath: Aftermath, number: int) -> None:
        if graph := aftermath.graph:
            self.version = graph.version
            if graph.text is not None:
                self.graphs[graph.version] = graph.text
        if aftermath.attempts:
            self.attempts.update(aftermath.attempts)
        self._note_retry_counts(aftermath.retries)
        if aftermath.watched:
            self.watched = merge_patched(self.watched, aftermath.watched)
        self.set_aside.update(aftermath.set_aside)
        for path in aftermath.returned:
            self.set_aside.pop(path, None)
        for key in aftermath.cleared:
            self.standing.pop(key, None)
        if aftermath.lap is not None:
            self.laps = aftermath.lap
            self._note_laps(aftermath, number)

    def _note_laps(self, aftermath: Aftermath, number: int) -> None:
        for key, because in aftermath.stale.items():
            self.stale[key] = because, number
            self.leases.pop(key, None)
            self.seen_first.discard(key)
            if key not in aftermath.laps:
                # A claim on rework already counts as the next piece, so that one is skipped.
                self._next_piece(key, 2)
        for key in aftermath.laps:
            self._next_piece(key)
            if lease := self.leases.get(key):  # the rework that its askers requested is done
                self.leases[key] = lease._replace(claim=lease.claim._replace(askers=()))
        if aftermath.laps:
            self.outdated.update(aftermath.outdated, aftermath.stale)
        self.interrupted.update(aftermath.interrupted)

    def _note_retry_counts(self, counts: Mapping[str, int]) -> None:
        for key, count in counts.items():
            self.not_before.pop(key, None)
            if count:
                self.retries[key] = count
            else:
                self.retries.pop(key, None)

    def _note_retry(self, retry: Retried) -> None:
        if retry.not_before:
            self.not_before[retry.node] = retry.not_before
        if retry.outcome:
            self.leases.pop(retry.node, None)
            self.interrupted.discard(retry.node)

    def _note_outcome(self, key: str, standing: Standing) -> None:
        self.standing[key] = standing
        self.stale.pop(key, None)
        self.leases.pop(key, None)
        self.seen_first.discard(key)

    def _note_claim(self, claim: Claimed, number: int, holder: str) -> None:
        numbers: tuple[int, ...] = ()
        if (last := self.leases.get(claim.node)) and last.holder == holder and not last.is_expired:
            numbers = (*last.earlier_numbers, last.number)
        claim = claim._replace(askers=tuple(claim.askers))
        self.leases[claim.node] = Lease(number, holder, claim, earlier_numbers=numbers)
        self.pieces.setdefault(claim.node, 0)

    def _note_expiry(self, expiry: Expired, number: int, lease: Lease | None) -> None:
        if expiry.outcome:
            self._note_outcome(expiry.node, Standing(number))
        if lease:
            askers = () if expiry.outcome else lease.claim.askers
            claim = lease.claim._replace(askers=askers)
            self.leases[expiry.node] = lease._replace(claim=claim, is_expired=True)

    def _next_piece(self, key: str, by: int = 1) -> None:
        if key in self.pieces:  # only a node that has been claimed has had a key
            self.pieces[key] += by

    def _rename(self, renames: Mapping[str, str]) -> None:
        def renamed(keys: Iterable[str]) -> list[str]:
            return [renamed_key(key, renames) for key in keys]

        self.attempts = with_keys_renamed(self.attempts, renames)
        self.standing = with_keys_renamed(self.standing, renames)
        self.stale = with_keys_renamed(self.stale, renames)
        self.pieces = with_keys_renamed(self.pieces, renames)
        self.retries = with_keys_renamed(self.retries, renames)
        self.not_before = with_keys_renamed(self.not_before, renames)
        self.deadlines_from = with_keys_renamed(self.deadlines_from, renames)
        stepped_as, self.stepped_as = self.stepped_as, {}
        for new, keys in zip(renamed(stepped_as), stepped_as.values(), strict=True):
            self.stepped_as[new] = (*self.stepped_as.get(new, ()), *keys)
        self.outdated = set(renamed(self.outdated))
        self.interrupted = set(renamed(self.interrupted))
        self.seen_first = set(renamed(self.seen_first))
        self.leases = {
            key: lease._replace(
                claim=lease.claim._replace(node=key, askers=tuple(renamed(lease.claim.askers)))
            )
            for key, lease in with_keys_renamed(self.leases, renames).items()
        }


_CONTAINERS = [each.name for each in fields(Head) if each.default_factory in (dict, set)]


def _outside(by_key: Mapping[str, Json], outer: str) -> dict[str, Json]:
    return {key: value for key, value in by_key.items() if not is_within(key, outer)}
