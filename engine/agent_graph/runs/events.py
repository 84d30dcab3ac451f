"""What can happen to a Run. `codec` has the form in which a file holds these events."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, TypeGuard, TypeVar

from agent_graph.core.keys import is_within
from agent_graph.core.serialisation import Json
from agent_graph_rulesets.checks import ABSENT
from agent_graph_rulesets.language import Outcome

Value = TypeVar("Value")


class Started(NamedTuple):
    """The first event. A Run whose id somebody chose has a `nonce`, since ids can come again."""

    nonce: str | None = None


class Observed(NamedTuple):
    """Facts came from outside. `seen_first` are the offered nodes that they completed."""

    keys: Sequence[str] | None = None
    observed: Mapping[str, Json] = {}  # a merge patch for the fingerprints of the host's file
    seen_first: Sequence[str] = ()
    replaces_all: bool = False


class Authorized(NamedTuple):
    authorities: Sequence[str] | None = None


class Stepped(NamedTuple):
    node: str
    outcome: Outcome
    keys: Sequence[str] | None = None
    detail: Json = ABSENT
    claim: int | None = None
    patch_digest: str | None = None  # under a claim, to know the step if it is sent again
    authority: str | None = None  # the one that passed a Gate


class SteppedLate(NamedTuple):
    """A report that changed no outcome or fact. It may have been answered with a `refusal`."""

    node: str
    outcome: Outcome
    patch: Mapping[str, Json] = {}
    detail: Json = ABSENT
    claim: int | None = None
    refusal: str | None = None


class Retried(NamedTuple):
    """A node is tried again, after a `failed` step or, with no `outcome`, the end of a lease.

    The step's patch is kept here and is not applied, so that the next try starts as this one did.
    """

    node: str
    outcome: Outcome | None = None
    patch: Mapping[str, Json] = {}
    detail: Json = ABSENT
    claim: int | None = None
    not_before: str | None = None  # the end of its backoff


class GaveUp(NamedTuple):
    node: str
    outcome: Outcome
    timed_out: bool = False  # if not, its attempts were spent


class Claimed(NamedTuple):
    """`askers` are the nodes that had sent the work back. The holder is the event's sender."""

    node: str
    expires_at: str
    attempt: int = 0
    idempotency_key: str | None = None
    askers: Sequence[str] = ()


class Renewed(NamedTuple):
    """It has no number of its own: it amends the event of its `claim`, so the Run does not grow."""

    node: str
    claim: int
    expires_at: str


class Released(NamedTuple):
    node: str
    claim: int


class Expired(NamedTuple):
    """A lease ended. It has an `outcome` if the node is not handed out again."""

    node: str
    claim: int
    outcome: Outcome | None = None


class Checkpointed(NamedTuple):
    checkpoint: str | None = None


class Resumed(NamedTuple):
    checkpoint: str | None = None


class Recorded(NamedTuple):
    node: str
    outcome: Outcome
    detail: Json = ABSENT


class WasReset(NamedTuple):
    node: str = ""


class Migrated(NamedTuple):
    renamed: Mapping[str, str] = {}


class Cancelled(NamedTuple):
    detail: Json = ABSENT
    forced: bool = False


class Foreign(NamedTuple):
    """An event of another program's, which a Run keeps and does not act on."""

    type: str
    node: str | None = None
    outcome: Outcome | None = None


Occurrence = (
    Started
    | Observed
    | Authorized
    | Stepped
    | SteppedLate
    | Retried
    | GaveUp
    | Claimed
    | Renewed
    | Released
    | Expired
    | Checkpointed
    | Resumed
    | Recorded
    | WasReset
    | Migrated
    | Cancelled
    | Foreign
)


def is_step(what: Occurrence) -> TypeGuard[Stepped | Retried]:
    """Whether it is a report that the Run took in time, recorded or retried."""
    return isinstance(what, (Stepped, Retried)) and what.outcome is not None


class Request(NamedTuple):
    id: str
    digest: str  # of what was asked


class StoredGraph(NamedTuple):
    """The version that the Run goes by from now on, with its `text` unless the Run has that."""

    version: str
    text: str | None = None


class Aftermath(NamedTuple):
    """What the rules made of a change. Maps and lists are by state key, unless noted."""

    stale: Mapping[str, str] = {}  # why, for the nodes that had something to lose
    cleared: Sequence[str] = ()  # the outcomes that were removed
    set_aside: Mapping[str, Json] = {}  # by path
    returned: Sequence[str] = ()  # the paths that have a value again after being set aside
    attempts: Mapping[str, int] | None = None  # the counts that went up
    retries: Mapping[str, int] = {}  # the counts in a row that went up, or back to 0
    laps: Sequence[str] = ()  # the nodes whose laps began
    lap: int | None = None  # the count of laps and resets, if it went up
    outdated: Sequence[str] = ()  # the nodes that a lap made stale for the first time
    interrupted: Sequence[str] = ()  # the nodes whose next step may be about the earlier work
    watched: Mapping[str, str | None] = {}  # by path: the new last value's fingerprint
    left: Mapping[str, str] = {}  # by path: the fingerprint of a digest's value that was replaced
    graph: StoredGraph | None = None
    deadlines_from: Mapping[str, str | None] = {}  # a time, or None if its time stops running


class Event(NamedTuple):
    sequence: int
    at: str
    what: Occurrence
    aftermath: Aftermath = Aftermath()
    by: str | None = None
    request: Request | None = None
    history: Mapping[str, Json] | None = None  # how to undo it, in a Run with history

    @property
    def recorded(self) -> tuple[str, Outcome] | None:
        """The node that it gave an outcome, and that outcome."""
        what = self.what
        if isinstance(what, (Stepped, GaveUp, Expired, Recorded)) and what.outcome:
            return what.node, what.outcome
        return None

    def outcomes_after(self, outcomes: Mapping[str, Outcome]) -> dict[str, Outcome]:
        after = dict(outcomes)
        for key in self.aftermath.cleared:
            after.pop(key, None)
        if recorded := self.recorded:
            after[recorded[0]] = recorded[1]
        if isinstance(self.what, Migrated):
            return with_keys_renamed(after, self.what.renamed)
        return after


def renamed_key(key: str, renames: Mapping[str, str]) -> str:
    """The key after the renames. A call's covers all inside it, and the innermost wins."""
    old = max((old for old in renames if is_within(key, old)), key=len, default=None)
    return key if old is None else renames[old] + key.removeprefix(old)


def with_keys_renamed(by_key: Mapping[str, Value], renames: Mapping[str, str]) -> dict[str, Value]:
    return {renamed_key(key, renames): value for key, value in by_key.items()}
