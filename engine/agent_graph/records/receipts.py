"""Read receipts: a host's word that it has read a Resource."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

import agent_graph
from agent_graph.core.errors import AgentGraphError, require_type
from agent_graph.core.serialisation import Json, Record
from agent_graph.formats.files.document import Document
from agent_graph.formats.schemas.exchange import READ_RECEIPTS
from agent_graph.formats.schemas.validation import check_schema


@dataclass(frozen=True)
class ReadReceipt(Record):
    """For a dynamic Resource it is the `revision` that counts, and for a file the `digest`."""

    id: str
    digest: str
    revision: str | None = None


GivenReceipts = Mapping[str, Json] | Iterable[ReadReceipt] | Document


@dataclass(frozen=True)
class Receipts:
    held: tuple[ReadReceipt, ...] = ()

    @classmethod
    def of(cls, given: GivenReceipts, provider: str) -> Receipts:
        if isinstance(given, Iterable) and not isinstance(given, Mapping):
            held = tuple(given)
            for receipt in held:
                require_type(ReadReceipt, "a ReadReceipt", receipt=receipt)
            return cls(held)
        given = Document.given("the receipts", given)
        check_schema(given, READ_RECEIPTS)
        if (owner := given.value["provider"]) != provider:
            message = f"these receipts are for the Provider {owner}, not {provider}"
            raise AgentGraphError("resource-receipts-provider-mismatch", message)
        return cls(tuple(ReadReceipt(**receipt) for receipt in given.value["receipts"]))

    def mark(self, location: agent_graph.ResourceLocation) -> agent_graph.ResourceLocation:
        """The location with its `read_state`."""
        proof = "digest" if location.file_path else "revision"
        is_current = any(
            receipt.id == location.id and getattr(receipt, proof) == getattr(location, proof)
            for receipt in self.held
        )
        return replace(location, read_state="current" if is_current else "read-required")
