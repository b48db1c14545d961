"""One turn as a pipeline sees it: the answer on stdout, and all else on stderr."""

import json
import shlex
from typing import TYPE_CHECKING

from agentkit import asking, events
from agentkit.cli.options import TurnOptions
from agentkit.i18n import _
from agentkit.terminal import wording
from agentkit.terminal.screen import Screen

if TYPE_CHECKING:
    from agentkit.terminal.progress import Progress


class TurnOutput:
    """Prints a turn's events and its result, in the format that --output asks for."""

    def __init__(self, options: TurnOptions, out: Screen, err: Screen) -> None:
        self._options = options
        self._out = out
        self._err = err
        self.progress: Progress | None = None
        shares_screen = options.output == "jsonl" and out.is_terminal
        if err.is_terminal and not (options.quiet or shares_screen):
            from agentkit.terminal import progress

            self.progress = progress.Progress(err)

    def show(self, event: events.Event) -> None:
        if self._options.output == "jsonl":
            print(json.dumps(events.to_dict(event)), file=self._out.stream, flush=True)
        if self.progress:
            self.progress.show(event)
        elif not self._options.quiet:
            self._log(event)

    def conclude(self, result: events.Result, cap: float | None) -> None:
        """Print the answer, any error, and what to do next. `cap` is the run's budget."""
        if self._options.output == "json":
            fields = events.to_dict(result, with_type=False)
            print(json.dumps(fields), file=self._out.stream, flush=True)
        elif self._options.output == "text" and _has_answer(result):
            is_json = result.data is not None and result.text.startswith("{")
            if is_json and self._out.is_terminal:
                self._out.markdown(f"```json\n{result.text}\n```")
            else:
                self._out.markdown(result.text)
        if result.error:
            self._err.say(result.error, "error")
        for line in self._next_steps(result, cap):
            self._err.say(line, "warning")
        if result.run and not self._options.quiet:
            self._err.say(wording.summary(result.run, result.usage), "muted")

    def _log(self, event: events.Event) -> None:
        """Print the events that matter as plain lines, where there is no live progress."""
        match event:
            case events.Denial():
                self._err.say(_("Refused {tool}: {reason}", tool=event.tool, reason=event.reason))
            case events.Notice(level="info" | "warning"):
                self._err.say(event.text)
            case events.Question():
                self._err.say(f"{event.title}\n{event.detail}".rstrip())
                for number, option in enumerate(event.options, 1):
                    self._err.say(f"  {number}  {option}")

    def _next_steps(self, result: events.Result, cap: float | None) -> list[str]:
        """What the person should know or run, if the turn left work undone."""
        if result.run is None or result.rejected:
            return []
        if result.status == "refused" and not result.error:
            return [_("A call that needed a person was refused, so the work may be incomplete.")]
        if result.status == "done":
            return []
        budget_flag = ""
        if cap and result.usage.cost_usd >= cap:
            budget_flag = f" --max-budget {result.usage.cost_usd + cap:.3g}"
        if result.question:
            command = answer_command(result.run, result.question, self._options) + budget_flag
            return [
                _("Waiting for a person: {title}", title=result.question.title),
                _("To answer: {command}", command=command),
            ]
        command = (
            f"agentkit resume {result.run} continue{budget_flag}{_location_flags(self._options)}"
        )
        if result.status == "limit" and result.retryable:
            advice = _(
                "Wait for midnight, or raise daily_budget_usd in the config (not by a flag)."
            )
            return [advice, _("To continue: {command}", command=command)]
        return [_("To continue: {command}", command=command)]


def _has_answer(result: events.Result) -> bool:
    """A turn that was refused a call still answers. One that was itself refused does not."""
    return result.status in ("done", "refused") and not result.error


def answer_command(run: str, question: events.Question, options: TurnOptions) -> str:
    """The command line that answers a question, for the person to copy."""
    return asking.answer_command(run, question) + _location_flags(options)


def _location_flags(options: TurnOptions) -> str:
    """The --project and --server flags that a later command needs to find the same run."""
    flags = ""
    if options.project:
        flags += f" --project {shlex.quote(str(options.project))}"
    if options.server:
        flags += f" --server {shlex.quote(options.server)}"
    return flags
