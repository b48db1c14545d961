"""A private folder for files that are not scrubbed and must not last, such as the engine's."""

import fcntl
import os
import shutil
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

from agentkit.project.files.scope import SCRATCH_PREFIX

# An engine outlives a killed host and goes on calling the model. This shell holds one end of a
# pipe, which the system closes however the host ends, and then kills the engine and clears up.
# Until then it keeps the engine's own pipes open: on seeing them close, the engine would skip the
# hook that scrubs a result.
_WATCHDOG = """
while read -r word; do
    case $word in
        exited) engine=; break ;;
        kill) break ;;
        *) engine=$word; command exec 3>"/proc/$engine/fd/0" 4<"/proc/$engine/fd/1" ;;
    esac
done
if [ -n "$engine" ]; then kill -KILL "$engine"; sleep 1; fi
rm -rf "$0"
"""


class Scratch:
    """A locked temporary folder, and the watchdog that removes it however the host ends."""

    def __init__(self) -> None:
        sweep()
        self.path = Path(tempfile.mkdtemp(prefix=SCRATCH_PREFIX)).resolve()
        self._lock = (self.path / "claiming").open("wb")
        fcntl.flock(self._lock, fcntl.LOCK_EX)
        # Named only once it is held, so that no sweep can take a new folder for an abandoned one.
        (self.path / "claiming").rename(self.path / "held")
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
        """Tell the watchdog which process to kill if the host dies."""
        assert self._watchdog.stdin
        self._watchdog.stdin.write(f"{engine_pid}\n".encode())

    def remove(self, *, engine_exited: bool) -> None:
        """Remove the folder, after killing the engine unless it has exited."""
        # Closing the pipe is not enough: a tool may have forked, and its child holds it too.
        self._watchdog.communicate(b"exited\n" if engine_exited else b"kill\n")
        shutil.rmtree(self.path, ignore_errors=True)
        self._lock.close()


def sweep() -> None:
    """Remove the folders that a power cut left, when not even the watchdog could."""
    for held in Path(tempfile.gettempdir()).glob(f"{SCRATCH_PREFIX}*/held"):
        with suppress(OSError):
            if held.parent.lstat().st_uid == os.getuid():
                with held.open("r+b") as lock:
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    shutil.rmtree(held.parent, ignore_errors=True)
