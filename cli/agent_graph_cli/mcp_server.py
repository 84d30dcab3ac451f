"""Three tools with which an agent drives a Run. The docstrings of the tools are for the model."""

import inspect
import json
import logging
import os
import re
import signal
from collections.abc import Callable
from typing import Annotated

from mcp.server import MCPServer
from mcp.types import CallToolResult, TextContent, Tool, ToolAnnotations
from pydantic import Field

from agent_graph import (
    AgentGraphError,
    Json,
    Outcome,
    Provider,
    RunFile,
    StoredRun,
    __version__,
    schema_path,
)
from agent_graph.api.agent import AgentSession, FileKeeper

_INSTRUCTIONS = (
    "These tools guide you through one piece of work. Call next, do what its route says, call"
    " report with how it went, and go on from the route that report returns. Stop when the status"
    " is complete or cancelled, or when it is waiting-user: then tell the user what is asked."
)
_SURROGATE = re.compile("[\ud800-\udfff]")


class RunTools:
    def __init__(self, session: AgentSession) -> None:
        self._session = session

    def next(self) -> CallToolResult:
        """Say what to do next. Call this first, and again whenever a report is refused.

        It returns `status`, `evaluation`, `attempts` and, if there is work, `route`. By `status`:
        - actionable: read the files in `route.resources.required`, do `route.action` as
          `route.commandPlan` says (or decide `route.gate`), and then call report.
        - waiting-user: a person must decide `route.gate.prompt`. Ask them, and stop.
        - blocked or error: call why, and tell the user.
        - complete: the work is over, and `evaluation.outcome` says how it ended.
        - cancelled: somebody has ended the work. Tell the user, and stop.

        If it is actionable and there is no `route`, other workers hold all the work (see `claims`):
        wait, and call next again. `unapplied` lists observations of the host's that the Run cannot
        take now: tell the user of them, and go on.
        """
        return _answer(lambda: self._session.next().to_dict())

    def report(
        self,
        node: Annotated[str, Field(description="route.afterAction.recordNode, as it was given")],
        outcome: Annotated[
            str, Field(json_schema_extra={"enum": [each.value for each in Outcome]})
        ],
        revision: Annotated[str, Field(description="evaluation.revision, from the latest answer")],
    ) -> CallToolResult:
        """Record how the node that you worked on went. It returns what next would.

        The outcome is completed or failed, or another that the Graph handles for this node, such as
        partial. A refused report changes nothing, and its message says what would be accepted:
        - evidence-missing: the host has not yet observed the work.
        - route-revision-stale: the state changed meanwhile. Call next, and go on from there.
        - gate-requires-user: only a person can decide that node.
        """
        return _answer(lambda: self._session.report(node, outcome, revision).to_dict())

    def why(
        self, node: Annotated[str | None, Field(description="a key such as graph/node")] = None
    ) -> CallToolResult:
        """Explain the current route or status or, given a node, why it is or is not offered.

        `text` is the explanation in words. A `remedy` says what would have to change; only the host
        can change facts and authorities.
        """

        def explain() -> Json:
            explanation = self._session.why(node)
            return {**explanation.to_dict(), "text": str(explanation)}

        return _answer(explain)


class _Server(MCPServer[None]):
    async def list_tools(self) -> list[Tool]:
        tools = await super().list_tools()
        return [tool.model_copy(update={"output_schema": _output_schema(tool)}) for tool in tools]


def serve(
    run: RunFile | StoredRun, load: Callable[[], Provider], observe: Callable[[], Json]
) -> None:
    # The thread that reads stdin cannot be stopped, so an orderly exit would wait for the client.
    # A Run is replaced in one step, so it is safe to stop at any moment.
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda received, _: os._exit(128 + received))
    logger = logging.getLogger("agent_graph")
    logger.propagate = False  # the server gives the root logger a handler of its own
    logger.addFilter(_first_warnings_only())
    session = AgentSession(FileKeeper(run, load) if isinstance(run, RunFile) else run, observe)
    session.require_run()  # a wrong Run fails now, and not in every call
    server = _Server(
        "agent-graph", instructions=_INSTRUCTIONS, version=__version__, log_level="WARNING"
    )
    tools = RunTools(session)
    for tool in (tools.next, tools.report, tools.why):
        # A report can start a lap, which sets finished work aside.
        hints = ToolAnnotations(destructive_hint=tool == tools.report, open_world_hint=False)
        server.add_tool(tool, description=inspect.getdoc(tool), annotations=hints)
    server.run("stdio")
    # An orderly exit would free the solvers of the server's threads, which only they may do.
    os._exit(0)


def _answer(work: Callable[[], Json]) -> CallToolResult:
    try:
        result, is_error = work(), False
    except AgentGraphError as error:
        result, is_error = error.to_dict(), True
    # The protocol is UTF-8, which has no form for a lone surrogate.
    text = _SURROGATE.sub("\ufffd", json.dumps(result, ensure_ascii=False, separators=(",", ":")))
    content = TextContent(type="text", text=text)
    return CallToolResult(content=[content], structured_content=json.loads(text), is_error=is_error)


def _output_schema(tool: Tool) -> dict[str, Json]:
    """A tool's output schema. It also allows an error, since some clients check every result."""
    evaluation, route, error = (
        json.loads(schema_path(name).read_bytes()) for name in ("evaluation", "route", "error")
    )
    shared: dict[str, Json] = {}
    for schema in (evaluation, route, error):
        del schema["$schema"]
        shared |= schema.pop("$defs", {})
    fields = {"evaluation": evaluation, "error": error["properties"]["error"]}
    if tool.name == "why":
        fields |= {"text": {"type": "string"}, "offered": {"type": "boolean"}}
        fields |= {"blockers": {"type": "array", "items": {"type": "string"}}}
    else:
        counts = {"type": "object", "additionalProperties": {"type": "integer"}}
        objects = {"type": "array", "items": {"type": "object"}}
        fields |= {"route": route, "attempts": counts, "claims": objects, "unapplied": objects}
        fields |= {"status": {"type": "string"}}
    either = [{"required": ["evaluation"]}, {"required": ["error"]}]
    return {"type": "object", "properties": fields, "oneOf": either, "$defs": shared}


def _first_warnings_only() -> Callable[[logging.LogRecord], bool]:
    """A log filter that drops repeated warnings, since every call reads the same files again."""
    seen: set[str] = set()
    standard = vars(logging.makeLogRecord({})).keys()

    def is_new(record: logging.LogRecord) -> bool:
        fields = [item for item in vars(record).items() if item[0] not in standard]
        said = repr([record.msg, *fields])
        if record.levelno >= logging.WARNING and said in seen:
            return False
        seen.add(said)
        return True

    return is_new
