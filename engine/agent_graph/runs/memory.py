"""What a Run remembers besides its state.

The format has room for that only in the `detail` of events, so it is read back from them.
"""

from collections.abc import Iterable, Mapping
from copy import copy
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple, TypeVar

from agent_graph.core.errors import AgentGraphError
from agent_graph.core.keys import is_within
from agent_graph.core.serialisation import Json
from agent_graph.runs.deltas import merge_patched

Event = Mapping[str, Json]
Facts = Mapping[str, Json]
Value = TypeVar("Value")

STARTED, RECORDED = "run.started", "node.outcome-recorded"
STEPPED, GAVE_UP, CLAIMED = "run.stepped", "run.gave-up", "node.claimed"
RESET, MIGRATED = "node.outcome-cleared", "run.migrated"
FACTS_UPDATED, FACTS_REPLACED = "facts.updated", "facts.replaced"

_REMEMBERED = {STEPPED, GAVE_UP, CLAIMED, RESET, MIGRATED, FACTS_UPDATED, FACTS_REPLACED}


class Lease(NamedTuple):
    """A claim that stands. `numbers` are the events of the claim and of its renewals.

    `askers` are the nodes that had sent the work back when it was claimed.
    """

    numbers: tuple[int, ...]
    holder: str
    expires_at: datetime
    askers: tuple[str, ...]


@dataclass
class Memory:
    """What a Run's events say besides its state. Maps are by state key, unless noted."""

    version: str | None = None  # of the Graph that it last stepped on
    graphs: dict[str, str] = field(default_factory=dict)  # the stored Graphs' texts, by version
    laps: int = 0
    attempts: dict[str, int] = field(default_factory=dict)
    stepped: dict[str, int] = field(default_factory=dict)  # the event whose outcome still stands
    givings_up: set[int] = field(default_factory=set)  # the numbers of those events
    stale: dict[str, tuple[str, int]] = field(default_factory=dict)  # why, and at which event
    leases: dict[str, Lease] = field(default_factory=dict)
    settled_claims: dict[int, tuple[str, str]] = field(default_factory=dict)  # node and outcome
    watched: dict[str, str] = field(default_factory=dict)  # by path: its last value's fingerprint
    # By path: the value, while the path is still empty.
    set_aside: dict[str, Json] = field(default_factory=dict)
    observed: Json = field(default_factory=dict)  # fingerprints of the host's file, as last taken

    def after(self, events: Iterable[Event]) -> "Memory":
        memory = Memory(**{name: copy(value) for name, value in vars(self).items()})
        for event in events:
            try:
                memory._note(event)
            except (AttributeError, LookupError, TypeError, ValueError) as error:
                message = f"the detail of this Run's event {event['sequence']} cannot be read"
                raise AgentGraphError("run-damaged", message) from error
        return memory

    def _note(self, event: Event) -> None:
        kind, key, number = event["type"], event.get("node", ""), event["sequence"]
        if kind == RECORDED:
            self.stepped.pop(key, None)
        if kind not in _REMEMBERED:
            return
        detail = detail_of(event)
        if kind in (STEPPED, GAVE_UP) and (lease := self.leases.pop(key, None)):
            numbers = lease.numbers if "claim" in detail else ()
            self.settled_claims |= dict.fromkeys(numbers, (key, event["outcome"]))
        if kind == RESET:
            self.attempts = {k: n for k, n in self.attempts.items() if not is_within(k, key)}
        self._note_graph_and_facts(detail)
        self._note_laps(detail, number)
        if kind in (STEPPED, GAVE_UP):
            self.stepped[key] = number
            self.stale.pop(key, None)
            if kind == GAVE_UP:
                self.givings_up.add(number)
            elif "attempts" not in detail:  # as an earlier release wrote it
                self.attempts[key] = self.attempts.get(key, 0) + 1
        elif kind == CLAIMED:
            self._note_claim(key, number, detail)
        elif renames := detail.get("renamed"):
            self._rename(renames)

    def _note_graph_and_facts(self, detail: Mapping[str, Json]) -> None:
        if graph := detail.get("graph"):
            self.version = str(graph["version"])
            if "text" in graph:
                self.graphs[self.version] = str(graph["text"])
        if "watched" in detail:
            self.watched = merge_patched(self.watched, dict(detail["watched"]))
        if "observed" in detail:
            self.observed = merge_patched(self.observed, dict(detail["observed"]))
        self.set_aside |= detail.get("setAside", {})
        for path in detail.get("returned", ()):
            self.set_aside.pop(path, None)

    def _note_laps(self, detail: Mapping[str, Json], number: int) -> None:
        self.laps = int(detail.get("lap", self.laps))
        self.attempts |= {key: int(count) for key, count in detail.get("attempts", {}).items()}
        for key in detail.get("cleared", ()):
            self.stepped.pop(key, None)
        for key, because in detail.get("stale", {}).items():
            self.stale[key] = str(because), number
            self.leases.pop(key, None)
        for key in self.leases.keys() & detail.get("laps", ()):  # the lap has answered its askers
            self.leases[key] = self.leases[key]._replace(askers=())

    def _note_claim(self, key: str, number: int, detail: Mapping[str, Json]) -> None:
        lease = self.leases.get(key)
        renewed = lease.numbers if lease and lease.holder == detail["by"] else ()
        expires_at = datetime.fromisoformat(detail["expiresAt"]).astimezone()
        askers = tuple(detail.get("askers", ()))
        self.leases[key] = Lease((*renewed, number), str(detail["by"]), expires_at, askers)

    def _rename(self, renames: Mapping[str, str]) -> None:
        self.attempts = with_keys_renamed(self.attempts, renames)
        self.stepped = with_keys_renamed(self.stepped, renames)
        self.stale = with_keys_renamed(self.stale, renames)
        self.leases = {
            key: lease._replace(askers=tuple(renamed_key(each, renames) for each in lease.askers))
            for key, lease in with_keys_renamed(self.leases, renames).items()
        }


def detail_of(event: Event) -> Mapping[str, Json]:
    return detail if isinstance(detail := event.get("detail"), dict) else {}


def renamed_key(key: str, renames: Mapping[str, str]) -> str:
    """The key after the renames. A call's covers all inside it, and the innermost wins."""
    old = max((old for old in renames if is_within(key, old)), key=len, default=None)
    return key if old is None else renames[old] + key.removeprefix(old)


def with_keys_renamed(by_key: Mapping[str, Value], renames: Mapping[str, str]) -> dict[str, Value]:
    return {renamed_key(key, renames): value for key, value in by_key.items()}
