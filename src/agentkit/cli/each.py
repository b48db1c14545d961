"""agentkit run --each"""

import asyncio
import json
import os
import signal
import sys
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import aclosing, suppress
from dataclasses import replace
from typing import NoReturn

import typer

from agentkit.backends.choice import AnySession, client_settings_of
from agentkit.batch.log import open_batch_log
from agentkit.batch.runner import FINISHED, Plan, Runner
from agentkit.cli.oneshot import send_typed
from agentkit.cli.options import PromptOptions
from agentkit.cli.signals import StopSignals
from agentkit.cli.stdin import read_piped
from agentkit.cli.turn_output import answer_command
from agentkit.cli.untrusted import retry_once_trusted
from agentkit.errors import UsageError
from agentkit.events import Event, Question, Result, to_dict
from agentkit.i18n import _
from agentkit.project.files.workspace import Workspace
from agentkit.stdout import only_for_results
from agentkit.terminal.bar import Bar
from agentkit.terminal.keyboard import is_watched
from agentkit.terminal.screen import Screen
from agentkit.terminal.theme import Look
from agentkit.terminal.wording import money

MAX_LINES = 100_000


def run_each(
    agent: str, prompt: str, options: PromptOptions, *, jobs: int, carry_on: bool | None
) -> NoReturn:
    """Run the agent once for each line of standard input, and exit."""
    with only_for_results() as stdout:
        batch = _Batch(options, Screen(stdout), Screen(sys.stderr))
        plan = retry_once_trusted(lambda: asyncio.run(batch.plan(agent, prompt, jobs)), options)
        raise typer.Exit(asyncio.run(batch.run(plan, carry_on=carry_on)))


class _Batch:
    """The command line's side of a batch: it reads the lines, and prints progress and results."""

    def __init__(self, options: PromptOptions, out: Screen, err: Screen) -> None:
        self._options = options
        self._out = out
        self._err = err
        self._runs: dict[int, str] = {}
        """Each line's run id."""

    async def plan(self, agent: str, prompt: str, jobs: int) -> Plan:
        """Check the agent, the flags and the prompt, and read the input."""
        options = self._options
        options.settings()  # Checks every flag, --max-budget included.
        # Here --max-budget is for the whole batch. The setting still caps each run.
        per_run = replace(options, max_budget=None)
        given = {"schema": options.read_schema(), **per_run.settings()}

        def send(session: AnySession, prompt: str, line: str) -> AsyncIterator[Event]:
            return send_typed(session, prompt, piped=line, attach=options.attach or ())

        # What would stop every line is reported once, before any runs.
        async with options.backend.open(agent, announce=not is_watched(), **given) as session:
            settings = client_settings_of(session)
            session.send(prompt or ".", attach=options.attach or ())  # Checked, and never begun.
        self._err.restyle(Look(settings.language, settings.theme))
        return Plan(
            backend=options.backend,
            agent=agent,
            settings=settings,
            options=given,
            prompt=prompt,
            lines=await self._read_lines(),
            send=send,
            jobs=jobs,
        )

    async def run(self, plan: Plan, *, carry_on: bool | None) -> int:
        """Run the lines and print their results. Returns the exit code."""
        options = self._options
        workspace = Workspace.find(options.project)
        with (
            open_batch_log(workspace, self._identity(plan), carry_on=carry_on) as log,
            Bar(self._err, len(plan.lines), is_shown=not options.quiet) as self._bar,
        ):
            if options.max_budget:
                log.set_budget(options.max_budget)
            self._runner = Runner(plan, log, self._show)
            signals = StopSignals(self._runner.interrupt)
            try:
                statuses, code = await self._print_results()
            except BrokenPipeError:  # As after `| head`.
                os.dup2(os.open(os.devnull, os.O_WRONLY), self._out.stream.fileno())
                return 128 + signal.SIGPIPE
        self._summarise(statuses)
        if not options.server:
            _send_summary_now(workspace, plan.settings.agent)
        if statuses["interrupted"] and signals.exit_code:
            return signals.exit_code
        return code

    def _identity(self, plan: Plan) -> list[object]:
        """What a later command must repeat to count as the same batch."""
        server = self._options.server
        attachments = map(str, self._options.attach or ())
        return [server, plan.agent, plan.prompt, plan.lines, plan.options["schema"], *attachments]

    def _summarise(self, statuses: Counter[str]) -> None:
        if not self._options.quiet:
            counts = [f"{count} {status}" for status, count in statuses.most_common()]
            self._err.say(" · ".join([*counts, money(self._runner.spent)]), "muted")
        if statuses.keys() - set(FINISHED):
            self._err.say(self._advice(statuses), "warning")

    async def _print_results(self) -> tuple[Counter[str], int]:
        """Print each result. Returns the count of each status, and the lowest failing exit code."""
        statuses: Counter[str] = Counter()
        codes: set[int] = set()
        async with aclosing(self._runner.results()) as results:
            async for line, result in results:
                fields = to_dict(result, with_type=self._options.output == "jsonl")
                self._bar.print_above(json.dumps({"line": line, **fields}), self._out)
                statuses[result.status] += 1
                codes.add(result.exit_code)
        return statuses, min(codes - {0}, default=0)

    async def _read_lines(self) -> dict[int, str]:
        """The lines of standard input that are not blank, by line number."""
        text = "" if self._options.no_stdin else await read_piped(self._err.say)
        lines = {}
        for number, raw in enumerate(text.split("\n"), 1):
            # Files that were joined with `cat` each bring their own byte order mark and line ends.
            line = raw.removeprefix("\ufeff").removesuffix("\r")
            if line.strip():
                lines[number] = line
        if not lines:
            raise UsageError(_("--each makes a run for each line of standard input. Pipe some in."))
        if len(lines) > MAX_LINES:
            raise UsageError(_("A batch takes up to 100,000 lines. Split the input."))
        return lines

    def _show(self, line: int, event: Event) -> None:
        """Show a line's progress, errors and questions as they happen."""
        match event:
            case Result():
                self._bar.advance(money(self._runner.spent))
                was_never_tried = event.status == "limit" and not event.run
                if event.error and not was_never_tried:
                    self._say(line, event.error, "error")
            case Question():
                command = answer_command(self._runs[line], event, self._options)
                self._say(line, _("Waiting for a person: {title}", title=event.title), "warning")
                self._say(line, _("To answer: {command}", command=command), "warning")
            case _ if event.type == "start":
                self._runs[line] = event.run

    def _say(self, line: int, text: str, role: str) -> None:
        self._err.say(_("Line {line}: {text}", line=line, text=text), role)

    def _advice(self, statuses: Counter[str]) -> str:
        """How to carry on with the lines that did not finish."""
        if statuses["limit"] and self._runner.is_budget_spent:
            return _("To continue: add --continue, and raise --max-budget.")
        if statuses["limit"]:
            return _("To continue: add --continue, and raise the limit that was reached.")
        if statuses["parked"]:
            return _("To continue: answer the lines that wait, and then add --continue.")
        return _("To continue: add --continue to the same command.")


def _send_summary_now(workspace: Workspace, agent: str) -> None:
    """The batch is over, so notifications that were held back need wait for no more."""
    if (workspace.state_dir / "outbox").exists():
        from agentkit.notify.notifier import Notifier

        with suppress(UsageError, OSError):
            Notifier.of_project(workspace, agent).finish_flood()
