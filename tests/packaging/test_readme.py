"""The README's commands."""

import pytest

from tests.packaging.machine import shell_blocks
from tests.support.command import REPO

README = REPO / "README.md"

pytestmark = pytest.mark.timeout(900)


def test_ci_ends_with_the_test_command():
    _run, test = shell_blocks(README, "agentkit")
    assert (REPO / ".ci/run").read_text().endswith(f"\n{test}")


@pytest.mark.packaging
@pytest.mark.all_installs
def test_the_first_command_shows_the_demo(machine):
    run, _test = shell_blocks(README, "agentkit")
    assert "parked, exit 5" in machine.run(run, cwd=machine.clone)


@pytest.mark.packaging
@pytest.mark.all_installs
@pytest.mark.parametrize("number", [0, 1], ids=["uv", "pipx"])
def test_the_commands_for_daily_use_install_both_plugins(machine, number):
    machine.run(shell_blocks(README, "Install it for daily use")[number], cwd=machine.clone)
    listed = machine.run("agentkit list")
    assert "agentkit-code" in listed
    assert "agentkit-review" in listed
