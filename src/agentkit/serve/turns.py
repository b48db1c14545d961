"""Following a turn for a caller who stays connected, and whose disconnecting stops the turn."""

import json
from collections.abc import AsyncGenerator

from agentkit.events import Event, Result, from_dict, is_known
from agentkit.serve.bodies import RefusalError
from agentkit.serve.callers import Caller
from agentkit.serve.pool import EventCursor, SessionPool


async def attended(
    pool: SessionPool, cursor: EventCursor, *, is_callers: bool = True
) -> AsyncGenerator[Event | None, None]:
    """Yield a turn's events, up to its result. None means that nothing has happened for a while.

    A turn that someone else began is not the caller's, and goes on when the caller leaves.
    """
    is_over = False
    try:
        async for batch in pool.followers.follow(pool.find(cursor.run, Caller()), cursor.after):
            if not batch:
                yield None
            for logged in batch:
                fields = json.loads(logged.json)
                is_over = logged.is_a("result")
                if is_known(fields):  # Another process may be of a later release.
                    yield from_dict(fields)
                if is_over:
                    return
        raise RefusalError(503, f"The run {cursor.run} was cut off. It can be resumed.")
    finally:
        if is_callers and not is_over:
            pool.release(cursor.run)


def parked_notice(result: Result) -> str:
    """The text that tells a caller what a parked run asks, and how a person can answer."""
    assert result.question
    return (
        f"The run {result.run} is parked. It waits for a person to answer this:\n\n"
        f"{result.question.title}\n{result.question.detail}\n\n"
        f"They can do so on agentkit's web page, or with `agentkit answer {result.run} ANSWER`."
    )
