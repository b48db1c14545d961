"""The least that a script on the SDK can be."""

import asyncio
import sys

from claude_agent_sdk import ClaudeAgentOptions, ResultMessage, query


async def main():
    async for message in query(prompt=sys.argv[1], options=ClaudeAgentOptions(tools=[])):
        if isinstance(message, ResultMessage):
            print(message.result)


asyncio.run(main())
