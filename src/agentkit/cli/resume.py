"""agentkit resume"""

from functools import partial
from itertools import islice
from typing import Annotated

from typer import Argument, Option

from agentkit.cli.completion import run_ids
from agentkit.cli.oneshot import drive, prompting
from agentkit.cli.options import PromptOptions, with_options
from agentkit.errors import UsageError
from agentkit.i18n import _
from agentkit.terminal.wording import run_choices

_MAX_RUNS_OFFERED = 200


@with_options
def resume(
    run: Annotated[
        str | None, Argument(help="An id, a unique prefix, or `last`.", autocompletion=run_ids)
    ] = None,
    prompt: Annotated[str | None, Argument(help="What to do next.")] = None,
    fork: Annotated[bool, Option("--fork", help="Branch off, and leave the run as it is.")] = False,
    *,
    options: PromptOptions,
) -> None:
    """Carry on with a run: one more turn with PROMPT, and without it the chat.

    The run keeps its options unless given new ones.
    """
    id, agent = options.backend.id_and_agent(run or _pick_run(options))
    opener = partial(options.backend.resume, id, fork=fork, schema=options.read_schema())
    if prompt is None and options.output == "text" and not options.attach:
        from agentkit.cli.chat import converse  # A pipeline should not pay for the chat's imports.

        converse(opener, agent, options)
    given = options.settings()
    drive(partial(opener, **given), prompting(prompt or "", options), options)


def _pick_run(options: PromptOptions) -> str:
    from agentkit.terminal.prompts import Prompts

    runs = list(islice(options.backend.runs(), _MAX_RUNS_OFFERED))
    look = options.look()
    prompts = Prompts.open(look)
    if not runs:
        return "last"  # Looking that up fails with the message that there are no runs.
    if prompts is None:
        raise UsageError(_("Name a run, or `last`. See `agentkit runs list`."))
    ids = [run.id for run in runs]
    choices = dict(zip(ids, run_choices(runs, look), strict=True))
    return prompts.select(_("Which run?"), choices)
