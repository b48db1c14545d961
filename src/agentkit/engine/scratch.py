"""A private folder for the engine's own files, which are not scrubbed and must not last."""

import os
import shutil
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

from filelock import FileLock, Timeout

from agentkit.project.scope import SCRATCH_PREFIX

# An engine outlives a killed host and goes on calling the model. This shell holds one end of a
# pipe, which the system closes however the host ends, and then clears up. It is told the engine's
# id, and told again with a blank line once the engine has gone by itself.
_WATCHDOG = """
while read -r line; do engine=$line; done
if [ -n "$engine" ]; then kill -KILL "$engine"; sleep 1; fi
rm -rf "$0"
"""


class Scratch:
    def __init__(self) -> None:
        sweep()
        self.path = Path(tempfile.mkdtemp(prefix=SCRATCH_PREFIX)).resolve()
        self._lock = FileLock(self.path / "claiming", thread_local=False)
        self._lock.acquire()
        # Named only once it is held, so that no sweep can take a new folder for an abandoned one.
        (self.path / "held").hardlink_to(self.path / "claiming")
        self._watchdog = subprocess.Popen(
            ["/bin/sh", "-c", _WATCHDOG, self.path],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            env={"PATH": os.defpath},
            bufsize=0,
            start_new_session=True,
        )

    def watch(self, engine_pid: int) -> None:
        assert self._watchdog.stdin
        self._watchdog.stdin.write(f"{engine_pid}\n".encode())

    def remove(self, *, engine_exited: bool) -> None:
        self._watchdog.communicate(b"\n" if engine_exited else None)
        shutil.rmtree(self.path, ignore_errors=True)
        self._lock.release()


def sweep() -> None:
    """Remove the folders that a power cut left, when not even the watchdog could."""
    for held in Path(tempfile.gettempdir()).glob(f"{SCRATCH_PREFIX}*/held"):
        with suppress(Timeout, OSError):
            if held.parent.lstat().st_uid == os.getuid():
                with FileLock(held, timeout=0):
                    shutil.rmtree(held.parent, ignore_errors=True)
