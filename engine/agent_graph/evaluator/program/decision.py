"""What the rules concluded for a state, before anything that depends on its revision."""

from dataclasses import dataclass
from hashlib import sha256

from agent_graph.core.errors import Diagnostic
from agent_graph.formats.identity.canonical import canonical_json
from agent_graph_rulesets.ranking import Standing
from agent_graph_rulesets.words import Availability, Outcome, Resolution, Status


@dataclass(eq=False)
class Candidate:
    """A node that is offered."""

    key: str
    graph: str
    node: str
    call_path: tuple[str, ...]
    availability: Availability
    resolution: Resolution | None
    standing: Standing
    reason_code: str
    label: str
    hint: str | None = None

    def __post_init__(self) -> None:
        # The canonical JSON of what a Route id is the digest of, up to the revision.
        place = {"callPath": self.call_path, "graph": self.graph, "node": self.node, "revision": ""}
        self.identity_start = canonical_json(place).decode().removesuffix('"}')

    def route_id(self, revision: str) -> str:
        return "route:" + sha256(f'{self.identity_start}{revision}"}}'.encode()).hexdigest()[:20]

    @property
    def status(self) -> Status:
        immediate = self.availability is Availability.IMMEDIATE
        return Status.ACTIONABLE if immediate else Status.WAITING_USER


@dataclass(slots=True, eq=False)
class Decision:
    """`candidates` are in the order of their standing. Once made, it is not changed."""

    status: Status
    outcome: Outcome | None
    candidates: list[Candidate]
    diagnostics: list[Diagnostic]

    @property
    def leaders(self) -> list[Candidate]:
        """The candidates that some revision could make the primary Route."""
        return [each for each in self.candidates if each.standing == self.candidates[0].standing]
