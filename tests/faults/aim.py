"""Aiming a `kill -9` between two steps of a process, where a kill by the clock seldom falls."""

import json
import os
from pathlib import Path

from tests.support.command import COLD, wait_for


class Aim:
    """One kill of the process that runs `module`, for a command that is started with `env`.

    The count begins at the step that matches `first`, and goes on with those that match `steps`.
    `spare` of them are taken, and the process dies before the next.
    """

    def __init__(self, folder, *, first, steps, spare, module="agentkit"):
        self._note = folder / "killed-at"
        orders = {"first": first, "steps": steps, "spare": spare, "module": module}
        orders["note"] = str(self._note)
        path = os.pathsep.join([str(Path(__file__).parent / "tripwire"), os.environ["PYTHONPATH"]])
        self.env = COLD | {"PYTHONPATH": path, "TRIPWIRE": json.dumps(orders)}

    def await_the_kill(self):
        """Return the steps that were taken before it."""
        steps = wait_for(lambda: self._note.exists() and self._note.read_text())
        print(steps)
        return steps.splitlines()[:-1]
