"""A Run's head, state and events as the JSON text that the tables hold."""

import json
from collections.abc import Mapping
from functools import lru_cache
from hashlib import sha256
from typing import Any

from agent_graph.core import limits
from agent_graph.core.errors import AgentGraphError
from agent_graph.core.serialisation import Json, without_empty
from agent_graph.formats.files.json_text import check_nesting, compact_json
from agent_graph.records.state import State
from agent_graph.runs.codec import WrittenEvent, graph_text_in, with_graph_text
from agent_graph.runs.events import Claimed
from agent_graph.runs.head import Head, Lease, Standing
from agent_graph.store.databases.database import Reader

Records = Mapping[str, Mapping[str, Json]]
"""Outcomes as a file holds them."""

_SETS = "outdated", "interrupted", "seen_first"


def exportable_text(value: Json, depth: int) -> str:
    """Refuses what a Run's file could not hold, at this depth in it."""
    text = compact_json(value)
    subject = "with this change, the Run"
    if len(text) > limits.DOCUMENT_BYTES.most:
        raise limits.DOCUMENT_BYTES.exceeded(subject)
    if len(text) > 2 * (limits.NESTING.most - depth):  # each level takes two brackets
        check_nesting("[" * depth + text, subject)
    return text


def receipt_name(name: str) -> bytes:
    return sha256(name.encode(errors="surrogatepass")).digest()[:16]


@lru_cache(maxsize=64)
def text_digest(text: str) -> str:
    return sha256(text.encode(errors="surrogatepass")).hexdigest()


class GraphTexts:
    """The copies of Graphs, which the rows name by digest. None changes, so they are cached."""

    def __init__(self) -> None:
        self._known: dict[str, str] = {}

    def get(self, reader: Reader, digest: str) -> str:
        if digest not in self._known:
            if not (rows := reader.query("SELECT text FROM graph_texts WHERE digest = ?", digest)):
                raise AgentGraphError("run-damaged", "the store lacks this Run's copy of its Graph")
            self._known[digest] = json.loads(rows[0][0])
        return self._known[digest]

    def event_from(self, reader: Reader, body: str) -> WrittenEvent:
        written = json.loads(body)
        digest = graph_text_in(written)
        return with_graph_text(written, self.get(reader, digest)) if digest else written


def state_text(state: State, outcomes: Records) -> str:
    written = {"facts": state.facts, "outcomes": outcomes, "authorities": state.authorities}
    return exportable_text(written, 0)


def state_from(text: str) -> tuple[State, Records]:
    written = json.loads(text)
    outcomes = {key: record["outcome"] for key, record in written["outcomes"].items()}
    return State(written["facts"], outcomes, written["authorities"] or ()), written["outcomes"]


def head_to_json(head: Head) -> dict[str, Json]:
    """Without its state, and without what is empty."""
    written = without_empty(vars(head))
    del written["state"]
    written["graphs"] = {version: text_digest(text) for version, text in head.graphs.items()}
    written["standing"] = {key: [*each] for key, each in head.standing.items()}
    if head.leases:
        leases = head.leases.items()
        written["leases"] = {
            key: _given(each) | {"claim": _given(each.claim)} for key, each in leases
        }
    for name in written.keys() & _SETS:
        written[name] = sorted(written[name])
    return written


def head_from_json(written: Mapping[str, Json], state: State, texts: Mapping[str, str]) -> Head:
    """`texts` are the Graphs' own, by version."""
    head = Head(state=state, **written)
    head.graphs = dict(texts)
    head.standing = {key: Standing._make(each) for key, each in written["standing"].items()}
    head.leases = {key: _lease(**each) for key, each in written.get("leases", {}).items()}
    head.stale = {key: tuple(each) for key, each in written.get("stale", {}).items()}
    head.stepped_as = {key: tuple(each) for key, each in head.stepped_as.items()}
    vars(head).update({name: set(written[name]) for name in _SETS if name in written})
    return head


def _given(record: Any) -> dict[str, Json]:
    """The fields that do not have their default."""
    defaults = record._field_defaults
    members = zip(record._fields, record, strict=True)
    return {name: value for name, value in members if value or name not in defaults}


def _lease(claim: Json, earlier_numbers: Json = (), **fields: Json) -> Lease:
    claimed = Claimed(**claim | {"askers": tuple(claim.get("askers", ()))})
    return Lease(claim=claimed, earlier_numbers=tuple(earlier_numbers), **fields)
