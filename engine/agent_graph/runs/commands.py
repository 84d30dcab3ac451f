"""Every change that can be asked of a Run."""

from collections.abc import Collection, Mapping
from typing import Literal, NamedTuple

from agent_graph.core.serialisation import Json
from agent_graph_rulesets.checks import ABSENT
from agent_graph_rulesets.language import Outcome

Facts = Mapping[str, Json]


class Sender(NamedTuple):
    """Who sends a command. A `request_id` makes it safe to send twice."""

    by: str | None = None
    request_id: str | None = None


class Step(NamedTuple):
    """A report of a node's work. `about` has facts as the sender saw them."""

    node: str
    outcome: Outcome
    patch: Mapping[str, Json] = {}
    about: Mapping[str, Json] = {}
    revision: str | None = None
    claim: int | None = None
    detail: Json = ABSENT
    for_user: bool = True
    by_agent: bool = False  # an agent cannot give evidence, so it must wait for the host's


class Observe(NamedTuple):
    """Facts from outside.

    They are a merge `patch`, or they replace those with their top-level `keys`, or `all` of them.
    `fingerprints` come with a patch from the host's file, and say what was taken from that file.
    """

    facts: Facts
    replacing: Literal["patch", "keys", "all"] = "patch"
    about: Mapping[str, Json] = {}
    fingerprints: Facts | None = None

    @property
    def is_whole(self) -> bool:
        """Whether the sender has seen all the facts, and so is not answering an old question."""
        return self.replacing == "all" or self.fingerprints is not None


class Authorize(NamedTuple):
    authorities: tuple[str, ...]


class Claim(NamedTuple):
    """With no `node`, it takes the best immediate one that is free, `among` these keys or all."""

    node: str | None
    holder: str
    seconds: float
    among: Collection[str] | None = None


class Renew(NamedTuple):
    claim: int
    seconds: float


class Release(NamedTuple):
    claim: int


class Expire(NamedTuple):
    """End the leases and deadlines that are due. A scenario has no clock, so it names a `claim`."""

    claim: int | None = None


class TimeOut(NamedTuple):
    """Have a node's deadline pass, in a scenario."""

    node: str


class Checkpoint(NamedTuple):
    name: str
    is_copy: bool = False  # the copy that is kept has no authorities


class Resume(NamedTuple):
    name: str


class Record(NamedTuple):
    node: str
    outcome: Outcome
    detail: Json = ABSENT


class Reset(NamedTuple):
    node: str
    downstream: bool = False


class Migrate(NamedTuple):
    renames: Mapping[str, str] = {}


class Cancel(NamedTuple):
    detail: Json = ABSENT
    force: bool = False


HostCommand = (
    Step | Observe | Authorize | Claim | Renew | Release | Expire | TimeOut | Checkpoint | Resume
)
"""What a host may send at any time. Proofs over Runs explore every one."""

OperatorCommand = Record | Reset | Migrate | Cancel
"""What an operator sends on purpose. Proofs assume that none is sent."""

Command = HostCommand | OperatorCommand
