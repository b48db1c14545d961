"""A bubblewrap sandbox that holds the system's folders and the file scope, and nothing else."""

import secrets
import shutil
import subprocess
from collections.abc import AsyncIterator, Iterable, Iterator
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path
from typing import TypeAlias

from agentkit.errors import RefusedError
from agentkit.spec.files import FileScope
from agentkit.threads import in_thread
from agentkit.toolbox.shell.proxy import domain_proxy
from agentkit.toolbox.shell.survey import Guarded, history_is_clean, survey

_Option: TypeAlias = tuple[str | Path, ...]
"""An option of bubblewrap, with its arguments. A later mount covers an earlier one."""

_SYSTEM = tuple(map(Path, ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc", "/opt")))
_ISOLATE = ("--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL")

_SOCKET = "/run/proxy.sock"
# Bridges a local port to the proxy's socket, waits for it, then runs the command given as $0.
_THROUGH_PROXY = f"""
socat TCP-LISTEN:3128,bind=127.0.0.1,fork,reuseaddr UNIX-CONNECT:{_SOCKET} >/dev/null 2>&1 &
until (: </dev/tcp/127.0.0.1/3128) 2>/dev/null; do sleep 0.01; done
export {{http,https}}_proxy=http://127.0.0.1:3128 {{HTTP,HTTPS}}_PROXY=http://127.0.0.1:3128
exec bash -c "$0"
"""


def why_no_sandbox(*, with_network: bool) -> str | None:
    """Why a sandbox cannot start on this machine. None if it can."""
    missing = []
    if not shutil.which("bwrap"):
        missing.append("bubblewrap")
    if with_network and not shutil.which("socat"):
        missing.append("socat")
    if missing:
        return f"{' and '.join(missing)} must be installed, on Linux"
    trial = ["bwrap", *_ISOLATE, "--ro-bind", "/", "/", "--proc", "/proc", "true"]
    result = subprocess.run(trial, capture_output=True, text=True, check=False)
    if result.returncode:
        return f"bubblewrap cannot start here ({result.stderr.strip()})"
    return None


class Sandbox:
    """Confines commands to a file scope, and their network to a list of domains."""

    def __init__(self, files: FileScope, domains: tuple[str, ...]) -> None:
        self._files = files
        self._domains = domains
        self._is_known_to_work = False

    @asynccontextmanager
    async def around(self, command: str, violations: list[str]) -> AsyncIterator[list[str]]:
        """Yield the argv that runs a command in the sandbox.

        On exit, each forbidden path that the command made is reported in `violations`.
        """
        guarded = await in_thread(self._prepare)
        options = await in_thread(lambda: self._mounts(guarded))
        program = ["bash", "-c", command]
        async with AsyncExitStack() as stack:
            if self._domains:
                socket = await stack.enter_async_context(domain_proxy(self._domains))
                options.append(("--bind", socket, _SOCKET))
                program = ["bash", "-c", _THROUGH_PROXY, command]
            options += [
                ("--remount-ro", "/"),
                ("--setenv", "HOME", "/tmp"),
                ("--chdir", self._files.project),
            ]
            try:
                yield _bwrap_argv(options, program)
            finally:
                violations += await in_thread(lambda: self._set_aside_new(guarded))

    def _prepare(self) -> set[Guarded]:
        """Create the writable folders, and find the paths to hide or make read-only."""
        self._require_bubblewrap()
        files = self._files
        for folder in files.writable:
            if not files.is_denied(folder):
                folder.mkdir(parents=True, exist_ok=True)
        guarded = set(survey(files.readable, files))
        guarded.update(self._denied_system_paths())
        return guarded

    def _require_bubblewrap(self) -> None:
        if self._is_known_to_work:
            return
        if why := why_no_sandbox(with_network=bool(self._domains)):
            raise RefusedError(f"Bash is refused, because it has no sandbox: {why}.")
        self._is_known_to_work = True

    def _denied_system_paths(self) -> Iterator[Guarded]:
        """The denied paths in the system's folders, which are searched only where a glob points."""
        files = self._files
        for pattern in files.denied.patterns:
            in_system = _is_inside(pattern.base, _SYSTEM)
            if pattern.glob and in_system:
                yield from survey([pattern.base], files)
            elif pattern.glob and pattern.base == Path("/"):
                real_folders = [folder for folder in _SYSTEM if not folder.is_symlink()]
                yield from survey(real_folders, files)
            elif in_system and pattern.base.exists():
                yield Guarded(pattern.base.resolve(), is_hidden=True, link_target=None)

    def _mounts(self, guarded: set[Guarded]) -> list[_Option]:
        """The sandbox's whole file system, from the bottom layer up."""
        mountable = [place for place in guarded if place.link_target is None]
        mountable.sort(key=lambda place: place.path)
        return [
            *self._system_mounts(),
            *self._readable_mounts(),
            *self._writable_mounts(mountable),
            *self._guard_mounts(mountable),
        ]

    def _system_mounts(self) -> Iterator[_Option]:
        """The system's folders, read-only. A home folder inside one of them is hidden."""
        for folder in _SYSTEM:
            if folder.is_symlink():
                yield "--symlink", folder.readlink(), folder
            else:
                yield "--ro-bind-try", folder, folder
        yield "--proc", "/proc"
        yield "--dev", "/dev"
        yield "--tmpfs", "/tmp"
        home = self._files.home
        if _is_inside(home, _SYSTEM) and home.is_dir():
            yield "--tmpfs", home

    def _readable_mounts(self) -> Iterator[_Option]:
        for folder in self._files.readable:
            if not self._files.is_denied(folder):
                yield "--ro-bind-try", folder, folder

    def _writable_mounts(self, guarded: list[Guarded]) -> Iterator[_Option]:
        """The writable folders, and each folder in them that is above another mount."""
        files = self._files
        writable = []
        for folder in files.writable:
            if not (files.is_denied(folder) or files.is_read_only(folder)):
                writable.append(folder)

        ancestors: set[Path] = set()
        for place in guarded:
            ancestors.update(place.path.parents)
        for folder in writable:
            ancestors.update(folder.parents)
        # A mount point cannot be renamed, so no folder can carry a guarded path to a new name.
        pinned = {folder for folder in ancestors if _is_inside(folder, writable)}

        for folder in sorted({*writable, *pinned}):
            yield "--bind", folder, folder

    def _guard_mounts(self, guarded: list[Guarded]) -> Iterator[_Option]:
        """Make each guarded path read-only, or hide it under an empty folder or file."""
        run_files = self._files.run_files
        for place in guarded:
            path = place.path
            leaks_history = path.name == ".git" and not history_is_clean(path, self._files)
            if not (place.is_hidden or leaks_history):
                yield "--ro-bind", path, path
            elif path.is_dir():
                yield "--tmpfs", path
                if run_files.is_relative_to(path):
                    yield "--ro-bind-try", run_files, run_files
            else:
                yield "--ro-bind", "/dev/null", path
        for place in guarded:
            if place.is_hidden and place.path.is_dir():
                yield "--remount-ro", place.path

    def _set_aside_new(self, before: set[Guarded]) -> list[str]:
        """Move away each forbidden path that a command made, and return a message for each.

        A mount can guard only a path that already exists.
        """
        files = self._files
        messages = []
        after = set(survey(files.writable, files))
        for place in after - before:
            path = place.path
            if path.parent.exists() and path not in files.writable:
                aside = files.run_files.parent / "set-aside" / secrets.token_hex(4)
                aside.mkdir(parents=True)
                shutil.move(path, aside)
                messages.append(
                    f"{files.shown(path)} may not be written, "
                    f"and was moved to {files.shown(aside)}."
                )
        return messages


def _bwrap_argv(options: list[_Option], program: list[str]) -> list[str]:
    argv = ["bwrap", *_ISOLATE]
    for option in options:
        argv += map(str, option)
    return [*argv, "--", *program]


def _is_inside(path: Path, folders: Iterable[Path]) -> bool:
    return any(path.is_relative_to(folder) for folder in folders)
