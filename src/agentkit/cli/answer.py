"""agentkit answer"""

import json
import sys
from contextlib import redirect_stdout
from functools import partial
from typing import Annotated

from typer import Argument, Option

from agentkit.arguments import parse_changes
from agentkit.asking import Answer, asks_consent
from agentkit.cli.oneshot import drive
from agentkit.cli.options import RunRef, TurnOptions, with_options
from agentkit.errors import UsageError
from agentkit.events import Result, to_dict
from agentkit.i18n import _
from agentkit.runs import Run
from agentkit.runs.reading import open_question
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
    changes: Annotated[
        list[str] | None,
        Option("--arg", metavar="KEY=VALUE", help="With yes: change one of the call's arguments."),
    ] = None,
    *,
    options: TurnOptions,
) -> None:
    """Answer a run's or a job's open question. The first answer wins.

    A parked run carries on here, a live one picks the answer up, and a job is queued again.
    """
    text = " ".join(answer)
    backend = options.backend
    settings = options.settings()
    with redirect_stdout(sys.stderr):
        found = backend.find_any(run)
        question = open_question(found, question_id)
        if asks_consent(question) and not text.strip():  # Most likely an unset shell variable.
            raise UsageError(_("The answer is empty. Answer yes or no."))
        given = Answer(text, arguments=parse_changes(question, changes or ()))
        is_handed_over = backend.hand_over(found, given)
    if not is_handed_over:
        with backend.resuming(found):
            drive(
                partial(backend.resume, found.id, **settings),
                lambda session, _screen: session.answer(given, to=question.id),
                options,
            )
    _report_hand_over(found, options)


def _report_hand_over(run: Run, options: TurnOptions) -> None:
    """Say that another process will use the answer."""
    if options.output != "text":
        so_far = Result(run=run.id, agent=run.agent, status="done", usage=run.usage)
        fields = to_dict(so_far, with_type=options.output == "jsonl")
        print(json.dumps({**fields, "status": "running"}))
    if options.quiet:
        return
    if run.owner:
        text = _("The run {run} is queued again, with your answer.", run=run.id)
    else:
        text = _(
            "The run {run} is open in another process, which will use your answer.", run=run.id
        )
    Screen(sys.stderr, options.look()).say(text)
