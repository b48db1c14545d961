"""What the quick commands leave unloaded, and that no shortcut changes a meaning."""

import os
import subprocess
import sys

import pytest
import typer.main
from hypothesis import example, given, settings
from hypothesis import strategies as st
from pydantic import Field, create_model

from agentkit import Config
from agentkit.cli.app import build_app
from agentkit.cli.shortcut import read_plain_line
from agentkit.project.plugins.entry_points import plugin_entry_points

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
        ("run shop Go.", {}, True),
        ("run", {}, False),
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


def test_a_plugin_is_found_by_a_process_that_has_looked_before(install, monkeypatch, tmp_path):
    monkeypatch.setattr("agentkit.project.plugins.entry_points._SETTLING_SECONDS", 0)
    os.utime(tmp_path / "site", (0, 0))  # Or the next change could fall in the same tick.
    before = plugin_entry_points()
    assert plugin_entry_points() is before
    install("late", "")
    assert "agentkit-late" in dict(plugin_entry_points())


def test_a_fields_docstring_is_its_description():
    class Base(Config):
        store: str = "Leaf"
        """The shop's
        name."""
        city: str = Field(default="", description="Given outright.")
        """Not this."""
        motto: str = """
At the margin."""

    class Branch(Base):
        floor: int = 1
        """Which floor?"""

    described = {name: field.description for name, field in Branch.model_fields.items()}
    assert described == {
        "store": "The shop's\nname.",
        "city": "Given outright.",
        "motto": None,
        "floor": "Which floor?",
    }
    assert Branch.model_json_schema()["properties"]["floor"]["description"] == "Which floor?"

    class Eager(Config, defer_build=False):
        floor: int = 1
        """Which floor?"""

    class Private(Config, use_attribute_docstrings=False):
        floor: int = 1
        """A note to self."""

    assert Eager.model_json_schema()["properties"]["floor"]["description"] == "Which floor?"
    assert Private.model_fields["floor"].description is None
    assert create_model("Sourceless", __base__=Config, size=(int, 1))().size == 1


def test_the_inbox_says_that_it_is_not_the_servers(agentkit, monkeypatch):
    assert "AGENTKIT_SERVER" not in agentkit("inbox").stderr
    monkeypatch.setenv("AGENTKIT_SERVER", "unix:socket")
    assert "not of AGENTKIT_SERVER" in agentkit("inbox").stderr
