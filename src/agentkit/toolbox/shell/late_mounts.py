"""Start bubblewrap, and hide thousands more paths in its sandbox before the command begins.

bubblewrap takes at most 9,000 arguments, and its time grows with the square of its mounts.
This file is run as a script, with nothing but the standard library:

    late_mounts.py LIST BWRAP OPTION... -- PROGRAM ARGUMENT...

LIST holds paths that end in NUL. Each starts with P to pin it, or with F or D to hide it.
"""

import ctypes
import fcntl
import os
import re
import signal
import socket
import subprocess
import sys
from pathlib import Path

COVER = "/run/hidden"
"""A file that bubblewrap must have hidden. It is laid over the others."""

# Says that the sandbox stands, and runs the command only on an answer.
_GATE = ("/bin/sh", "-c", 'echo >&0 && read -r _ && exec "$@" </dev/null', "sh")
_MS_RDONLY = 0x1
_MS_BIND = 0x1000
_MS_REC = 0x4000
_NS_GET_USERNS = 0xB701
_PR_SET_PDEATHSIG = 1


def main(listing: str, bwrap: str, *arguments: str) -> int:
    libc = ctypes.CDLL(None, use_errno=True)
    host = os.getppid()
    lines = Path(listing).read_bytes().split(b"\0")[:-1]
    end = arguments.index("--") + 1
    ours, theirs = socket.socketpair()
    with theirs:
        channel = theirs.fileno()
        argv = [bwrap, "--info-fd", str(channel), *arguments[:end], *_GATE, *arguments[end:]]
        sandbox = subprocess.Popen(argv, stdin=channel, pass_fds=[channel])
    if pid := _await_gate(ours):
        _enter_namespaces(libc, pid)
        libc.prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))
        for line in lines:
            _mount(libc, line[:1], line[1:])
        if os.getppid() == host:
            ours.sendall(b"\n")
    ours.close()
    return sandbox.wait()


def _await_gate(channel: socket.socket) -> int | None:
    """The id of the sandbox's first process, once its mounts stand. None if bubblewrap fails."""
    said = b""
    while not said.endswith(b"}\n\n"):  # bubblewrap's JSON, and then the gate's empty line.
        chunk = channel.recv(4096)
        if not chunk:
            return None
        said += chunk
    return int(re.findall(rb'"child-pid": (\d+)', said)[0])


def _enter_namespaces(libc: ctypes.CDLL, pid: int) -> None:
    """Whoever made a user namespace has every right in it, which the command does not."""
    mounts = os.open(f"/proc/{pid}/ns/mnt", os.O_RDONLY)
    owner = fcntl.ioctl(mounts, _NS_GET_USERNS)
    _check(libc.setns(owner, 0), b"its user namespace")
    _check(libc.setns(mounts, 0), b"its mount namespace")


def _mount(libc: ctypes.CDLL, action: bytes, path: bytes) -> None:
    if action == b"P":
        result = libc.mount(path, path, None, ctypes.c_ulong(_MS_BIND | _MS_REC), None)
    elif action == b"F":
        result = libc.mount(COVER.encode(), path, None, ctypes.c_ulong(_MS_BIND), None)
    else:
        result = libc.mount(b"tmpfs", path, b"tmpfs", ctypes.c_ulong(_MS_RDONLY), None)
    _check(result, path)


def _check(result: int, subject: bytes) -> None:
    if result:
        why = os.strerror(ctypes.get_errno())
        sys.exit(f"The sandbox could not be set up: {os.fsdecode(subject)}: {why}.")


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
