"""Finding the command to run, and turning whatever ends it into an exit code."""

import json
import os
import pkgutil
import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any

import typer

from agentkit.cli import builtin
from agentkit.errors import AgentkitError, UsageError, blaming, describe
from agentkit.spec.hooks import Command

_HELP = "Run agents that you can leave alone. Start with `agentkit demo`."
_PRINT_A_RESULT = ("run", "resume", "answer")


def dispatch(args: Sequence[str]) -> int:
    # A shell that asks for completions passes the line in a variable.
    line = os.environ.get("COMP_WORDS") or os.environ.get("_TYPER_COMPLETE_ARGS") or ""
    chosen = next((arg for arg in args or line.split()[1:] if not arg.startswith("-")), None)
    try:
        app = build_app(chosen)
        code = app(args or ["--help"], prog_name="agentkit", standalone_mode=False)
        return code if isinstance(code, int) else 0
    except typer.TyperException as error:
        getattr(error, "show", partial(print, error, file=sys.stderr))()
        _print_result(UsageError(getattr(error, "format_message", error.__str__)()), chosen, args)
        return error.exit_code
    except (typer.Abort, KeyboardInterrupt):
        return 130
    except (AgentkitError, OSError) as error:
        if os.environ.get("AGENTKIT_DEBUG"):
            raise
        fault = error if isinstance(error, AgentkitError) else AgentkitError(describe(error))
        _report(fault, args)
        _print_result(fault, chosen, args)
        return fault.exit_code


def build_app(chosen: str | None) -> typer.Typer:
    app = typer.Typer(
        help=_HELP,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback()(_root)
    for command in _commands(chosen):
        target = _load(command) if command.name == chosen else lambda: None
        if isinstance(target, typer.Typer):
            app.add_typer(target, name=command.name, help=command.help)
        else:
            app.command(command.name, short_help=command.help)(target)
    return app


def _commands(chosen: str | None) -> list[Command]:
    own = builtin.agentkit_commands()
    if any(command.name == chosen for command in own):
        return own  # No plugin can replace these, so none need be loaded to find one.
    from agentkit.project.plugins.installed import Plugins

    with redirect_stdout(sys.stderr):
        offered = list(Plugins().collect("agentkit_commands", Command))
    packages = [package for package, command in offered if command.name == chosen]
    if len(packages) > 1:
        raise UsageError(f"'{chosen}' is offered by {' and by '.join(packages)}. Remove one.")
    named = {command.name: command for command in own}
    for _package, command in offered:
        named.setdefault(command.name, command)
    return list(named.values())


def _load(command: Command) -> Any:
    with blaming(f"Loading the command '{command.name}' from {command.target}"):
        return pkgutil.resolve_name(command.target)


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"agentkit {version('agentkit-host')}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool,
        typer.Option("--version", help="Show the version.", callback=_show_version, is_eager=True),
    ] = False,
) -> None:
    pass


def _report(error: AgentkitError, args: Sequence[str]) -> None:
    from agentkit.cli.options import SessionOptions
    from agentkit.terminal.screen import Screen

    project, language = _value_of(args, "--project"), _value_of(args, "--language")
    options = SessionOptions(project=Path(project) if project else None, language=language)
    Screen(sys.stderr, options.look()).say(describe(error), "error")


def _value_of(args: Sequence[str], *flags: str) -> str | None:
    """A flag's value, from arguments that may not have parsed."""
    words = [w for arg in args for w in (arg.split("=", 1) if arg.startswith("--") else [arg])]
    return next((value for flag, value in pairwise(words) if flag in flags), None)


def _print_result(error: AgentkitError, chosen: str | None, args: Sequence[str]) -> None:
    """A program that asked for JSON gets its one object, even when the arguments were wrong."""
    output = _value_of(args, "--output", "-o")
    if chosen in _PRINT_A_RESULT and output in ("json", "jsonl"):
        from agentkit.events import failed_start, to_dict

        fields = to_dict(failed_start(error, None), with_type=output == "jsonl")
        if isinstance(error, UsageError):
            fields["status"] = None
        print(json.dumps(fields))
