"""Putting the bot together, and keeping it going."""

import asyncio
from pathlib import Path

from agentkit import AgentkitError, Session
from agentkit_telegram.bot_api import open_bot_api
from agentkit_telegram.chat import Chat
from agentkit_telegram.inbox import watch
from agentkit_telegram.options import Options
from agentkit_telegram.questions import PostedQuestions
from agentkit_telegram.relay import Relay
from agentkit_telegram.router import Router
from agentkit_telegram.services import Services
from agentkit_telegram.store import Store


async def serve(options: Options) -> None:
    """Serve until cancelled."""
    agent, project = await _try_session(options)
    async with open_bot_api(options) as api:
        bot_id, username = await api.sign_in()
        store = Store(project / ".agentkit" / "telegram" / f"{bot_id}-{agent}.json", options.users)
        questions = PostedQuestions(api, store, project)
        relay = Relay(api, shows_tools=options.shows_tools)
        api.log(f"Serving {agent} as @{username}. Ctrl-C stops it.")
        try:
            await _listen(Services(options, project, api, store, questions, relay))
        except ExceptionGroup as faults:  # Before 3.11.4, `except*` wraps what it raises again.
            expected, others = faults.split((AgentkitError, OSError))
            if others or not expected:
                raise
            raise expected.exceptions[0] from None


async def _try_session(options: Options) -> tuple[str, Path]:
    """Open and close a session, and return the agent's name and the project's folder.

    This reports a wrong config or missing credentials at once. An unused run leaves nothing behind.
    """
    env = options.session_env()
    async with Session.open(
        options.agent, project=options.project, env=env, announce=False
    ) as session:
        return session.agent.name, session.agent.settings.project


async def _listen(services: Services) -> None:
    """Run a task for each chat and one for the inbox, and route Telegram's updates."""
    chats = {user: Chat(user, services) for user in services.options.users}
    async with asyncio.TaskGroup() as tasks:
        for chat in chats.values():
            tasks.create_task(chat.serve())
        tasks.create_task(watch(services, chats))
        router = Router(services, chats, tasks)
        async for update in services.api.updates():
            router.route(update)
