"""The same with one tool of its own, and no gate, log or scrubber."""

import asyncio
import sys

from claude_agent_sdk import ClaudeAgentOptions, ResultMessage, create_sdk_mcp_server, query, tool


@tool("stock", "Count the units on the shelf.", {"item": str})
async def stock(arguments):
    return {"content": [{"type": "text", "text": f"12 of {arguments['item']}"}]}


async def main():
    servers = {"shop": create_sdk_mcp_server("shop", tools=[stock])}
    options = ClaudeAgentOptions(tools=[], mcp_servers=servers, allowed_tools=["mcp__shop__stock"])
    async for message in query(prompt=sys.argv[1], options=options):
        if isinstance(message, ResultMessage):
            print(message.result)


asyncio.run(main())
