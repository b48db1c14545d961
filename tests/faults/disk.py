"""What a power cut would leave of a command's files, worked out from its real system calls.

It takes the least that POSIX promises. A write is safe once its file has been synced. A name that
was made, replaced or removed is safe once its folder has been.
"""

import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

from tests.support.command import PROGRAM

_CALLS = "/^(openat|p?write(64)?|f(data)?sync|rename(at2?)?|unlink(at)?|mkdir(at)?|sendto|execve)$"
# Threads are followed, and other programs are not. Every text comes in hexadecimal.
_STRACE = ["strace", "-f", "-b", "execve", "-qq", "-z", "-y", "-xx", "-s", "999", "-e", _CALLS]
_TEXT = re.compile(r'["<]((?:\\x[0-9a-f]{2})+)')


@dataclass
class SystemCall:
    name: str
    texts: list[str]
    """The paths of its descriptors and the strings among its arguments, in order."""
    creates: bool

    def mentions(self, text):
        return any(text in one for one in self.texts)


class Disk:
    """What has yet to be synced, at one moment of a command."""

    def __init__(self, existing):
        self._existing = set(existing)
        self._contents = set()
        self._names = set()
        self.synced = []
        self.replaced_unsynced = []
        """The files that were replaced by contents that a power cut could have lost."""

    def is_safe(self, path):
        """Whether a power cut would leave the file as it is now, whether there or gone."""
        if path in self._contents:
            return False
        return self._names.isdisjoint([path, *path.parents])

    def apply(self, call):
        paths = [Path(text) for text in call.texts]
        if call.name in ("write", "pwrite64"):
            self._contents.add(paths[0])
        elif call.name in ("fsync", "fdatasync"):
            self._sync(paths[0])
        elif call.name.startswith("rename"):
            self._rename(*paths[-2:] if call.name == "rename" else paths[1::2])
        elif call.name.startswith("unlink"):
            self._names.add(Path(*paths))
            self._existing.discard(Path(*paths))
        elif call.name.startswith("mkdir"):
            self._names.add(Path(*paths))
        elif call.creates and paths[-1] not in self._existing:
            self._names.add(paths[-1])
            self._existing.add(paths[-1])

    def _sync(self, path):
        self.synced.append(path)
        self._contents.discard(path)
        self._names = {name for name in self._names if name.parent != path}

    def _rename(self, old, new):
        self._contents.discard(new)
        if old in self._contents:
            self._contents.add(new)
            self.replaced_unsynced.append(new)
        self._names |= {old, new}
        self._existing.add(new)


class Trace:
    """Runs the real command under strace. `root` holds all the files that matter."""

    def __init__(self, root, project, *args, code=0, input=""):
        self._existing = list(root.rglob("*"))
        log = root / "strace.log"
        command = [*_STRACE, "-o", log, *PROGRAM, *args]
        done = subprocess.run(command, cwd=project, input=input, capture_output=True, text=True)
        assert done.returncode == code, done.stderr
        self._calls = list(_parse(log.read_text()))

    def before(self, name, text):
        """The disk just before the first system call of that name which mentions the text."""
        disk = Disk(self._existing)
        for call in self._calls:
            if call.name == name and call.mentions(text):
                return disk
            disk.apply(call)
        raise AssertionError(f"no {name} mentions {text}")


def _parse(log):
    for line in log.splitlines():
        if call := re.match(r"\d+ +(\w+)\(", line):
            texts = []
            for digits in _TEXT.findall(line):
                texts.append(bytes.fromhex(digits.replace("\\x", "")).decode(errors="replace"))
            yield SystemCall(call[1], texts, creates="O_CREAT" in line)
