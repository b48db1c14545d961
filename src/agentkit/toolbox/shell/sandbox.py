"""A bubblewrap sandbox that holds the system's folders and the file scope, and nothing else."""

import secrets
import shutil
import subprocess
from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path

from agentkit.errors import RefusedError
from agentkit.spec.files import FileScope
from agentkit.threads import in_thread
from agentkit.toolbox.shell.proxy import domain_proxy
from agentkit.toolbox.shell.survey import Guarded, history_is_clean, survey

_SYSTEM = tuple(map(Path, ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc", "/opt")))
_ISOLATE = ("--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL")

_SOCKET = "/run/proxy.sock"
_THROUGH_PROXY = f"""
socat TCP-LISTEN:3128,bind=127.0.0.1,fork,reuseaddr UNIX-CONNECT:{_SOCKET} >/dev/null 2>&1 &
until (: </dev/tcp/127.0.0.1/3128) 2>/dev/null; do sleep 0.01; done
export {{http,https}}_proxy=http://127.0.0.1:3128 {{HTTP,HTTPS}}_PROXY=http://127.0.0.1:3128
exec bash -c "$0"
"""


def why_no_sandbox(*, with_network: bool) -> str | None:
    programs = {"bwrap": "bubblewrap"} | ({"socat": "socat"} if with_network else {})
    if missing := [package for name, package in programs.items() if not shutil.which(name)]:
        return f"{' and '.join(missing)} must be installed, on Linux"
    trial = ["bwrap", *_ISOLATE, "--ro-bind", "/", "/", "--proc", "/proc", "true"]
    result = subprocess.run(trial, capture_output=True, text=True, check=False)
    return f"bubblewrap cannot start here ({result.stderr.strip()})" if result.returncode else None


class Sandbox:
    def __init__(self, files: FileScope, domains: tuple[str, ...]) -> None:
        self._files, self._domains = files, domains
        self._works = False

    @asynccontextmanager
    async def around(self, command: str, notes: list[str]) -> AsyncIterator[list[str]]:
        """The arguments that run a command inside. What it broke is added to `notes`."""
        guarded = await in_thread(self._prepare)
        mounts = await in_thread(lambda: list(self._mounts(guarded)))
        inside = ["bash", "-c", command]
        async with AsyncExitStack() as stack:
            if self._domains:
                socket = await stack.enter_async_context(domain_proxy(self._domains))
                mounts.append(("--bind", socket, _SOCKET))
                inside = ["bash", "-c", _THROUGH_PROXY, command]
            mounts += [
                ("--remount-ro", "/"),
                ("--setenv", "HOME", "/tmp"),
                ("--chdir", self._files.project),
            ]
            try:
                yield [
                    "bwrap",
                    *_ISOLATE,
                    *(str(word) for m in mounts for word in m),
                    "--",
                    *inside,
                ]
            finally:
                notes += await in_thread(lambda: list(self._set_aside_new(guarded)))

    def _prepare(self) -> set[Guarded]:
        if not self._works and (why := why_no_sandbox(with_network=bool(self._domains))):
            raise RefusedError(f"Bash is refused, because it has no sandbox: {why}.")
        self._works = True
        files = self._files
        for folder in files.writable:
            if not files.is_denied(folder):
                folder.mkdir(parents=True, exist_ok=True)
        guarded = set(survey(files.readable, files))
        for pattern in files.denied.patterns:
            in_system = any(pattern.base.is_relative_to(folder) for folder in _SYSTEM)
            if pattern.glob and in_system:
                guarded.update(survey([pattern.base], files))
            elif pattern.glob and pattern.base == Path("/"):
                guarded.update(survey((f for f in _SYSTEM if not f.is_symlink()), files))
            elif in_system and pattern.base.exists():
                guarded.add(Guarded(pattern.base.resolve(), True, None))
        return guarded

    def _mounts(self, guarded: set[Guarded]) -> Iterator[tuple[str | Path, ...]]:
        files = self._files
        for folder in _SYSTEM:
            is_link = folder.is_symlink()
            yield (
                ("--symlink", folder.readlink(), folder)
                if is_link
                else ("--ro-bind-try", folder, folder)
            )
        yield "--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp"
        if any(files.home.is_relative_to(folder) for folder in _SYSTEM) and files.home.is_dir():
            yield "--tmpfs", files.home
        yield from (("--ro-bind-try", r, r) for r in files.readable if not files.is_denied(r))

        writable = [w for w in files.writable if not (files.is_denied(w) or files.is_read_only(w))]
        places = [g for g in guarded if g.link_target is None]
        # A mount point cannot be renamed, so no folder can carry a guarded path to a new name.
        above = {
            parent for path in (*(g.path for g in places), *writable) for parent in path.parents
        }
        pinned = {p for p in above if any(p.is_relative_to(w) for w in writable)}
        yield from (("--bind", folder, folder) for folder in sorted({*writable, *pinned}))
        yield from self._guards(sorted(places, key=lambda g: g.path))

    def _guards(self, places: list[Guarded]) -> Iterator[tuple[str | Path, ...]]:
        run_files = self._files.run_files
        for place in places:
            path = place.path
            tells_secrets = path.name == ".git" and not history_is_clean(path, self._files)
            if not (place.is_hidden or tells_secrets):
                yield "--ro-bind", path, path
            elif path.is_dir():
                yield "--tmpfs", path
                if run_files.is_relative_to(path):
                    yield "--ro-bind-try", run_files, run_files
            else:
                yield "--ro-bind", "/dev/null", path
        emptied = (p.path for p in places if p.is_hidden and p.path.is_dir())
        yield from (("--remount-ro", path) for path in emptied)

    def _set_aside_new(self, before: set[Guarded]) -> Iterator[str]:
        """A mount guards only what exists. A forbidden path that a command made is moved away."""
        for place in set(survey(self._files.writable, self._files)) - before:
            if place.path.parent.exists() and place.path not in self._files.writable:
                aside = self._files.run_files.parent / "set-aside" / secrets.token_hex(4)
                aside.mkdir(parents=True)
                shutil.move(place.path, aside)
                name, new_place = map(self._files.shown, (place.path, aside))
                yield f"{name} may not be written, and was moved to {new_place}."
