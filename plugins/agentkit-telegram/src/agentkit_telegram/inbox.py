"""The project's other runs: announcing their questions, and carrying answers to them."""

import asyncio
from collections.abc import Mapping
from pathlib import Path

from agentkit import Answer, Session, UsageError
from agentkit.runs import list_runs
from agentkit_telegram.chat import Chat
from agentkit_telegram.services import Services
from agentkit_telegram.store import Posting


async def watch(services: Services, chats: Mapping[int, Chat]) -> None:
    """Also sends a chat's own question, where a crash or an outage kept it back."""
    while True:
        try:
            await services.questions.clear_settled()
            for run in await asyncio.to_thread(_waiting, services.project):
                own = next((id for id in chats if services.store.runs.get(id) == run), None)
                chat = own or services.options.owner
                if services.questions.is_reachable(chat) and not (own and chats[own].is_busy):
                    await services.questions.post(chat, run)
        except OSError as error:
            services.api.log(f"Cannot look at the project's runs: {error}")
        await asyncio.sleep(services.options.watch_seconds)


async def carry_answer(services: Services, posting: Posting, answer: Answer) -> None:
    """The posting must have been claimed. If its question stays open, it is announced again."""
    questions = services.questions
    try:
        await questions.remove_buttons(posting)
        run = questions.run(posting.run)
        if not (run and run.question and run.question.id == posting.question):
            raise UsageError("That question is no longer open.")
        if run.status == "running":
            run.post_answer(answer)
            await services.api.say(posting.chat, f"The run {run.id} is live, and has your answer.")
            while _is_being_asked(services, posting):  # noqa: ASYNC110 (it is another process)
                await asyncio.sleep(services.options.watch_seconds)
            return
        env = services.options.session_env()
        async with Session.resume(run.id, project=services.project, env=env) as session:
            events = session.answer(answer, to=posting.question)
            await services.relay.play(posting.chat, session, events, f"The run {run.id}:")
    finally:
        questions.forget(posting)


def _is_being_asked(services: Services, posting: Posting) -> bool:
    run = services.questions.run(posting.run)
    return bool(run and run.status == "running" and services.questions.question_of(posting))


def _waiting(project: Path) -> list[str]:
    """Oldest first."""
    return [run.id for run in list_runs(project) if run.question][::-1]
