"""Folders that cannot be read or written, which mean nothing to root."""

import json
import os
import subprocess
import sys

from agentkit.testing.rehearsal import write_files
from tests.support.command import REPO
from tests.support.programs import AS_A_USER

STORY = """
import asyncio, json, sys
from agentkit import Session
from tests.support.sessions import Shell

async def main(project, sandbox, *commands):
    settings = {"writable_dirs": ["."], "sandbox": sandbox, "mode": "autonomous"}
    async with Session.open(Shell, project=project, **settings) as session:
        for command in commands:
            result = await session.call_tool("Bash", command=command)
            print(json.dumps([result.status, result.text, await session.undo()]))

asyncio.run(main(*sys.argv[1:]))
"""


def each_then_undo(project, commands, sandbox):
    argv = [*AS_A_USER, sys.executable, "-c", STORY, project, str(sandbox), *commands]
    printed = subprocess.run(argv, cwd=REPO, capture_output=True, text=True, check=True).stdout
    return [json.loads(line) for line in printed.splitlines()]


def test_what_comes_into_sight_is_not_taken_for_new(project, model):
    write_files(project, {"closed/f": "mine"})
    (project / "closed").chmod(0)
    assert each_then_undo(project, ["chmod 700 closed; touch new"], sandbox=False)[0][2] == ["new"]
    assert (project / "closed/f").read_text() == "mine"


def test_no_mode_hides_a_forbidden_path_or_breaks_undo(project, model):
    write_files(project, {"a": "1", "d/f": "1", "listed/f": "canary"})
    (project / "listed").chmod(0o644)
    commands = [
        "echo 2 > a; mkdir m; touch m/f m/.env; chmod 555 m",
        "touch d/.env; echo 2 > d/f; chmod 000 d",
        "chmod 755 listed; cat listed/f; chmod 500 d",
    ]
    first, second, third = each_then_undo(project, commands, sandbox=True)
    assert (first[0], first[2], second[0], second[2]) == ("denied", ["a", "m/f"], "denied", ["d/f"])
    assert ("canary" in third[1], third[2]) == (False, ["d/"])
    assert sorted(os.listdir(project)) == [".agentkit", "a", "d", "listed"]  # noqa: PTH208
    assert (os.listdir(project / "d"), (project / "d").stat().st_mode & 0o700) == (["f"], 0o700)  # noqa: PTH208
