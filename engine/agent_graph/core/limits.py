"""Limits on the size of input and on the time of searches.

Within them, no input exhausts time, memory or the stack.
"""

import time
from dataclasses import dataclass

from agent_graph.core.errors import AgentGraphError, Diagnostic

MIB = 1024 * 1024


@dataclass(frozen=True)
class Limit:
    name: str
    most: int

    def exceeded(self, subject: str) -> AgentGraphError:
        message = f"{subject} is past the limit of {self.most:,} {self.name}"
        detail = {"limit": self.name, "most": self.most}
        return AgentGraphError.of(Diagnostic("limit-exceeded", "error", message, detail=detail))


DOCUMENT_BYTES = Limit("bytes (32 MiB)", 32 * MIB)
EXPORTED_RUN = Limit("bytes (512 MiB)", 512 * MIB)
NESTING = Limit("levels of nesting", 200)
YAML_VALUES = Limit("values, once aliases are expanded", 5_000_000)
YAML_CHARACTERS = Limit("characters, once aliases are expanded", 256 * MIB)
NODES = Limit("nodes, once Subgraph calls are expanded", 200_000)
CALL_DEPTH = Limit("levels of Subgraph calls", 100)
GROUPS = Limit("values; split by a field that has fewer", 10_000)
LAID_OUT = Limit("nodes and edges in an SVG picture; DOT has no such limit", 2_500)
MERMAID_EDGES = Limit("edges that Mermaid draws; draw it as svg or dot", 500)
MERMAID_CHARACTERS = Limit("characters that Mermaid reads; draw it as svg or dot", 50_000)


DEFAULT_SECONDS = 60


class OutOfBudgetError(Exception):
    """The search gave up, which proves nothing."""


class Budget:
    """A deadline, shared by all the searches of one command."""

    def __init__(self, seconds: float) -> None:
        self._deadline = time.monotonic() + seconds

    @classmethod
    def given(cls, seconds: float) -> "Budget":
        if isinstance(seconds, bool) or not (isinstance(seconds, int | float) and seconds > 0):
            message = f"a budget is a positive number of seconds, not {seconds!r}"
            raise AgentGraphError("option-invalid", message)
        return cls(min(seconds, 1e9))

    @property
    def is_spent(self) -> bool:
        return time.monotonic() >= self._deadline

    def require_time(self) -> None:
        if self.is_spent:
            raise OutOfBudgetError

    def at_most(self, seconds: float) -> "Budget":
        return Budget(min(seconds, self._deadline - time.monotonic()))

    def half(self) -> "Budget":
        """Half of the time that is left, so that one hard question leaves time for the others."""
        return Budget((self._deadline - time.monotonic()) / 2)
