"""Which changes to the command line are breaks. Each case replaces some text in one small app."""

import pytest
import typer

from tests.release.commands import describe_command
from tests.release.compare import find_breaks

SOURCE = """
from typing import Annotated, Literal
from typer import Option, Typer

app = Typer()
runs = Typer()
app.add_typer(runs, name="runs")

@runs.command()
def show(): ...

@app.command()
def run(
    agent: str, prompt: str,
    key: Annotated[str, Option("--key")],
    output: Annotated[Literal["text", "json"], Option("--output", "-o")] = "text",
    server: Annotated[str, Option(envvar="SERVER")] = "",
    attach: Annotated[list[str], Option()] = (),
    resume: Annotated[bool, Option("--continue/--restart")] = False,
): ...
"""

BREAKS = {
    "command renamed": ("def run", "def start", "run: is gone"),
    "subcommand renamed": ("def show", "def view", "runs > show: is gone"),
    "argument removed": (" prompt: str,", "", "PROMPT: is gone"),
    "arguments swapped": ("agent: str, prompt: str", "prompt: str, agent: str", "`position`"),
    "required argument": ("show()", "show(id: str)", "ID: is new and required"),
    "flag renamed": ('"--output"', '"--format"', "--output: is gone"),
    "short flag removed": (', "-o"', "", "-o: is gone"),
    "off flag removed": ("/--restart", "", "--restart: is gone"),
    "flags reversed": ("--continue/--restart", "--restart/--continue", "--restart: `turns_off`"),
    "variable renamed": ('"SERVER"', '"HOST"', "--server: `envvars`"),
    "default changed": ('= "text"', '= "json"', "--output: `default`"),
    "choice removed": (', "json"]', "]", "--output: `accepts`"),
    "type changed": ("prompt: str", "prompt: int", "PROMPT: `accepts`"),
    "not repeatable": ("list[str]", "str", "--attach: `accepts`"),
    "made required": ('"SERVER")] = ""', '"SERVER")] = ...', "--server: is now required"),
    "required flag": ("show()", "show(id: str = Option())", "--id: is new and required"),
}
ADDITIONS = {
    "command": ("def show(): ...", "def show(): ...\n@app.command()\ndef new(name: str): ..."),
    "flag": ("show()", "show(all: bool = False)"),
    "short flag": ('"--key"', '"--key", "-k"'),
    "variable": ('"SERVER"', '["HOST", "SERVER"]'),
    "choice": ('"json"]', '"json", "yaml"]'),
    "any text": ('Literal["text", "json"]', "str"),
    "made optional": ('"--key")]', '"--key")] = ""'),
    "made repeatable": ("key: Annotated[str", "key: Annotated[list[str]"),
}


def describe(source):
    names = {}
    exec(source, names)
    return {"app": describe_command(typer.main.get_command(names["app"]))}


def breaks_after(old, new):
    assert old in SOURCE
    return find_breaks(describe(SOURCE), describe(SOURCE.replace(old, new)))


@pytest.mark.parametrize(("old", "new", "message"), BREAKS.values(), ids=BREAKS)
def test_a_break_fails(old, new, message):
    assert message in "\n".join(breaks_after(old, new))


@pytest.mark.parametrize(("old", "new"), ADDITIONS.values(), ids=ADDITIONS)
def test_an_addition_passes(old, new):
    assert breaks_after(old, new) == []
