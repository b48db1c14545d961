"""Finding the command to run, and turning whatever ends it into an exit code."""

import json
import os
import pkgutil
import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from agentkit.cli.shortcut import read_plain_line
from agentkit.errors import AgentkitError, UsageError, blaming, describe

if TYPE_CHECKING:
    from agentkit.spec.hooks import Command

_HELP = "Run agents that you can leave alone. Start with `agentkit demo`."
_COMMANDS_WITH_A_RESULT = ("run", "resume", "answer")


def dispatch(args: Sequence[str]) -> int:
    """Run the command that `args` name, and return its exit code."""
    chosen = _command_name(args)
    try:
        if line := read_plain_line(args, os.environ):
            line.run()
            return 0
        app = build_app(chosen)
        code = app(args or ["--help"], prog_name="agentkit", standalone_mode=False)
        return code if isinstance(code, int) else 0
    except typer.Exit as ending:
        return ending.exit_code
    except typer.TyperException as error:
        _report_bad_usage(error, chosen, args)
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
    """The typer app. It lists every command, but imports only the chosen one."""
    app = typer.Typer(
        help=_HELP,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback()(_root)
    for command in _commands(chosen):
        target = _load(command) if command.name == chosen else _placeholder
        if isinstance(target, typer.Typer):
            app.add_typer(target, name=command.name, help=command.help)
        else:
            app.command(command.name, short_help=command.help)(target)
    return app


def _command_name(args: Sequence[str]) -> str | None:
    """The first argument that is not a flag."""
    if not args:
        # A shell that asks for completions passes the line in a variable.
        line = os.environ.get("COMP_WORDS") or os.environ.get("_TYPER_COMPLETE_ARGS") or ""
        args = line.split()[1:]
    for arg in args:
        if not arg.startswith("-"):
            return arg
    return None


def _commands(chosen: str | None) -> "list[Command]":
    """The built-in commands, and the plugins' too unless a built-in one was chosen."""
    from agentkit.cli import builtin  # These load pluggy, which a server's client does not need.
    from agentkit.spec.hooks import Command

    built_in = builtin.agentkit_commands()
    by_name = {command.name: command for command in built_in}
    if chosen in by_name:
        return built_in  # No plugin can replace these, so none need be loaded to find one.
    from agentkit.project.plugins.installed import Plugins

    with redirect_stdout(sys.stderr):
        offered = list(Plugins().collect("agentkit_commands", Command))
    packages = [package for package, command in offered if command.name == chosen]
    if len(packages) > 1:
        raise UsageError(f"'{chosen}' is offered by {' and by '.join(packages)}. Remove one.")
    if chosen and not packages and "_AGENTKIT_COMPLETE" not in os.environ:
        from agentkit.installation.hints import missing_plugin

        if message := missing_plugin("command", chosen):
            raise UsageError(message)
    for _package, command in offered:
        by_name.setdefault(command.name, command)
    return list(by_name.values())


def _placeholder() -> None:
    pass  # Stands in for a command that is listed but not run.


def _load(command: "Command") -> Any:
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
    pass  # Declares the options that come before any command.


def _report_bad_usage(error: typer.TyperException, chosen: str | None, args: Sequence[str]) -> None:
    """Show an error of typer's, in its own format if it has one."""
    if hasattr(error, "show"):
        error.show()
    else:
        print(error, file=sys.stderr)
    message = error.format_message() if hasattr(error, "format_message") else str(error)
    _print_result(UsageError(message), chosen, args)


def _report(error: AgentkitError, args: Sequence[str]) -> None:
    """Print an error on stderr, in the project's language and theme."""
    from agentkit.cli.options import SessionOptions
    from agentkit.terminal.screen import Screen

    project = _value_of(args, "--project")
    language = _value_of(args, "--language")
    options = SessionOptions(project=Path(project) if project else None, language=language)
    Screen(sys.stderr, options.look()).say(describe(error), "error")


def _value_of(args: Sequence[str], *flags: str) -> str | None:
    """A flag's value, from arguments that may not have parsed."""
    words = []
    for arg in args:
        if arg.startswith("--"):
            words.extend(arg.split("=", 1))
        else:
            words.append(arg)
    for flag, value in pairwise(words):
        if flag in flags:
            return value
    return None


def _print_result(error: AgentkitError, chosen: str | None, args: Sequence[str]) -> None:
    """Print an error as a JSON result, if JSON was asked for.

    The calling program then gets its one object, even when the arguments were wrong.
    """
    output = _value_of(args, "--output", "-o")
    if chosen in _COMMANDS_WITH_A_RESULT and output in ("json", "jsonl"):
        from agentkit.events import failed_start, to_dict

        fields = to_dict(failed_start(error, None), with_type=output == "jsonl")
        if isinstance(error, UsageError):
            fields["status"] = None
        print(json.dumps(fields))
