"""The built distributions hold all that agentkit needs, outside the checkout."""

import zipfile

import pytest

from agentkit.testing import call
from tests.support.repository import git

pytestmark = [pytest.mark.packaging, pytest.mark.timeout(900)]


def test_a_fresh_install_of_the_wheels_reviews_a_diff(machine, scripted):
    for folder in (".", "plugins/agentkit-review"):
        machine.run(f"uv build --out-dir ../dist {folder}", cwd=machine.clone)
    (host,) = machine.root.glob("dist/agentkit_host-*.whl")
    tracked = git(machine.clone / "src", "ls-files", "agentkit").splitlines()
    assert "agentkit/py.typed" in tracked
    assert set(tracked) <= set(zipfile.ZipFile(host).namelist())

    machine.run("uv venv && uv pip install dist/*.whl", cwd=machine.root)
    machine.put_first_on_path(machine.root / ".venv/bin")
    lead, command = machine.run("agentkit run code Hello.", code=2).splitlines()
    assert lead.endswith("run this in a clone of agentkit:")
    machine.run(command, cwd=machine.clone)
    assert "code (agentkit-code)" in machine.run("agentkit check")

    result = call("StructuredOutput", summary="Looks right.", findings=[])
    scripted.add(result, result)
    assert "parked, exit 5" in machine.run("agentkit demo")
    assert "Looks right." in machine.run("agentkit run review", stdin="+x = 1")
    machine.run("agentkit resume last 'and the tests?'")
    assert "+x = 1" in str(scripted.requests[1])
