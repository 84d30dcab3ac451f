"""The parts of a Graph that many records share: closed sets of words, fact checks and Gates."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from agent_graph.core.serialisation import Json, Record
from agent_graph.formats.files.json_text import compact_json
from agent_graph_rulesets.checks import Operator as Operator
from agent_graph_rulesets.checks import predicate
from agent_graph_rulesets.joins import Join as Join
from agent_graph_rulesets.language import Availability as Availability
from agent_graph_rulesets.language import Outcome as Outcome
from agent_graph_rulesets.language import Resolution as Resolution
from agent_graph_rulesets.language import Status as Status
from agent_graph_rulesets.ranking import DecidedBy as DecidedBy

NodeKind = Literal["action", "gate", "subgraph", "terminal"]
EdgeKind = Literal["flow", "consumes", "requires", "gatedBy", "repeat"]
ExecutionKind = Literal[
    "agent", "tool", "router", "respond", "supervisor", "parallel", "join", "approval"
]
Runner = Literal["command", "script", "agent", "host"]
Runtime = Literal["node", "bun", "python", "shell"]
Effect = Literal["read", "write", "external"]
Folder = Literal["workspace", "provider"]
ResourceKind = Literal["procedure", "diagnostic", "template", "schema", "skill", "context-view"]
ResourceProtocol = Literal["file", "graph-action", "host-action"]
PictureFormat = Literal["mermaid", "dot", "svg"]
AnswerFormat = Literal["jsonl", "csv", "parquet"]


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
        return template.format(expected=compact_json(self.expected))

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
