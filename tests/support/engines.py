"""The engine processes that a server has started."""

from contextlib import suppress
from pathlib import Path

from tests.faults.story import children_of
from tests.support.command import wait_for


def engines_of(server):
    """Each one's process id, with its flag `--session-id=...` or `--resume=...`."""
    found = {}
    for pid in children_of(server.pid):
        with suppress(OSError):
            for arg in Path(f"/proc/{pid}/cmdline").read_text().split("\0"):
                if arg.startswith(("--session-id=", "--resume=")):
                    found[pid] = arg
    return found


def await_engine(server, flag="--session-id", besides=()):
    """The id of an engine that has this flag, once there is one."""

    def matching():
        engines = engines_of(server).items()
        return [pid for pid, arg in engines if arg.startswith(flag) and pid not in besides]

    return wait_for(matching)[0]


def is_alive(pid):
    return Path(f"/proc/{pid}").exists()
