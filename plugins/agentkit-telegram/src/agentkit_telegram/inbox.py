"""The project's inbox: announcing its questions, and carrying on the runs that were answered."""

import asyncio
from collections.abc import Mapping

from agentkit import AgentkitError, Session, inbox
from agentkit.runs import Run
from agentkit_telegram.chat import Chat
from agentkit_telegram.services import Services
from agentkit_telegram.store import Posting


async def watch(services: Services, chats: Mapping[int, Chat]) -> None:
    """Look at the inbox every few seconds. A fault that lasts is logged once."""
    logged = set()

    def log_once(error: Exception) -> None:
        if str(error) not in logged:
            logged.add(str(error))
            services.api.log(f"Cannot see all of the project's questions: {error}")

    while True:
        try:
            waiting = await asyncio.to_thread(inbox.waiting, services.project, on_error=log_once)
            await _announce(waiting, services, chats)
            await _follow_up_settled(services, chats)
        except (AgentkitError, OSError) as error:
            log_once(error)
        await asyncio.sleep(services.options.watch_seconds)


async def carry_on(services: Services, posting: Posting, run: Run) -> None:
    """Resume an answered run that belongs to no chat, unless another process will.

    If it cannot be resumed, its question is open again, and is announced again.
    """
    if await asyncio.to_thread(inbox.needs_resuming, run):
        with inbox.resuming(run):
            async with Session.resume(run.id, **services.session_options()) as session:
                events = session.answer(to=posting.question)
                await services.relay.play(posting.chat, session, events, f"The run {run.id}:")
            return
    if run.owner:
        await services.api.say(posting.chat, f"The run {run.id} is queued again, with your answer.")
    else:
        await services.api.say(posting.chat, f"The run {run.id} is live, and has your answer.")


async def _announce(waiting: list[Run], services: Services, chats: Mapping[int, Chat]) -> None:
    """Send each question to its own chat, or else to the owner.

    A chat sends its own at the end of a turn, but a crash or an outage may have kept that back.
    """
    chat_of_run = {}
    for chat, run_id in services.store.runs.items():
        if chat in chats:
            chat_of_run[run_id] = chat
    for run in waiting:
        if run.id in chat_of_run:
            chat = chat_of_run[run.id]
            if chats[chat].is_busy:
                continue
        else:
            chat = services.options.owner
        if services.questions.is_reachable(chat):
            await services.questions.post(chat, run)


async def _follow_up_settled(services: Services, chats: Mapping[int, Chat]) -> None:
    """Take down the questions that were settled elsewhere.

    If one was a chat's own, that chat carries its run on, in case nobody else does.
    """
    for posting in await services.questions.clear_settled():
        if services.store.runs.get(posting.chat) == posting.run:
            chats[posting.chat].carry_on(posting)
