"""The time that searches may take."""

import time

from agent_graph.core.errors import AgentGraphError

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

    def half(self) -> "Budget":
        """For one question of many, so that a hard one leaves time for the others."""
        return Budget((self._deadline - time.monotonic()) / 2)
