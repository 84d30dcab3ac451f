"""The closed sets of words in records. The enums are the rules' own."""

from typing import Literal

from agent_graph_rulesets.checks import Operator as Operator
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
