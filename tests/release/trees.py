"""Takes a release's source tree from git, and describes a tree in a process of its own."""

import json
import os
import re
import subprocess
import sys
import tempfile
import tomllib
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import entry_points
from pathlib import Path

from tests.support.command import REPO


def released_commits():
    commits = []
    for line in Path(__file__).with_name("commits.txt").read_text().splitlines():
        if line and not line.startswith("#"):
            assert re.fullmatch("[0-9a-f]{40}", line), f"commits.txt: '{line}' is not a full hash."
            commits.append(line)
    assert commits, "commits.txt lists no release."
    return commits


def extract(commit, folder, repo=REPO):
    """Puts the source of the host and its plugins, as it was at the commit, into the folder."""
    command = ["git", "archive", commit, "pyproject.toml", "src", "plugins"]
    archive = subprocess.run(command, cwd=repo, capture_output=True)
    if archive.returncode:
        raise LookupError(
            f"The released commit {commit} cannot be read from {repo}. "
            "In a shallow clone, run `git fetch --unshallow`. "
            "An sdist has no history, so run the tests in a full clone instead. "
            f"git said: {archive.stderr.decode().strip()}"
        )
    folder.mkdir()
    subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
    return folder


def describe_trees(trees):
    with ThreadPoolExecutor(max_workers=3) as pool:
        return list(pool.map(_describe_tree, trees))


def _describe_tree(tree):
    packages = [tree]
    for pyproject in sorted(tree.glob("plugins/*/pyproject.toml")):
        packages.append(pyproject.parent)

    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        _write_metadata(packages, folder / "site")
        sources = [package / "src" for package in packages]
        env = {
            "PATH": os.environ["PATH"],
            "PYTHONPATH": os.pathsep.join(map(str, [*sources, folder / "site", REPO])),
            "HOME": str(folder / "home"),
            "LANG": "C.UTF-8",
            "PYTHON_KEYRING_BACKEND": "keyring.backends.fail.Keyring",
        }
        project = folder / "project"
        project.mkdir()
        output = folder / "description.json"
        command = [sys.executable, "-m", "tests.release.describe", tree, output]
        done = subprocess.run(command, cwd=project, env=env, capture_output=True, text=True)
        assert done.returncode == 0, f"{tree} could not be described:\n{done.stderr}"
        return json.loads(output.read_text())


def _write_metadata(packages, site):
    """Makes the tree's entry points the only ones, whatever is installed.

    Of two distributions with one name, Python reads the first on the path.
    """
    offered = {}
    for entry in entry_points(group="agentkit"):
        offered[_normalize(entry.dist.name)] = {}
    for package in packages:
        project = tomllib.loads((package / "pyproject.toml").read_text())["project"]
        offered[_normalize(project["name"])] = project.get("entry-points", {}).get("agentkit", {})

    for name, entries in offered.items():
        info = site / f"{name}-0.dist-info"
        info.mkdir(parents=True)
        (info / "METADATA").write_text(f"Name: {name}\nVersion: 0\n")
        lines = [f"{key} = {target}" for key, target in entries.items()]
        (info / "entry_points.txt").write_text("\n".join(["[agentkit]", *lines]))


def _normalize(name):
    return re.sub(r"[-_.]+", "_", name).lower()
