"""Our packages are on no index, so nothing may send an installer there for one."""

import re
import shlex
import subprocess
import sys
import tomllib
from importlib.metadata import requires

import pytest

from agentkit.onboarding.scaffold import write_plugin
from tests.support.command import REPO

PLUGINS = sorted(REPO.glob("plugins/*/pyproject.toml"))
PAGES = [*REPO.glob("*.md"), *REPO.glob("docs/**/*.md"), *REPO.glob("plugins/*/README.md")]


def project_in(text):
    return tomllib.loads(text)["project"]


def ours_among(requirements):
    """Those that name a package of ours, with no URL."""
    return [each for each in requirements if each.startswith("agentkit") and " @ " not in each]


def installed_by_name(text):
    """Our packages that the install commands in a page's examples take by name alone."""
    examples = "".join(re.findall(r"^```\w*\n(.*?)^```", text, re.DOTALL | re.MULTILINE))
    command = r'(?:(?:pip"?|pipx|uv tool) install|pipx inject \S+|uv add|uvx) ([^&\n]*)'
    found = []
    for arguments in re.findall(command, examples.replace("\\\n", " ")):
        found += ours_among(shlex.split(arguments, comments=True))
    return found


def test_no_plugin_depends_on_a_package_of_ours(tmp_path):
    tutorial = re.search(r"```toml\n(.*?)```", (REPO / "docs/tutorial.md").read_text(), re.DOTALL)
    written = write_plugin("tea", tmp_path, None) / "pyproject.toml"
    for text in [tutorial[1], *(path.read_text() for path in [written, *PLUGINS])]:
        project = project_in(text)
        extras = project.get("optional-dependencies", {})
        for requirements in [project.get("dependencies", []), *extras.values()]:
            assert ours_among(requirements) == [], project["name"]


def test_the_hosts_extras_do_not_lead_back_to_its_name():
    assert ours_among(requires("agentkit-host")) == []


def test_research_has_the_libraries_of_the_documents_extra():
    host = project_in((REPO / "pyproject.toml").read_text())
    research = project_in((REPO / "plugins/agentkit-research/pyproject.toml").read_text())
    assert set(host["optional-dependencies"]["documents"]) <= set(research["dependencies"])


def test_no_example_installs_a_package_of_ours_by_name(tmp_path):
    for page in [*PAGES, write_plugin("tea", tmp_path, None) / "README.md"]:
        assert installed_by_name(page.read_text()) == [], page


@pytest.mark.parametrize(
    "line",
    [
        "$ pip install -U agentkit-jobs",
        "uv tool install . --with agentkit-jobs",
        "pipx install . && pipx inject agentkit-host agentkit-jobs",
    ],
)
def test_such_an_example_would_be_found(line):
    assert installed_by_name(f"```sh\n{line}\n```") == ["agentkit-jobs"]


def test_the_watching_index_sees_a_dependency_on_the_host(tmp_path, index):
    package = '[project]\nname = "tea"\nversion = "1"\ndependencies = ["agentkit-host"]\n'
    (tmp_path / "pyproject.toml").write_text(package)
    resolve = [sys.executable, "-m", "uv", "pip", "compile", "--no-config", "--no-cache"]
    options = ["--python", sys.executable, "--default-index", index.url]
    subprocess.run([*resolve, *options, "pyproject.toml"], cwd=tmp_path, capture_output=True)
    assert index.our_names == ["agentkit-host"]
