import subprocess
import sys
import tomllib

import pytest


def test_a_new_plugin_passes_its_own_test_as_generated(agentkit, tmp_path):
    agentkit("new", "tea-shop", cwd=tmp_path)
    folder = tmp_path / "agentkit-tea-shop"
    package = tomllib.loads((folder / "pyproject.toml").read_text())["project"]
    assert package["entry-points"]["agentkit"] == {"tea-shop": "agentkit_tea_shop"}
    tested = subprocess.run(
        [sys.executable, "-m", "pytest"], cwd=folder, capture_output=True, text=True
    )
    assert "1 passed" in tested.stdout

    (folder / "README.md").write_text("Mine.")
    assert "already exists" in agentkit("new", "tea-shop", cwd=tmp_path, code=2).stderr
    assert (folder / "README.md").read_text() == "Mine."


@pytest.mark.parametrize("args", [["../up"], ["Tea Shop"], ["host"], ["tea", "--forse"]])
def test_a_bad_name_or_flag_writes_nothing(agentkit, project, args):
    agentkit("new", *args, code=2)
    assert list(project.iterdir()) == []


def test_it_warns_when_its_command_would_replace_an_installed_plugin(agentkit):
    assert "would replace the agentkit-shop" in agentkit("new", "shop").stdout
    assert "would replace" not in agentkit("new", "stall").stdout
