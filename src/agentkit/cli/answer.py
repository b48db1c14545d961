"""agentkit answer"""

import json
import sys
from typing import Annotated

from typer import Argument, Option

from agentkit.asking import Answer
from agentkit.cli.oneshot import drive
from agentkit.cli.options import RunRef, TurnOptions, with_options
from agentkit.errors import UsageError
from agentkit.events import Result, to_dict
from agentkit.i18n import _
from agentkit.runs import Run
from agentkit.terminal.screen import Screen


@with_options
def answer(
    run: RunRef,
    answer: Annotated[
        list[str],
        Argument(help="yes, no, always, option numbers, or your own words."),
    ],
    question_id: Annotated[
        str | None, Option("--question", metavar="ID", help="Answer only if this is the one open.")
    ] = None,
    *,
    options: TurnOptions,
) -> None:
    """Answer a run's open question. A parked run carries on here, and a live one picks it up."""
    found, said = options.backend.find(run), Answer(" ".join(answer))
    question = found.question
    if question is None:
        raise UsageError(
            _("The run {run} has no open question. See `agentkit runs list`.", run=found.id)
        )
    if question_id not in (None, question.id):
        raise UsageError(_("The run {run} has no such open question.", run=found.id))
    if found.is_open and options.backend.hand_over(found, said):
        _report_hand_over(found, options)
        return
    given = options.settings()
    drive(
        lambda asker: options.backend.resume(found.id, asker=asker, **given),
        lambda session, _screen: session.answer(said, to=question.id),
        options,
    )


def _report_hand_over(run: Run, options: TurnOptions) -> None:
    if options.output != "text":
        so_far = Result(run=run.id, agent=run.agent, status="done", usage=run.usage)
        fields = to_dict(so_far, with_type=options.output == "jsonl")
        print(json.dumps({**fields, "status": "running"}))
    if not options.quiet:
        Screen(sys.stderr, options.look()).say(
            _("The run {run} is live, and has been given your answer.", run=run.id)
        )
