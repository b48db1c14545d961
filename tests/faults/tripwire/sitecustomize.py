"""On PYTHONPATH, this has a process kill itself just before one of its steps.

A step is a change to a file, a connection or a new process, in words such as `rename answer.json`.
`tests/faults/aim.py` gives the orders.
"""

import json
import os
import re
import signal
import sys
from pathlib import Path


def step_of(event, args):
    if event == "open" and args[2] & (os.O_WRONLY | os.O_RDWR):
        return f"write {args[0]}"
    if event == "os.rename":
        return f"rename {args[1]}"
    if event == "os.remove":
        return f"remove {args[0]}"
    if event == "subprocess.Popen":
        return f"start {args[1]}"
    if event == "sqlite3.connect":
        return f"query {args[0]}"
    if event == "socket.connect":
        return f"connect {args[1]}"
    return ""


def watch(orders):
    passed = []

    def hook(event, args):
        step = step_of(event, args)
        if not step or not re.search(orders["steps"] if passed else orders["first"], step):
            return
        passed.append(step)
        if len(passed) == orders["spare"] + 1:
            Path(orders["note"]).write_text("\n".join(passed))
            os.kill(os.getpid(), signal.SIGKILL)

    sys.addaudithook(hook)


orders = json.loads(os.environ["TRIPWIRE"])
if orders["module"] in sys.orig_argv and not Path(orders["note"]).exists():
    watch(orders)
