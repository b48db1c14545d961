"""The arguments and options that the commands share."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

AgentName = Annotated[str, Argument(help="A name, or a markdown agent's path.")]
Prompt = Annotated[str, Argument(help="What to do.")]
Project = Annotated[Path | None, Option("--project", metavar="DIR", help="The project's folder.")]
Output = Annotated[Literal["text", "json"], Option("--output", "-o", help="How to print.")]
Assignments = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="A setting, or config.KEY for the agent's own."),
]
Mode = Annotated[
    str | None, Option(metavar="NAME", help="interactive, guided, autonomous or plan.")
]
Model = Annotated[str | None, Option(metavar="NAME", help="An alias or a full name.")]
MaxBudget = Annotated[float | None, Option(metavar="USD", help="For the whole run.")]
