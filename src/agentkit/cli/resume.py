"""agentkit resume"""

from typing import Annotated

from typer import Argument, Option

from agentkit.cli.oneshot import drive, prompting
from agentkit.cli.options import PromptOptions, RunRef, with_options
from agentkit.session import Session


@with_options
def resume(
    run: RunRef,
    prompt: Annotated[str, Argument(help="What to do next.", show_default=False)] = "",
    fork: Annotated[bool, Option("--fork", help="Branch off, and leave the run as it is.")] = False,
    *,
    options: PromptOptions,
) -> None:
    """Carry on with an earlier run. It keeps its options unless given new ones."""
    given = {"project": options.project, "schema": options.read_schema(), **options.settings()}
    drive(
        lambda asker: Session.resume(run, fork=fork, asker=asker, **given),
        prompting(prompt, options),
        options,
    )
