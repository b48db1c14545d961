"""agentkit run"""

from typing import Annotated

from typer import Argument

from agentkit.cli.oneshot import drive, prompting
from agentkit.cli.options import AgentName, PromptOptions, with_options


@with_options
def run(
    agent: AgentName,
    prompt: Annotated[str, Argument(help="What to do.", show_default=False)] = "",
    *,
    options: PromptOptions,
) -> None:
    """Run one task. Piped input joins the prompt. The answer goes to stdout, all else to stderr."""
    given = {"schema": options.read_schema(), **options.settings()}
    drive(
        lambda asker: options.place.open(agent, asker=asker, **given),
        prompting(prompt, options),
        options,
    )
