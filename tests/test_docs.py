"""The manual's examples run, and it leaves out no flag or key."""

import re
import shlex
import subprocess
import sys
import tomllib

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
TUTORIAL = REPO / "docs/tutorial.md"
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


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


@each_page
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`.*?`", "", page.read_text(), flags=re.DOTALL)
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
