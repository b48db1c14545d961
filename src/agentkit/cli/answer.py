"""agentkit answer"""

import json
import sys
import time
from typing import Annotated

from typer import Argument, Option

from agentkit.asking import Answer
from agentkit.cli.oneshot import drive
from agentkit.cli.options import RunRef, TurnOptions, with_options
from agentkit.errors import UsageError
from agentkit.events import Result, to_dict
from agentkit.i18n import _
from agentkit.runs import Run
from agentkit.runs.mailbox import Mailbox
from agentkit.terminal.screen import Screen

_PATIENCE_SECONDS = 10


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
    found, said = options.place.find(run), Answer(" ".join(answer))
    question = found.question
    if question is None:
        raise UsageError(_("The run {run} has no open question.", run=found.id))
    if question_id not in (None, question.id):
        raise UsageError(_("The run {run} has no such open question.", run=found.id))
    if found.is_open and _is_taken_up(found, said, options):
        _report_hand_over(found, options)
        return
    given = options.settings()
    drive(
        lambda asker: options.place.resume(found.id, asker=asker, **given),
        lambda session, _screen: session.answer(said, to=question.id),
        options,
    )


def _is_taken_up(run: Run, said: Answer, options: TurnOptions) -> bool:
    """Whether the process that holds the run took the answer. If it let go, it never will."""
    run.post_answer(said)
    if options.server:
        return True
    mailbox, deadline = Mailbox(run.folder), time.monotonic() + _PATIENCE_SECONDS
    while mailbox.has_reply and run.is_open:
        if time.monotonic() > deadline:
            mailbox.withdraw_reply()
            raise UsageError(
                _("The run {run} is open in another process. Answer it there.", run=run.id)
            )
        time.sleep(0.05)
    return not mailbox.has_reply


def _report_hand_over(run: Run, options: TurnOptions) -> None:
    if options.output != "text":
        so_far = Result(run=run.id, agent=run.agent, status="done", usage=run.usage)
        fields = to_dict(so_far, with_type=options.output == "jsonl")
        print(json.dumps({**fields, "status": "running"}))
    if not options.quiet:
        Screen(sys.stderr, options.look()).say(
            _("The run {run} is live, and has been given your answer.", run=run.id)
        )
