"""The MCP server, through the official client over stdio."""

import asyncio
import json

from mcp import Client, StdioServerParameters

from agent_graph import RunFile
from tests.support.command import COMMAND


def test_an_agent_drives_a_run_and_cannot_pass_a_users_gate(weekly, report):
    (file := RunFile("run.json")).start(report)
    (observed := weekly / "observed.json").write_text("{}")
    words = [*COMMAND[1:], "mcp", "--state", "run.json", "--facts", "@observed.json"]

    async def drive():
        async with Client(
            StdioServerParameters(command=COMMAND[0], args=words, cwd=weekly)
        ) as client:

            async def call(tool, **arguments):
                result = await client.call_tool(tool, arguments)
                answer = json.loads(result.content[0].text)
                assert (answer, result.is_error) == (result.structured_content, "error" in answer)
                return answer

            async def report_on(answer, outcome):
                node, revision = (
                    answer["route"]["afterAction"]["recordNode"],
                    answer["evaluation"]["revision"],
                )
                return await call("report", node=node, outcome=outcome, revision=revision)

            tools = {tool.name: tool for tool in (await client.list_tools()).tools}
            assert list(tools) == ["next", "report", "why"]
            assert tools["report"].input_schema["required"] == ["node", "outcome", "revision"]

            again = await report_on(await call("next"), "partial")
            observed.write_text('{"report": {"digest": "d"}}')
            assert (await report_on(again, "completed"))["error"]["code"] == "route-revision-stale"
            at_gate = await call("next")
            for outcome in ("completed", "skipped"):
                refusal = await report_on(at_gate, outcome)
                assert refusal["error"]["code"] == "gate-requires-user"
            assert (await call("why", node="report/publish"))["blockers"] == ["report/approve"]

            file.patch_facts({"report": {"approved": True}})  # the file must not undo this
            assert (await call("next"))["route"]["node"] == "publish"
            observed.write_text("{")
            assert (await call("next"))["error"]["code"] == "parse-failed"

    asyncio.run(drive())
    kinds = [event["type"] for event in file.read().events]
    assert kinds == ["run.started", "run.stepped", "facts.updated", "facts.updated"]
