"""A fact check, as a Graph has it."""

from collections.abc import Mapping
from dataclasses import dataclass

from agent_graph.core.serialisation import Json, Record
from agent_graph.formats.files.json_text import json_bytes
from agent_graph_rulesets.checks import Operator, predicate


@dataclass(frozen=True, slots=True)
class FactCheck(Record):
    """What the fact at a dotted `path` must be like."""

    path: str
    operator: Operator
    expected: Json

    @classmethod
    def from_dict(cls, written: Mapping[str, Json]) -> "FactCheck":
        """Read a check as it is written in a valid Graph."""
        operator = next(each for each in Operator if each in written)
        return cls(written["path"], operator, written[operator])

    @property
    def wording(self) -> str:
        """What follows the path in a sentence, such as `is true`."""
        return self._filled(predicate(self.operator, self.expected).wording)

    @property
    def demand(self) -> str:
        """What follows the path and "must" in a sentence, such as `be true`."""
        return self._filled(predicate(self.operator, self.expected).demand)

    def _filled(self, template: str) -> str:
        return template.format(expected=json_bytes(self.expected).decode())

    def to_dict(self) -> dict[str, Json]:
        """The check as it is written in a Graph."""
        return {"path": self.path, self.operator.value: self.expected}


@dataclass(frozen=True, slots=True)
class Gate(Record):
    """What a Gate asks, and which authority may answer in place of a user."""

    id: str
    prompt: str
    authority: str | None
    delegatable: bool | None

    @property
    def delegated_by(self) -> str | None:
        """The authority that lets the host decide, if there is one."""
        return self.authority if self.delegatable else None
