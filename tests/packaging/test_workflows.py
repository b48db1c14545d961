"""The GitHub workflows that we hand out, each on a machine that has no agentkit."""

import re
import shutil
import subprocess

import pytest
import yaml

from agentkit.onboarding.scaffold import write_plugin
from tests.packaging.machine import Route
from tests.support.command import REPO
from tests.support.programs import require

WORKFLOW = ".github/workflows/test.yml"

pytestmark = pytest.mark.timeout(900)


def scripts_of(workflow):
    (job,) = yaml.safe_load(workflow)["jobs"].values()
    return [step["run"] for step in job["steps"] if "run" in step]


@pytest.mark.parametrize("url", [None, "git+https://example.com/o'neil/agentkit@v1"])
def test_a_new_plugins_workflow_passes_actionlint(tmp_path, url):
    require(shutil.which("actionlint"), "actionlint")
    workflow = (write_plugin("tea", tmp_path, url) / WORKFLOW).read_text()
    linted = subprocess.run(["actionlint", "-"], input=workflow, capture_output=True, text=True)
    assert linted.returncode == 0, linted.stdout


def test_with_no_address_the_workflow_says_what_to_set(tmp_path):
    folder = write_plugin("tea", tmp_path, None)
    install, _test = scripts_of((folder / WORKFLOW).read_text())
    script = 'python3() { :; }; SOURCE=""\n' + install  # Making the environment takes seconds.
    done = subprocess.run(["bash", "-ec", script], cwd=folder, capture_output=True, text=True)
    assert done.returncode != 0
    assert "Set the variable AGENTKIT_SOURCE" in done.stderr


@pytest.mark.packaging
@pytest.mark.all_installs
@pytest.mark.parametrize("heading", ["uv, from a clone", "pipx, from a git address"])
def test_a_new_plugin_passes_its_workflow_as_written(machine, heading):
    route = Route(machine, heading)
    route.do("Install")
    machine.run("agentkit new tea")
    route.do("Uninstall")

    folder = machine.project / "agentkit-tea"
    workflow = (folder / WORKFLOW).read_text()
    (default,) = re.findall(r"SOURCE: \$\{\{ vars.AGENTKIT_SOURCE \|\| '(.*)' \}\}", workflow)
    install, test = scripts_of(workflow)
    machine.run(install, cwd=folder, SOURCE=default)
    assert "1 passed" in machine.run(test, cwd=folder)


@pytest.mark.packaging
@pytest.mark.all_installs
def test_the_review_workflow_installs_its_command(machine):
    readme = (REPO / "plugins/agentkit-review/README.md").read_text()
    (workflow,) = re.findall(r"^```yaml\n(.*?)^```", readme, re.DOTALL | re.MULTILINE)
    machine.run(
        scripts_of(workflow)[0], SOURCE=f"{machine.url}@main", RUNNER_TEMP=str(machine.root)
    )
    assert "--fail-on" in machine.run("../agentkit/bin/agentkit review --help")
