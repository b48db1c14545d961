"""The options that commands share.

The config's modules are imported late: a server's client starts a third sooner without them.
"""

import functools
import inspect
import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

from agentkit.backends.choice import Backend, choose_backend
from agentkit.cli.completion import agent_names, run_ids
from agentkit.errors import UsageError
from agentkit.project.config.assignments import overlay, parse_assignments
from agentkit.project.files.workspace import Workspace, expanded
from agentkit.terminal.theme import Look

AgentName = Annotated[
    str, Argument(help="A name, or a markdown agent's path.", autocompletion=agent_names)
]
RunRef = Annotated[str, Argument(help="An id, a unique prefix, or `last`.", autocompletion=run_ids)]
OptionalAgent = Annotated[
    str | None, Argument(help="A name, or a markdown agent's path.", autocompletion=agent_names)
]
ProjectDir = Annotated[
    Path | None, Option("--project", metavar="DIR", help="The project's folder.")
]
Listing = Annotated[Literal["text", "json"], Option("--output", "-o", help="How to print.")]
Assignments = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="A setting, or config.KEY for the agent's own."),
]


@dataclass(frozen=True, kw_only=True)
class SessionOptions:
    """The flags that choose a project and override its settings."""

    project: ProjectDir = None
    mode: Annotated[
        str | None, Option(metavar="NAME", help="interactive, guided, autonomous or plan.")
    ] = None
    model: Annotated[str | None, Option(metavar="NAME", help="An alias or a full name.")] = None
    assignments: Assignments = None
    write: Annotated[list[Path] | None, Option(metavar="DIR", help="One more writable folder.")] = (
        None
    )
    max_turns: Annotated[
        int | None, Option(metavar="N", help="Replies allowed to one message.")
    ] = None
    max_budget: Annotated[
        float | None, Option(metavar="USD", help="For the whole run or batch, resumes included.")
    ] = None
    timeout: Annotated[float | None, Option(metavar="SECONDS", help="For one message.")] = None
    language: Annotated[str | None, Option(metavar="CODE", help="en, es, fr or de.")] = None

    def settings(self) -> dict[str, Any]:
        """What the flags set, checked, as keywords for a `Session`."""
        given = {key: value for key, value in self._flags().items() if value is not None}
        table = overlay(parse_assignments(self.assignments or ()), given)
        if table:
            from agentkit.project.config.layers import make_layer

            make_layer("flags", "The command line", table)  # Raises if a value is invalid.
        return table

    def look(self) -> Look:
        """The language and theme outside a session, even where the config is broken."""
        from agentkit.project.config.appearance import language_and_theme

        return Look(*language_and_theme(self.project, self.language))

    def _flags(self) -> dict[str, Any]:
        """Each flag's value, under the name of the setting that it overrides."""
        return {
            "mode": self.mode,
            "model": self.model,
            "extra_writable_dirs": self._writable(),
            "max_turns": self.max_turns,
            "max_budget_usd": self.max_budget,
            "timeout": self.timeout,
            "language": self.language,
        }

    def _writable(self) -> list[str] | None:
        """The folders given with --write.

        A relative one starts at the working folder if that is in the project, and else at the
        project's root. One inside the project is saved relative to it, so the project can move.
        """
        if not self.write:
            return None
        root = Workspace.find(self.project).root
        here = Path.cwd()
        start = here if here.is_relative_to(root) else root
        folders = []
        for given in self.write:
            path = (start / expanded(given)).resolve()
            if path.is_relative_to(root):
                path = path.relative_to(root)
            folders.append(str(path))
        return folders


@dataclass(frozen=True, kw_only=True)
class ChatOptions(SessionOptions):
    """Adds the choice of running locally or on a server."""

    server: Annotated[
        str | None,
        Option(metavar="ADDRESS", envvar="AGENTKIT_SERVER", help="Run there: a URL, or unix:PATH."),
    ] = None

    @property
    def backend(self) -> Backend:
        if self.server and self.write:
            raise UsageError(
                "--write cannot be used with a server. Set writable_dirs in its config."
            )
        return choose_backend(self.project, self.server)


@dataclass(frozen=True, kw_only=True)
class TurnOptions(ChatOptions):
    """Adds the flags of a command that runs one turn and prints its result."""

    on_ask: Annotated[
        str | None, Option(metavar="WHAT", help="When a call needs a person: park, wait or deny.")
    ] = None
    output: Annotated[
        Literal["text", "json", "jsonl"], Option("--output", "-o", help="What to print.")
    ] = "text"
    quiet: Annotated[bool, Option("--quiet", "-q", help="Only errors on stderr.")] = False

    def _flags(self) -> dict[str, Any]:
        return {**super()._flags(), "on_ask": self.on_ask}


@dataclass(frozen=True, kw_only=True)
class PromptOptions(TurnOptions):
    """Adds the flags that go with a prompt."""

    attach: Annotated[
        list[Path] | None, Option(metavar="FILE", help="Text, an image or a PDF.")
    ] = None
    schema: Annotated[Path | None, Option(metavar="FILE", help="A JSON Schema for the result.")] = (
        None
    )
    no_stdin: Annotated[bool, Option("--no-stdin", help="Do not read standard input.")] = False

    def read_schema(self) -> Any:
        """The JSON object in the --schema file, or None without that flag."""
        if self.schema is None:
            return None
        from agentkit.project.config.layers import read_config_text

        if not self.schema.exists():
            raise UsageError(f"The schema {self.schema} does not exist.")
        try:
            schema = json.loads(read_config_text(self.schema))
        except (ValueError, RecursionError) as error:
            raise UsageError(f"The schema {self.schema} is not valid JSON: {error}.") from None
        if not isinstance(schema, dict):
            raise UsageError(f"The schema {self.schema} must hold one JSON object.")
        return schema


def with_options(command: Callable[..., None]) -> Callable[..., None]:
    """Show typer the fields of a command's `options` parameter, as parameters of its own."""
    own = dict(inspect.signature(command).parameters)
    options_class = own.pop("options").annotation
    shared = inspect.signature(options_class).parameters

    @functools.wraps(command)
    def wrapper(**values: Any) -> None:
        shared_values = {name: values.pop(name) for name in shared}
        command(options=options_class(**shared_values), **values)

    parameters = [*own.values(), *shared.values()]
    vars(wrapper)["__signature__"] = inspect.Signature(parameters)
    wrapper.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return wrapper
