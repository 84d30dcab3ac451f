"""The changes that a Run takes in the same way in memory, in a file and in a store."""

from collections.abc import Iterable, Mapping
from typing import Generic, TypeVar, Unpack

from agent_graph.api import arguments
from agent_graph.api.arguments import Sending
from agent_graph.core.errors import require_type
from agent_graph.core.serialisation import Json
from agent_graph.records.state import State, outcome_word
from agent_graph.runs import commands
from agent_graph.runs.commands import Command
from agent_graph_rulesets.checks import ABSENT

Result = TypeVar("Result")


class Changes(Generic[Result]):
    """Those that need no Provider. Each checks its arguments, and makes a command of them."""

    def record(
        self, key: str, outcome: str, detail: Json = ABSENT, **sending: Unpack[Sending]
    ) -> Result:
        """Record an outcome under a state key, whatever is offered, with any JSON `detail`."""
        require_type(str, "text", key=key)
        command = commands.Record(key, outcome_word(key, outcome), arguments.detail(detail))
        return self._after(command, sending)

    def update_facts(
        self,
        facts: Mapping[str, Json],
        *,
        replace_all: bool = False,
        about: Mapping[str, Json] | None = None,
        **sending: Unpack[Sending],
    ) -> Result:
        """Merge facts by their top-level keys, or replace them all. New evidence starts a lap."""
        given = arguments.required_facts("facts", facts)
        seen = arguments.facts("about", about)
        command = commands.Observe(given, "all" if replace_all else "keys", seen)
        return self._after(command, sending)

    def patch_facts(
        self,
        patch: Mapping[str, Json],
        *,
        about: Mapping[str, Json] | None = None,
        **sending: Unpack[Sending],
    ) -> Result:
        """Apply a JSON Merge Patch: objects merge at every depth, and null removes.

        `about` has facts as the sender saw them. The change is refused if the Run now has others.
        """
        given = arguments.required_facts("a patch", patch)
        seen = arguments.facts("about", about)
        return self._after(commands.Observe(given, "patch", seen), sending)

    def set_authorities(self, authorities: Iterable[str], **sending: Unpack[Sending]) -> Result:
        """Replace all the authorities."""
        command = commands.Authorize(State(authorities=authorities).authorities)
        return self._after(command, sending)

    def renew(
        self, claim: int, *, lease: float = arguments.LEASE_SECONDS, **sending: Unpack[Sending]
    ) -> Result:
        """Have a claim stand for `lease` seconds from now. The Run does not grow."""
        command = commands.Renew(arguments.claim_number(claim), arguments.lease(lease))
        return self._after(command, sending)

    def release(self, claim: int, **sending: Unpack[Sending]) -> Result:
        """Give back claimed work that has not been begun. That is no attempt."""
        return self._after(commands.Release(arguments.claim_number(claim)), sending)

    def tick(self, **sending: Unpack[Sending]) -> Result:
        """End the leases and deadlines that are due, as every other change does first."""
        return self._after(commands.Expire(), sending)

    def _after(self, command: Command, sending: Sending) -> Result:
        raise NotImplementedError
