"""agentkit run"""

from functools import partial
from typing import Annotated

from typer import Argument, Option

from agentkit.cli.oneshot import drive, prompting
from agentkit.cli.options import AgentName, PromptOptions, with_options
from agentkit.errors import UsageError

_USUAL_JOBS = 4


@with_options
def run(
    agent: AgentName,
    prompt: Annotated[str, Argument(help="What to do.", show_default=False)] = "",
    each: Annotated[
        bool, Option("--each", help="One run and one line of JSON for each line of input.")
    ] = False,
    jobs: Annotated[
        int | None,
        Option(metavar="N", min=1, max=64, help=f"With --each: runs at a time ({_USUAL_JOBS})."),
    ] = None,
    carry_on: Annotated[
        bool | None,
        Option("--continue/--restart", help="With --each: the unfinished lines, or all again."),
    ] = None,
    *,
    options: PromptOptions,
) -> None:
    """Run one task. Piped input joins the prompt. The answer goes to stdout, all else to stderr."""
    if each:
        from agentkit.cli.each import run_each

        run_each(agent, prompt, options, jobs=jobs or _USUAL_JOBS, carry_on=carry_on)
    if jobs or carry_on is not None:
        raise UsageError("--jobs, --continue and --restart go with --each. See `agentkit resume`.")
    given = {"schema": options.read_schema(), **options.settings()}
    drive(partial(options.backend.open, agent, **given), prompting(prompt, options), options)
