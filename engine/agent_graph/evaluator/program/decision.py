"""What the rules concluded for a state, before anything that depends on its revision."""

from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256

from agent_graph.core.errors import Diagnostic
from agent_graph.formats.identity.canonical import canonical_json
from agent_graph_rulesets.words import Availability, Outcome, Resolution, Status


@dataclass(frozen=True, eq=False)
class Candidate:
    key: str
    graph: str
    node: str
    call_path: tuple[str, ...]
    availability: Availability
    resolution: Resolution | None
    priority: int
    reason_code: str
    label: str
    hint: str | None = None

    def route_id(self, revision: str) -> str:
        return "route:" + sha256(f'{self._identity}{revision}"}}'.encode()).hexdigest()[:20]

    @cached_property
    def _identity(self) -> str:
        """The canonical JSON of what a Route id is the digest of, up to the revision."""
        place = {"callPath": self.call_path, "graph": self.graph, "node": self.node}
        return canonical_json({**place, "revision": ""}).decode().removesuffix('"}')

    @property
    def status(self) -> Status:
        immediate = self.availability is Availability.IMMEDIATE
        return Status.ACTIONABLE if immediate else Status.WAITING_USER

    @property
    def standing(self) -> tuple[bool, int]:
        """Lower is better. Only Route ids order candidates of equal standing."""
        return self.availability is not Availability.IMMEDIATE, -self.priority


@dataclass(frozen=True, slots=True, eq=False)
class Decision:
    """States of one kind share one Decision, so it compares by identity."""

    status: Status
    outcome: Outcome | None = None
    candidates: tuple[Candidate, ...] = ()
    diagnostics: tuple[Diagnostic, ...] = ()

    @property
    def leaders(self) -> list[Candidate]:
        """The candidates that some revision could make the primary Route."""
        best = min((candidate.standing for candidate in self.candidates), default=None)
        return [candidate for candidate in self.candidates if candidate.standing == best]
