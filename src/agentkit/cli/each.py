"""agentkit run --each"""

import asyncio
import json
import sys
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import aclosing, redirect_stdout
from dataclasses import replace
from typing import NoReturn

import typer

from agentkit.batch.logbook import open_logbook
from agentkit.batch.runner import FINISHED, Plan, Runner
from agentkit.cli.oneshot import sent
from agentkit.cli.options import PromptOptions
from agentkit.cli.report import answer_command
from agentkit.cli.signals import StopSignals
from agentkit.cli.stdin import read_piped
from agentkit.cli.untrusted import retry_once_trusted
from agentkit.errors import UsageError
from agentkit.events import Event, Question, Result, to_dict
from agentkit.i18n import _
from agentkit.project.workspace import Workspace
from agentkit.remote.places import AnySession, terms_of
from agentkit.terminal.bar import Bar
from agentkit.terminal.screen import Screen
from agentkit.terminal.theme import Look
from agentkit.terminal.wording import money

MAX_LINES = 100_000


def run_each(
    agent: str, prompt: str, options: PromptOptions, *, jobs: int, carry_on: bool
) -> NoReturn:
    batch = _Batch(options, Screen(sys.stdout), Screen(sys.stderr))
    with redirect_stdout(sys.stderr):
        plan = retry_once_trusted(lambda: asyncio.run(batch.plan(agent, prompt, jobs)), options)
        raise typer.Exit(asyncio.run(batch.run(plan, carry_on=carry_on)))


class _Batch:
    def __init__(self, options: PromptOptions, out: Screen, err: Screen) -> None:
        self._options, self._out, self._err = options, out, err
        self._runs: dict[int, str] = {}

    async def plan(self, agent: str, prompt: str, jobs: int) -> Plan:
        options = self._options
        options.settings()
        # Here --max-budget is for the whole batch. The setting still caps each run.
        given = {"schema": options.read_schema(), **replace(options, max_budget=None).settings()}

        def send(session: AnySession, prompt: str, line: str) -> AsyncIterator[Event]:
            return sent(session, prompt, piped=line, attach=options.attach or ())

        # What would stop every line is reported once, before any runs.
        async with options.place.open(agent, **given) as session:
            terms = terms_of(session)
            session.send(prompt or ".", attach=options.attach or ())  # Checked, and never begun.
        self._err.restyle(Look(terms.language, terms.theme))
        return Plan(
            place=options.place,
            agent=agent,
            terms=terms,
            options=given,
            prompt=prompt,
            lines=await self._read_lines(),
            send=send,
            jobs=jobs,
            budget=options.max_budget,
        )

    async def run(self, plan: Plan, *, carry_on: bool) -> int:
        options, statuses, codes = self._options, Counter[str](), set[int]()
        identity = [options.server, plan.agent, plan.prompt, plan.options["schema"], plan.lines]
        with (
            open_logbook(Workspace.find(options.project), identity, carry_on=carry_on) as logbook,
            Bar(self._err, len(plan.lines), is_shown=not options.quiet) as self._bar,
        ):
            self._runner = Runner(plan, logbook, self._show)
            signals = StopSignals(self._runner.interrupt)
            async with aclosing(self._runner.results()) as results:
                async for line, result in results:
                    fields = to_dict(result, with_type=options.output == "jsonl")
                    self._bar.print_above(json.dumps({"line": line, **fields}), self._out)
                    statuses[result.status] += 1
                    codes.add(result.exit_code)
        self._conclude(statuses)
        if statuses["interrupted"] and signals.exit_code:
            return signals.exit_code
        return min(codes - {0}, default=0)

    async def _read_lines(self) -> dict[int, str]:
        if self._options.no_stdin or sys.stdin is None or sys.stdin.isatty():
            raise UsageError(_("--each makes a run for each line of standard input. Pipe some in."))
        text = await read_piped(self._err.say)
        numbered = enumerate(text.split("\n"), 1)
        lines = {number: line.removesuffix("\r") for number, line in numbered if line.strip()}
        if len(lines) > MAX_LINES:
            raise UsageError(_("A batch takes up to 100,000 lines. Split the input."))
        return lines

    def _show(self, line: int, event: Event) -> None:
        match event:
            case Result():
                self._bar.advance(money(self._runner.spent))
                if event.error and (event.run or event.status != "limit"):
                    self._say(line, event.error, "error")
            case Question():
                command = answer_command(self._runs[line], event, self._options)
                self._say(line, _("Waiting for a person: {title}", title=event.title), "warning")
                self._say(line, _("To answer: {command}", command=command), "warning")
            case _ if event.type == "start":
                self._runs[line] = event.run

    def _say(self, line: int, text: str, role: str) -> None:
        self._err.say(_("Line {line}: {text}", line=line, text=text), role)

    def _conclude(self, statuses: Counter[str]) -> None:
        if not self._options.quiet:
            counts = [f"{count} {status}" for status, count in statuses.most_common()]
            self._err.say(" · ".join([*counts, money(self._runner.spent)]), "muted")
        budget = self._options.max_budget
        if statuses["limit"] and budget and self._runner.spent >= budget:
            self._err.say(_("To continue: add --continue, and raise --max-budget."), "warning")
        elif statuses.keys() - set(FINISHED):
            self._err.say(_("To continue: add --continue to the same command."), "warning")
