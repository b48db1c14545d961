"""One review from start to end: under which config it runs, and what counts as complete."""

import asyncio
import os
import signal
import tempfile
from collections.abc import AsyncIterator, Callable, Mapping
from pathlib import Path
from typing import Any

from agentkit import AgentkitError, Session, UntrustedError
from agentkit.events import Denial, Event, Notice, Result
from agentkit_review.ci.baseline import Baseline
from agentkit_review.ci.reviewer import GateReviewer
from agentkit_review.ci.target import Target
from agentkit_review.ci.verdict import Verdict
from agentkit_review.coverage import Coverage
from agentkit_review.report import Review, count

_CONFIG_FROM = "AGENTKIT_CONFIG_FROM"


class Gate:
    """Reviews a target, and writes all that it learns into a verdict. `say` is for progress."""

    def __init__(
        self,
        target: Target,
        settings: Mapping[str, Any],
        verdict: Verdict,
        say: Callable[[str], None],
    ) -> None:
        self._target = target
        self._settings = dict(settings)
        self._verdict = verdict
        self._say = say
        self._suspect_denials: set[str] = set()
        self._instruction_files: list[str] = []

    def run(self) -> None:
        self._verdict.change = self._target.comparison.title
        if self._target.is_empty():
            self._verdict.summary = "There is nothing to review."
            if not self._target.comparison.is_committed:
                self._verdict.summary += " For commits, name a range such as main..HEAD."
            else:
                self._verdict.summary += " A range names the base first, as main..HEAD does."
        elif os.environ.get(_CONFIG_FROM):  # The person has chosen the config.
            asyncio.run(self._review(os.environ))
        else:
            with tempfile.TemporaryDirectory(prefix="agentkit-review-") as folder:
                self._review_under_baseline(Path(folder).resolve())

    def _review_under_baseline(self, folder: Path) -> None:
        target = self._target
        baseline = Baseline(target.git, target.comparison, target.project)
        if left_out := baseline.write_to(folder):
            self._say(f"Not used, since the change could steer them: {', '.join(left_out)}.")
        self._instruction_files = baseline.instruction_files()
        denials, self._suspect_denials = baseline.denials()
        given = self._settings.get("denied_paths", [])
        if not isinstance(given, list):
            given = [given]
        # As flags they are saved with the run, and so still hold when it is resumed.
        self._settings["denied_paths"] = [*sorted(denials), *given]
        self._suspect_denials.difference_update(map(str, given))
        try:
            asyncio.run(self._review({**os.environ, _CONFIG_FROM: str(folder)}))
        except AgentkitError as error:
            message = str(error).replace(f"{folder}/", "The base's ")
            if isinstance(error, UntrustedError):
                message += "\nThese are the base's settings. To trust them, check it out first."
            self._verdict.give_up(message, error.exit_code)

    async def _review(self, env: Mapping[str, str]) -> None:
        agent = GateReviewer.failing_on(self._verdict.fail_on or "critical")
        comparison = self._target.comparison
        # Nobody will answer a question, and `notify.command` could be a script of the change's.
        options = {"on_ask": "deny", **self._settings, "announce": False}
        async with Session.open(agent, project=self._target.project, env=env, **options) as session:
            reviewer = session.agent
            assert isinstance(reviewer, GateReviewer)
            coverage = reviewer.take_on(comparison, self._suspect_denials)
            for path in coverage.changed.intersection(self._instruction_files):
                coverage.config_keys[path] = []
            review = Review(summary="No changed file can be shown to the model.")
            review.findings = coverage.hidden_findings()
            if readable := coverage.changed - coverage.binary:
                self._say(f"{comparison.title}: reviewing {count(len(readable), 'file')}.")
                result = await self._watch(session, session.send(reviewer.briefing(comparison)))
                review.summary = ""
                if result.data is not None:
                    review = Review.model_validate(result.data)
                self._judge(result, review, coverage)
            self._report(review, coverage)

    async def _watch(self, session: Session, events: AsyncIterator[Event]) -> Result:
        """Pass on what a person should hear of, until the turn ends or a signal ends it."""
        interruptions = []

        def interrupt() -> None:
            interruptions.append(asyncio.create_task(session.interrupt()))

        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, interrupt)
        async for event in events:
            if isinstance(event, Notice) and event.level != "progress":
                self._say(event.text)
            elif isinstance(event, Denial):
                self._say(f"Refused {event.tool}: {event.reason}")
        assert isinstance(event, Result)
        return event

    def _judge(self, result: Result, review: Review, coverage: Coverage) -> None:
        """Give up unless the turn ended in a review of the change."""
        verdict = self._verdict
        verdict.run = result.run
        verdict.usage = result.usage
        if result.status in ("parked", "refused") and not result.error:
            verdict.give_up("The model needed a person, and a gate has none.", result.exit_code)
        elif result.status != "done":
            verdict.give_up(result.error or f"The run was {result.status}.", result.exit_code)
        elif review.kind != "review":
            verdict.give_up("The model gave an answer, and not a review. Run it again.", 1)
        elif not coverage.shown:
            verdict.give_up("The model read none of the change. Run it again.", 1)

    def _report(self, review: Review, coverage: Coverage) -> None:
        verdict = self._verdict
        from_root = self._target.from_root
        verdict.summary = review.summary.strip()
        verdict.findings = review.findings
        for finding in verdict.findings:
            if finding.location_exists:
                finding.file = from_root(finding.file)
        verdict.config_changes = coverage.config_changes()
        for change in verdict.config_changes:
            change.file = from_root(change.file)
        for path, gap in coverage.gaps().items():
            verdict.not_reviewed[from_root(path)] = gap
        verdict.first_file = from_root(min(coverage.changed, default="."))
