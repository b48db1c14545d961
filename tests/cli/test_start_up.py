"""What the quick commands leave unloaded, and that the shortcut round typer changes no meaning."""

import subprocess
import sys

import pytest
import typer.main
from hypothesis import example, given, settings
from hypothesis import strategies as st

from agentkit.cli.app import build_app
from agentkit.cli.shortcut import read_plain_line

COMMANDS = {
    name: typer.main.get_command(build_app(name)).commands[name] for name in ("run", "resume")
}
WORDS = [
    *("shop", "last", "Go on.", "", "a=b", "é", "-", "--", "text", "json", "JSON", "unix:s"),
    *("--server", "--server=unix:s", "--server=", "--serv", "-o", "--output", "--output=jsonl"),
    *("-o=json", "-ojson", "-q", "--quiet", "--quiet=1", "--no-stdin", "--each", "--fork", "-h"),
]


@settings(max_examples=2000, derandomize=True, deadline=None)
@given(st.sampled_from(list(COMMANDS)), st.lists(st.sampled_from(WORDS), max_size=5), st.booleans())
@example("run", ["shop", "--server", "-q"], False)
@example("run", ["shop", "-o", "nonsense", "-o", "json"], True)
@example("run", ["shop", "--server=unix:s", "--server"], False)
def test_a_plain_line_means_what_typer_would_make_of_it(name, words, has_server):
    args = ["--server", "unix:first", *words] if has_server else words
    line = read_plain_line([name, *args], {})
    if line is None:
        return
    defaults = COMMANDS[name].make_context(name, ["any"]).params
    names = ["agent" if name == "run" else "run", "prompt"]
    expected = defaults | dict(zip(names, line.arguments, strict=False)) | line.options
    assert COMMANDS[name].make_context(name, list(args)).params == expected


@pytest.mark.parametrize(
    ("args", "env", "is_plain"),
    [
        ("run shop Go. --server unix:s -q -o json --no-stdin", {}, True),
        ("resume last Go.", {"AGENTKIT_SERVER": "unix:s"}, True),
        ("run shop Go.", {}, False),
        ("run shop Go. --server unix:s --mode plan", {}, False),
    ],
)
def test_which_lines_are_plain(args, env, is_plain):
    assert bool(read_plain_line(args.split(), env)) == is_plain


def modules_loaded_by(*args, project):
    command = [sys.executable, "-X", "importtime", "-m", "agentkit", *args]
    done = subprocess.run(
        command, cwd=project, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=True
    )
    return {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}


def test_a_servers_client_loads_neither_pydantic_nor_plugins(serve, model, project):
    served = serve()
    model.add("One.", "Two.")
    for args in (["run", "shop"], ["resume", "last"]):
        loaded = modules_loaded_by(*args, "Go.", "--server", served.url, project=project)
        assert "agentkit.client" in loaded
        assert not loaded & {"pydantic", "pluggy", "rich"}
    assert len(model.requests) == 2


@pytest.mark.parametrize("command", ["--help", "inbox"])
def test_help_and_the_inbox_load_no_agent(command, project):
    loaded = modules_loaded_by(command, project=project)
    assert "agentkit.project.plugins.installed" in loaded
    assert not [name for name in loaded if name.endswith((".agent", ".assistant"))]
