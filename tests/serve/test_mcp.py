import asyncio
import os
from contextlib import asynccontextmanager

import httpx2
import pytest
from mcp import Client, MCPError, StdioServerParameters, types
from mcp.client.streamable_http import streamable_http_client

from agentkit.runs import find_run
from agentkit.testing import call, reply
from agentkit.testing.rehearsal import write_files
from tests.support.command import PROGRAM, wait_for
from tests.support.sessions import in_loop
from tests.support.shop import ledger


@asynccontextmanager
async def over_http(served, **options):
    async with (
        httpx2.AsyncClient(headers=served.http.headers, timeout=60) as http,
        Client(streamable_http_client(f"{served.url}/mcp", http_client=http), **options) as client,
    ):
        yield client


def over_stdio(project, **options):
    command = StdioServerParameters(
        command=PROGRAM[0], args=[*PROGRAM[1:], "mcp", "shop"], env=dict(os.environ), cwd=project
    )
    return Client(command, **options)


@pytest.mark.parametrize(("mode", "version"), [("legacy", "2025-11-25"), ("auto", "2026-07-28")])
@pytest.mark.parametrize("is_http", [True, False])
@in_loop
async def test_approvals_progress_continuing_and_cancelling(
    serve, model, project, mode, version, is_http
):
    asked, progress = [], []

    async def person(context, params):
        asked.append(params.message)
        return types.ElicitResult(
            action="decline" if "gin" in params.message else "accept", content={"answer": "yes"}
        )

    async def note(amount, total, message):
        progress.append(message)

    options = {"mode": mode, "elicitation_callback": person}
    model.add(
        call("order", item="tea"), call("order", item="gin"), "Done.", reply("No.", delay=100)
    )
    async with (
        over_http(serve("shop"), **options) if is_http else over_stdio(project, **options) as client
    ):
        (tool,) = (await client.list_tools()).tools
        assert (client.protocol_version, tool.name, tool.input_schema["required"]) == (
            version,
            "shop",
            ["prompt"],
        )
        result = await client.call_tool("shop", {"prompt": "Restock."}, progress_callback=note)
        assert (result.is_error, result.structured_content["text"]) == (False, "Done.")
        assert (len(asked), ledger(project), "Order tea" in progress) == (2, ["order tea"], True)

        run = result.structured_content["run"]
        slow = asyncio.create_task(client.call_tool("shop", {"prompt": "More.", "run": run}))
        await asyncio.to_thread(wait_for, lambda: len(model.requests) == 4)
        slow.cancel()
        await asyncio.to_thread(wait_for, lambda: find_run(run, project).status == "interrupted")
    assert "Restock." in str(model.requests[-1])


@in_loop
async def test_the_calling_model_can_never_approve_and_skills_and_pages_are_offered(
    serve, model, project
):
    files = {"team/commands/sort.md": "Sort $ARGUMENTS.", "knowledge/concepts/tea.md": "Green."}
    write_files(
        project, {**files, "agentkit.toml": "plugin_roots = 'team'\nknowledge_dir = 'knowledge'"}
    )
    model.add(call("order"))
    async with over_http(serve("shop")) as client:
        parked = await client.call_tool("shop", {"prompt": "Restock."})
        run = parked.structured_content["run"]
        assert f"The run {run} is parked" in parked.content[0].text
        for arguments in (
            {"prompt": "yes", "run": run},
            {"prompt": "", "run": run, "answer": "yes"},
        ):
            assert (await client.call_tool("shop", arguments)).is_error
        assert (find_run(run, project).status, ledger(project)) == ("parked", [])

        assert "shop.sort" in [prompt.name for prompt in (await client.list_prompts()).prompts]
        prompt = await client.get_prompt("shop.sort", {"arguments": "mail"})
        assert prompt.messages[0].content.text.endswith("Sort mail.")
        (resource,) = (await client.list_resources()).resources
        assert (await client.read_resource(resource.uri)).contents[0].text == "# tea\n\nGreen."
        with pytest.raises(MCPError):
            await client.read_resource("knowledge://shop/../../agentkit.toml")
