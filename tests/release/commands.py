"""Describes the command line: each command, with its arguments and flags."""

import enum
import inspect
import runpy
import sys
from contextlib import suppress
from unittest import mock

import typer

from tests.release.annotations import TypeReader, show_value
from tests.release.compare import literal


def describe_command_line():
    root = _load()
    for name in root.commands:
        root.commands[name] = _load(name).commands[name]  # Only the command that is named loads.
    return {"agentkit": describe_command(root)}


def _load(*arguments):
    """The command that `python -m agentkit ARGUMENTS` would run. This needs no private name."""
    with (
        mock.patch.object(typer.Typer, "__call__", autospec=True, return_value=0) as call,
        mock.patch.object(sys, "argv", ["agentkit", *arguments]),
        suppress(SystemExit),
    ):
        runpy.run_module("agentkit", run_name="__main__")
    assert call.called, f"The command did not load: agentkit {' '.join(arguments)}"
    return typer.main.get_command(call.call_args.args[0])


def describe_command(command):
    parts = {}
    position = 0
    for parameter in command.params:
        entry = _parameter(parameter)
        if parameter.param_type_name == "argument":
            parts[parameter.name.upper()] = {**entry, "position": position}
            position += 1
            continue
        entry["takes_a_value"] = not (parameter.is_flag or parameter.count)
        for flag in parameter.opts:
            parts[flag] = {**entry, "spellings": parameter.opts}
        for flag in parameter.secondary_opts:
            parts[flag] = {"spellings": parameter.secondary_opts, "turns_off": True}
    for name, subcommand in getattr(command, "commands", {}).items():
        parts[name] = describe_command(subcommand)

    entry = {"parts": parts}
    if getattr(command, "invoke_without_command", True):
        entry["runs_without_a_subcommand"] = True
    return entry


def _parameter(parameter):
    envvars = parameter.envvar or []
    if isinstance(envvars, str):
        envvars = [envvars]
    entry = {"required": parameter.required, "envvars": envvars, "accepts": _type(parameter)}
    if not parameter.required:
        entry["default"] = show_value(parameter.default)
    return entry


def _type(parameter):
    annotation = parameter.type_descriptor.annotation
    if inspect.isclass(annotation) and issubclass(annotation, enum.Enum):
        return [literal(choice.value) for choice in annotation]
    alternatives = TypeReader().read(annotation, "builtins")
    if alternatives[0]["name"] == "list":  # What can be repeated can also be given once.
        alternatives += alternatives[0]["arguments"][0]
    return alternatives
