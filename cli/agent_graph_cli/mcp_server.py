"""Three tools with which an agent drives a Run. The docstrings of the tools are for the model."""

import inspect
import threading
from collections.abc import Callable
from typing import Annotated

from mcp.server import MCPServer
from mcp.types import CallToolResult, TextContent, ToolAnnotations
from pydantic import Field

from agent_graph import AgentGraphError, Json, Outcome, Provider, Run, RunFile, __version__
from agent_graph.formats.files.json_text import json_bytes

_INSTRUCTIONS = (
    "These tools guide you through one piece of work. Call next, do what its route says, call"
    " report with how it went, and go on from the route that report returns. Stop when the status"
    " is complete, or when it is waiting-user: then tell the user what is asked."
)


class RunTools:
    def __init__(
        self, provider: Provider, file: RunFile, observe: Callable[[], dict[str, Json]]
    ) -> None:
        self._provider, self._file, self._observe = provider, file, observe
        self._observed: dict[str, bytes] = {}
        self._lock = threading.Lock()

    def next(self) -> CallToolResult:
        """Say what to do next. Call this first, and again whenever a report is refused.

        It returns `evaluation` and, if there is work, `route`. By `evaluation.statusCode`:
        - actionable: read the files in `route.resources.required`, do `route.action` as
          `route.commandPlan` says (or decide `route.gate`), and then call report.
        - waiting-user: a person must decide `route.gate.prompt`. Ask them, and stop.
        - blocked or error: call why, and tell the user.
        - complete: the work is over, and `evaluation.outcome` says how it ended.
        """
        return self._answer(self._position)

    def report(
        self,
        node: Annotated[str, Field(description="route.afterAction.recordNode, as it was given")],
        outcome: Annotated[
            str, Field(json_schema_extra={"enum": [each.value for each in Outcome]})
        ],
        revision: Annotated[str, Field(description="evaluation.revision, from the latest answer")],
    ) -> CallToolResult:
        """Record how the node that you worked on went. It returns what next would.

        The outcome is usually completed, failed, or partial if there is more to do. Some nodes
        count as done only once the host observes it, and are unverified until then.

        route-revision-stale means that the state changed meanwhile, often because the host saw your
        work: call next, and report only if the node is still offered. gate-requires-user means that
        only a person can decide that node.
        """

        def take_step(run: Run) -> Json:
            run = self._file.step(self._provider, node, outcome, revision=revision, for_user=False)
            return self._position(run)

        return self._answer(take_step)

    def why(
        self, node: Annotated[str | None, Field(description="a key such as graph/node")] = None
    ) -> CallToolResult:
        """Explain the current route or status or, given a node, why it is or is not offered.

        `text` is the explanation in words. A `remedy` says what would have to change; only the host
        can change facts and authorities.
        """

        def explain(run: Run) -> Json:
            explanation = run.select(self._provider).explain(run.state(), node)
            return {**explanation.to_dict(), "text": str(explanation)}

        return self._answer(explain)

    def _position(self, run: Run) -> Json:
        graph, state = run.select(self._provider), run.state()
        answer = {"evaluation": (evaluation := graph.evaluate(state)).to_dict()}
        if evaluation.primary_route:
            answer["route"] = graph.route(state, workspace=run.workspace or ".").to_dict()
        return answer

    def _answer(self, work: Callable[[Run], Json]) -> CallToolResult:
        try:
            with self._lock:
                result, is_error = work(self._with_observations()), False
        except AgentGraphError as error:
            result, is_error = error.to_dict(), True
        text = TextContent(type="text", text=json_bytes(result).decode())
        return CallToolResult(content=[text], structured_content=result, is_error=is_error)

    def _with_observations(self) -> Run:
        """Only what changed in the file is stored, so it does not undo another writer's facts."""
        facts = self._observe()
        observed = {key: json_bytes(value) for key, value in facts.items()}
        changed = [key for key in facts if observed[key] != self._observed.get(key)]

        def store(run: Run) -> Run:
            new = {
                k: facts[k]
                for k in changed
                if k not in run.facts or json_bytes(run.facts[k]) != observed[k]
            }
            return run.update_facts(new) if new else run

        run = self._file.change(store) if changed else self._file.read()
        self._observed = observed
        return run


def serve(tools: RunTools) -> None:
    server: MCPServer[None] = MCPServer(
        "agent-graph", instructions=_INSTRUCTIONS, version=__version__, log_level="WARNING"
    )
    hints = ToolAnnotations(destructive_hint=False, open_world_hint=False)
    for tool in (tools.next, tools.report, tools.why):
        server.add_tool(tool, description=inspect.getdoc(tool), annotations=hints)
    server.run("stdio")
