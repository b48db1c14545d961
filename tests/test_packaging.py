import os
import shutil
import subprocess
import sys
import zipfile

import pytest

from agentkit.testing import ScriptedModel, call
from tests.support.command import REPO

pytestmark = [pytest.mark.packaging, pytest.mark.timeout(600)]

UV = (sys.executable, "-m", "uv")  # pip takes minutes to unpack the same dependencies.


def sh(*argv, **options):
    done = subprocess.run(list(map(str, argv)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def from_wheels(tmp_path):
    for source in (REPO, REPO / "plugins/agentkit-review"):
        sh(*UV, "build", "--python", sys.executable, "--out-dir", tmp_path / "dist", source)
    wheels = sorted(tmp_path.glob("dist/*.whl"))
    tracked = sh("git", "ls-files", "agentkit", cwd=REPO / "src").splitlines()
    assert "agentkit/py.typed" in tracked
    assert set(tracked) <= set(zipfile.ZipFile(wheels[0]).namelist())
    return wheels


def from_git(tmp_path):
    url = f"git+{REPO.as_uri()}"
    return [url, f"{url}#subdirectory=plugins/agentkit-review"]


@pytest.mark.parametrize("source", [from_wheels, from_git])
def test_a_fresh_install_reviews_a_diff_outside_the_checkout(tmp_path, source):
    sh(sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv")
    sh(sys.executable, "-m", "agentkit", "new", "tea", cwd=tmp_path)
    packages = [*source(tmp_path), tmp_path / "agentkit-tea"]
    sh(*UV, "pip", "install", "--python", tmp_path / "venv/bin/python", *packages)
    agentkit = tmp_path / "venv/bin/agentkit"
    result = call("StructuredOutput", summary="Looks right.", findings=[])
    with ScriptedModel([result, result]) as model:
        env = {"PATH": os.defpath, "HOME": str(tmp_path), **model.env}
        assert "tea (agentkit-tea)" in sh(agentkit, "check", cwd=tmp_path, env=env)
        assert "Wrote" in sh(agentkit, "new", "coffee", cwd=tmp_path, env=env)
        assert "parked, exit 5" in sh(agentkit, "demo", cwd=tmp_path, env=env)
        assert "Looks right." in sh(
            agentkit, "run", "review", input="+x = 1", cwd=tmp_path, env=env
        )
        sh(agentkit, "resume", "last", "and the tests?", input="", cwd=tmp_path, env=env)
    assert "+x = 1" in str(model.requests[1])
    shutil.rmtree(tmp_path / "venv")
