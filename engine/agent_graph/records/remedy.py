"""A remedy: the changes to a state that get a node offered."""

from dataclasses import dataclass, field
from typing import Literal

from agent_graph.core.serialisation import INTERNAL, Json, Record
from agent_graph.formats.files.json_text import json_bytes
from agent_graph.records.state import State


@dataclass(frozen=True)
class Change(Record):
    """`name` is the path of a fact, the state key of an outcome, or an authority.

    `other_than` are the values that `"<another value>"` in the `value` must not be.
    """

    op: Literal["set", "remove"]
    part: Literal["fact", "outcome", "authority"]
    name: str
    value: Json = None
    other_than: tuple[Json, ...] = field(default=(), metadata=INTERNAL, compare=False)

    def to_dict(self) -> dict[str, Json]:
        has_value = self.op == "set" and self.part != "authority"
        return {"op": self.op, self.part: self.name, **({"value": self.value} if has_value else {})}

    def __str__(self) -> str:
        if self.part == "authority":
            return f"{'grant' if self.op == 'set' else 'withdraw'} authority {self.name}"
        if self.part == "outcome":
            if self.op == "set":
                return f"record {self.name} as {self.value}"
            return f"remove the recorded outcome of {self.name}"
        if self.op == "set":
            barred = " or ".join(json_bytes(each).decode() for each in self.other_than)
            note = f" (anything but {barred})" if barred else ""
            return f"set {self.name} = {json_bytes(self.value).decode()}{note}"
        return f"remove the fact {self.name}"


@dataclass(frozen=True)
class Remedy(Record):
    """`state` is the given one with the `changes` made. None of them can be left out."""

    changes: tuple[Change, ...]
    state: State
