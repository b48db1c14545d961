"""The manual's examples run, its links lead somewhere, and it leaves out no flag or key."""

import re
import shlex
import subprocess
import sys
import tomllib
from contextlib import suppress
from itertools import dropwhile, groupby
from pathlib import Path

import pytest
import typer

from agentkit.cli import builtin
from agentkit.cli.app import build_app
from agentkit.project.config.layers import file_layers
from agentkit.project.files.workspace import Workspace
from agentkit.spec.markdown import load_markdown_agent
from agentkit.spec.settings import Options
from agentkit.testing import call
from agentkit.testing.rehearsal import write_files
from tests.support.command import REPO, Command

PAGES = [REPO / "README.md", REPO / "CONTRIBUTING.md", *sorted(REPO.glob("docs/**/*.md"))]
PLUGIN_PAGES = sorted(REPO.glob("plugins/*/README.md"))
INDEX = REPO / "docs/README.md"
TUTORIAL = REPO / "docs/tutorial.md"
each_page = pytest.mark.parametrize(
    "page", PAGES + PLUGIN_PAGES, ids=lambda page: str(page.relative_to(REPO))
)


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def having(language):
    pages = [page for page in PAGES if blocks(page, language) and page != TUTORIAL]
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


@having("python")
def test_python_examples_run(page, project, model):
    model.add(*["It keeps a shop."] * 5)
    tests = "\nfor name in dir():\n    if name.startswith('test_'):\n        globals()[name]()\n"
    (project / "example.py").write_text("\n".join(blocks(page, "python")) + tests)
    done = subprocess.run(
        [sys.executable, "example.py"], cwd=project, capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (0, "")
    assert "failed" not in done.stdout


@having("toml")
def test_config_examples_load(page, project):
    for text in blocks(page, "toml"):
        (project / "agentkit.toml").write_text(text)
        assert any(
            x.options.model_fields_set or x.config for x in file_layers(Workspace.find(project))
        )


def test_the_markdown_agent_loads(project):
    (project / "a.md").write_text(blocks(REPO / "docs/agents.md", "markdown")[0])
    assert load_markdown_agent(project / "a.md").builtin_tools == ("Read", "Grep")


def test_the_tutorial_works_from_start_to_finish(tmp_path, install, model, monkeypatch):
    project = tmp_path / "tutorial"
    package, config = blocks(TUTORIAL, "toml")
    agent, test, real_agent, real_test = blocks(TUTORIAL, "python")
    module = tomllib.loads(package)["project"]["entry-points"]["agentkit"]["shop"]
    write_files(
        project, {f"{module}/__init__.py": agent, "test_shop.py": test, "agentkit.toml": config}
    )
    subprocess.run([sys.executable, "-m", "pytest", "-q"], cwd=project, check=True)

    install("shop", f"from {module} import agentkit_agents")
    model.add(call("order", item="tea", units=8), "Ordered.")
    export, *commands = (
        shlex.split(line, comments=True) for line in blocks(TUTORIAL, "sh")[-1].splitlines()
    )
    monkeypatch.setenv(*export[1].split("="))
    agentkit = Command(project)
    for words in commands:
        agentkit(*words[1:], code=5 if words[1] == "run" else 0)
    assert agentkit("answer", "last", "yes").stdout == "Ordered.\n"

    write_files(project, {f"{module}/__init__.py": real_agent, "test_shop.py": real_test})
    subprocess.run([sys.executable, "-m", "pytest", "-q"], cwd=project, check=True)


def test_every_command_flag_and_key_is_in_the_manual():
    manual = "\n".join(page.read_text() for page in PAGES)
    for name in (command.name for command in builtin.agentkit_commands()):
        command = typer.main.get_command(build_app(name)).commands[name]
        assert f"`{name}" in manual
        for leaf in getattr(command, "commands", {name: command}).values():
            flags = [flag for p in leaf.params for flag in p.opts if flag.startswith("--")]
            assert [flag for flag in flags if flag not in manual] == []
    assert [key for key in Options.model_fields if f"`{key}`" not in manual] == []


def shell_lines(page):
    """The lines of a page's shell examples. In a `console` block, those that follow a prompt."""
    lines = []
    for block in blocks(page, "(?:sh|bash|shell)"):
        lines += block.replace("\\\n", " ").splitlines()
    for block in blocks(page, "console"):
        lines += re.findall(r"^\$ (.*)", block.replace("\\\n", " "), re.MULTILINE)
    return lines


def agentkit_commands(line):
    """The arguments of each `agentkit` command in a line of shell."""
    lexer = shlex.shlex(line, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    commands = []
    for is_operator, group in groupby(lexer, key=is_shell_operator):
        words = list(dropwhile(re.compile(r"\w+=").match, group))
        if not is_operator and words and Path(words[0]).name == "agentkit":
            commands.append(words[1:])
    return commands


def is_shell_operator(word):
    return re.fullmatch(r"[();<>|&]+", word) is not None


def parse(args):
    """Check the arguments against the real command line, and run nothing."""
    command = typer.main.get_command(build_app(args[0]))
    while args and args[0] in getattr(command, "commands", {}):
        command = command.commands[args[0]]
        args = args[1:]
    if hasattr(command, "commands") and args and not args[0].startswith("-"):
        raise typer.BadParameter(f"No such command: {args[0]}")
    if args == ["--install-completion"]:
        return  # Parsing this flag would change the shell's start-up files.
    with suppress(typer.Exit):  # As after --help.
        command.make_context("agentkit", args)


@each_page
def test_shell_examples_use_real_commands_and_flags(page):
    for line in shell_lines(page):
        for args in agentkit_commands(line):
            try:
                parse(args)
            except typer.TyperException as error:
                pytest.fail(f"{line}\n{error}")


@pytest.mark.parametrize(
    "line",
    [
        "agentkit rnu assistant",
        "agentkit runs lsit",
        "agentkit run",
        "agentkit inbox extra",
        "agentkit run assistant --output yaml",
        "git diff | agentkit run review --quite > out.txt",
        "cd x && DEBUG=1 .venv/bin/agentkit jobs schedule add a b c --corn '* * * * *'",
    ],
)
def test_a_wrong_shell_example_is_caught(line):
    (args,) = agentkit_commands(line)
    with pytest.raises(typer.TyperException):
        parse(args)


def links(page):
    """The file and the anchor of each link from a page to somewhere in the repository."""
    prose = re.sub(r"```.*?```|`.*?`", "", page.read_text(), flags=re.DOTALL)
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        yield target.resolve(), anchor


def anchors(page):
    """The anchors that GitHub gives a page's headings."""
    prose = re.sub(r"^```.*?^```", "", page.read_text(), flags=re.DOTALL | re.MULTILINE)
    headings = re.findall(r"^#+ (.*)", prose, re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


@each_page
def test_links_lead_somewhere(page):
    for target, anchor in links(page):
        assert target.exists(), target
        if anchor:
            assert anchor in anchors(target), target


def test_the_index_lists_every_page():
    listed = {target for target, _anchor in links(INDEX)}
    assert [page for page in PAGES + PLUGIN_PAGES if page.resolve() not in listed] == [INDEX]
