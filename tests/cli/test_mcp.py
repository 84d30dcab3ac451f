"""The MCP server, through the official client over stdio."""

import asyncio
import json
import signal

import jsonschema
import pytest
from mcp import Client, StdioServerParameters

from agent_graph import RunFile
from tests.support.command import COMMAND, start


def test_an_agent_drives_a_run_and_cannot_pass_a_users_gate(weekly, report):
    (file := RunFile("run.json")).start(report)
    (observed := weekly / "observed.json").write_text("{}")
    words = [*COMMAND[1:], "mcp", "--state", "run.json", "--facts", "@observed.json"]

    async def drive():
        async with Client(
            StdioServerParameters(command=COMMAND[0], args=words, cwd=weekly)
        ) as client:
            tools = {tool.name: tool for tool in (await client.list_tools()).tools}
            assert list(tools) == ["next", "report", "why"]
            assert tools["report"].input_schema["required"] == ["node", "outcome", "revision"]
            destructive = [name for name in tools if tools[name].annotations.destructive_hint]
            assert destructive == ["report"]

            async def call(tool, **arguments):
                result = await client.call_tool(tool, arguments)
                answer = json.loads(result.content[0].text)
                assert (answer, result.is_error) == (result.structured_content, "error" in answer)
                jsonschema.validate(answer, tools[tool].output_schema)
                return answer

            async def report_on(answer, outcome):
                node = answer["route"]["afterAction"]["recordNode"]
                revision = answer["evaluation"]["revision"]
                return await call("report", node=node, outcome=outcome, revision=revision)

            again = await report_on(await call("next"), "partial")
            assert (await report_on(again, "completed"))["error"]["code"] == "evidence-missing"
            observed.write_text('{"report": {"digest": "\\ud800"}}')
            at_gate = await report_on(again, "completed")
            assert at_gate["attempts"] == {"report/draft": 1}
            for outcome in ("completed", "skipped"):
                refusal = await report_on(at_gate, outcome)
                assert refusal["error"]["code"] == "gate-requires-user"
            assert (await call("why", node="report/publish"))["blockers"] == ["report/approve"]
            explained = await call("why", node="")
            assert explained["node"] == "report/approve"
            assert "\ufffd" in json.dumps(explained, ensure_ascii=False)

            file.patch_facts({"report": {"approved": True}})  # the file must not undo this
            assert (await call("next"))["route"]["node"] == "publish"
            observed.write_text("{")
            assert (await call("next"))["error"]["code"] == "parse-failed"

    asyncio.run(drive())
    steps = [event for event in file.read().events if event["type"] in ("run.stepped", "step.late")]
    assert [event["detail"]["by"] for event in steps] == ["agent", "agent"]


def call_tools(server, *calls):
    client = {"name": "test", "version": "1"}
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}
    requests = [("initialize", hello), *(("tools/call", call) for call in calls)]
    for at, (method, parameters) in enumerate(requests):
        request = {"jsonrpc": "2.0", "id": at, "method": method, "params": parameters}
        server.stdin.write(json.dumps(request).encode() + b"\n")
        server.stdin.flush()
        assert "result" in json.loads(server.stdout.readline())


def test_it_ends_quietly_after_a_search(report):
    RunFile("run.json").start(report)
    with start("mcp", "--state", "run.json") as server:
        call_tools(server, {"name": "why", "arguments": {"node": "report/publish"}})
        assert (*server.communicate(), server.returncode) == (b"", b"", 0)


@pytest.mark.slow
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_it_warns_once_and_ends_on_a_signal_while_its_client_is_still_there(report, number):
    (file := RunFile("run.json")).start(report)
    file.record("report/drafty", "completed")
    with start("mcp", "--state", "run.json") as server:
        call_tools(server, *[{"name": "next", "arguments": {}}] * 3)
        server.send_signal(number)
        assert server.wait(30) == 128 + number
        assert len(server.stderr.read().splitlines()) == 1


@pytest.mark.slow
def test_an_agent_drives_a_stored_run_with_no_provider_at_hand(store, address, report, tmp_path):
    store.start(report, id="week 1")
    words = [*COMMAND[1:], "mcp", "--store", address, "--id", "week 1"]
    cache = {"AGENT_GRAPH_CACHE": str(tmp_path / "cache")}

    async def drive():
        server = StdioServerParameters(command=COMMAND[0], args=words, cwd=tmp_path, env=cache)
        async with Client(server) as client:
            revision = (await client.call_tool("next", {})).structured_content["evaluation"][
                "revision"
            ]
            step = {"node": "report/draft", "outcome": "partial", "revision": revision}
            assert not (await client.call_tool("report", step)).is_error
            assert (await client.call_tool("why", {})).structured_content["node"] == "report/draft"

    asyncio.run(drive())
    assert store.run("week 1").event(2)["detail"]["by"] == "agent"
