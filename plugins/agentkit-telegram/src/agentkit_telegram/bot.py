"""Putting the bot together, and keeping it going."""

import asyncio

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
    # A wrong config or missing credentials are said now. An unused run leaves nothing behind.
    env = options.session_env()
    async with Session.open(options.agent, project=options.project, env=env) as trial:
        agent, project = trial.agent.name, trial.agent.settings.project
    async with open_bot_api(options) as api:
        bot, name = await api.sign_in()
        store = Store(project / ".agentkit" / "telegram" / f"{bot}-{agent}.json", options.users)
        questions, relay = (
            PostedQuestions(api, store, project),
            Relay(api, shows_tools=options.shows_tools),
        )
        api.log(f"Serving {agent} as @{name}. Ctrl-C stops it.")
        try:
            await _listen(Services(options, project, api, store, questions, relay))
        except* (AgentkitError, OSError) as faults:
            raise faults.exceptions[0] from None


async def _listen(services: Services) -> None:
    chats = {user: Chat(user, services) for user in services.options.users}
    async with asyncio.TaskGroup() as tasks:
        for chat in chats.values():
            tasks.create_task(chat.serve())
        tasks.create_task(watch(services, chats))
        router = Router(services, chats, tasks)
        async for update in services.api.updates():
            router.route(update)
