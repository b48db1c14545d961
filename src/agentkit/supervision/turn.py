"""One turn, kept within its limits and ended with a result that tells the truth."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace

from agentkit.errors import EngineError, UsageError, describe
from agentkit.events import Result, Start
from agentkit.gates.policy import short_name
from agentkit.i18n import _
from agentkit.supervision.dialogue import Dialogue
from agentkit.supervision.outcome import Outcome, out_of_time
from agentkit.supervision.rig import Rig

Work = Callable[[Dialogue], Awaitable[Outcome]]

# How long an interrupted engine gets to save the conversation and report its cost.
_GRACE_SECONDS = 3


class Turn:
    def __init__(self, rig: Rig, timeout: float | None) -> None:
        self._rig = rig
        self._timeout = timeout or rig.state.setup.settings.timeout
        self._dialogue = Dialogue(rig)
        self._stopped = self._dialogue.stopped

    def interrupt(self) -> None:
        self._dialogue.stop(Outcome("interrupted"))

    async def play(self, work: Work) -> Result:
        """Do the work within the turn's limits. Every failure comes back as a result."""
        rig, state = self._rig, self._rig.state
        settings = state.setup.settings
        rig.supervisor.begin_turn()
        rig.consent.begin_turn(may_park=True)
        rig.recorder.emit(
            Start(
                run=state.folder.name,
                agent=state.record.agent,
                mode=settings.mode,
                model=settings.model,
            )
        )
        task = asyncio.create_task(self._guarded(work))
        racing: list[asyncio.Future[Outcome]] = [task, self._stopped]
        await asyncio.wait(racing, timeout=self._timeout, return_when="FIRST_COMPLETED")
        if not task.done():
            self._dialogue.stop(out_of_time(settings.timeout or self._timeout or 0))
            await self._halt(task)
        outcome = self._stopped.result() if self._stopped.done() else task.result()
        # After anything but a clean end, a new engine starts from what the run's folder holds.
        if (
            outcome.status not in ("done", "interrupted")
            or self._dialogue.is_talking
            or rig.consent.parked
        ):
            await rig.release_engine()
        return self._conclude(outcome)

    async def _guarded(self, work: Work) -> Outcome:
        state = self._rig.state
        try:
            state.record.status, state.record.error = "running", None
            state.save()
            return await work(self._dialogue)
        except Exception as error:
            return Outcome("failed", error=describe(error))

    async def _halt(self, task: asyncio.Task[Outcome]) -> None:
        engine = self._rig.engine
        if engine and self._dialogue.is_talking:
            with suppress(EngineError, TimeoutError):
                async with asyncio.timeout(_GRACE_SECONDS):
                    await engine.interrupt()
                    await asyncio.wait([task])
        if not task.done():
            task.cancel()
            await asyncio.wait([task])
            await self._rig.release_engine()

    def _truthful(self, outcome: Outcome) -> Outcome:
        """A model that says it is done may be wrong."""
        consent = self._rig.consent
        if consent.parked:
            return Outcome("parked")
        if outcome.status == "done" and consent.unused:
            tool = short_name(consent.unused.tool)
            return Outcome(
                "failed", error=_("The approved call of {tool} was not made.", tool=tool)
            )
        is_refused = outcome.status == "done" and consent.refused
        return replace(outcome, status="refused") if is_refused else outcome

    def _conclude(self, outcome: Outcome) -> Result:
        rig, record = self._rig, self._rig.state.record
        outcome = self._truthful(outcome)
        record.has_refused = rig.consent.refused and outcome.status != "refused"
        record.status, record.error = (
            outcome.status,
            outcome.error and rig.recorder.clean(outcome.error),
        )
        posted = None
        try:
            posted = rig.desk.mailbox.read()
            rig.recorder.abandon_text()
            answer = {"text": outcome.text or None, "data": outcome.data}
            rig.recorder.journal.write("end", status=record.status, error=record.error, **answer)
            rig.state.save()
        except (OSError, UsageError) as error:
            record.status, record.error = "failed", f"The run could not be saved: {describe(error)}"
        return Result(
            run=rig.state.folder.name,
            agent=record.agent,
            status=record.status,
            text=rig.state.scrub(outcome.text),
            data=rig.state.scrub.data(outcome.data),
            denials=tuple(rig.recorder.denials.values()),
            question=posted.question if posted else None,
            usage=record.usage,
            error=record.error,
        )
