"""A bubblewrap sandbox that holds the system, the user's programs and the file scope."""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from agentkit.errors import RefusedError
from agentkit.project.files.scratch import Scratch
from agentkit.project.files.search_path import search_path_without
from agentkit.project.setup import Setup
from agentkit.spec.patterns import Pattern
from agentkit.toolbox.shell import late_mounts
from agentkit.toolbox.shell.bubblewrap import ISOLATE, why_no_sandbox
from agentkit.toolbox.shell.folders import is_inside, outermost
from agentkit.toolbox.shell.hints import hints_on
from agentkit.toolbox.shell.mounts import HOME, Layout
from agentkit.toolbox.shell.programs import SYSTEM, Programs
from agentkit.toolbox.shell.repositories import Repositories
from agentkit.toolbox.shell.survey import Guarded, Survey

MAX_MOUNTS = 40_000
"""Hidden paths, and the writable folders above them. Linux allows 100,000 by default."""

_MANY_MOUNTS = 100
_MAX_ARGUMENTS = 9000
_LATE_MOUNTS = (sys.executable, "-I", "-S", late_mounts.__file__)

_SOCKET = "/run/proxy.sock"
# Bridges a local port to the proxy's socket, waits for it, then runs the command given as $0.
_THROUGH_PROXY = f"""
socat TCP-LISTEN:3128,bind=127.0.0.1,fork,reuseaddr UNIX-CONNECT:{_SOCKET} >/dev/null 2>&1 &
until (: </dev/tcp/127.0.0.1/3128) 2>/dev/null; do sleep 0.01; done
export {{http,https}}_proxy=http://127.0.0.1:3128 {{HTTP,HTTPS}}_PROXY=http://127.0.0.1:3128
exec bash -c "$0"
"""


class Sandbox:
    """Confines a session's commands. Its `survey` must be told of the disk before `lay_out`."""

    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        self._files = setup.files
        self._search_path = search_path_without(setup.workspace.env, setup.files.writable)
        self._listed = [setup.workspace.resolve(one) for one in setup.settings.sandbox_readable]
        self._scratch: Scratch | None = None
        self._is_known_to_work = False
        self.survey = Survey(setup.files)
        env = {**setup.workspace.env, "PATH": self._search_path}
        self.repositories = Repositories(setup.files, env, self._scratch_folder)
        self.layout: Layout

    @cached_property
    def programs(self) -> Programs:
        workspace = self._setup.workspace
        programs = Programs(self._files, workspace.env)
        for folder in self._setup.settings.sandbox_readable:
            programs.add_folder(workspace.named(folder))
        programs.add_search_path(workspace.env.get("PATH", ""))
        return programs

    def why_unusable(self) -> str | None:
        with_network = bool(self._setup.settings.sandbox_domains)
        return why_no_sandbox(self._search_path, with_network=with_network)

    def prepare(self) -> None:
        """Refuse if there can be no sandbox, and create the writable folders."""
        if not self._is_known_to_work and (why := self.why_unusable()):
            raise RefusedError(f"Bash is refused, because it has no sandbox: {why}")
        self._is_known_to_work = True
        for folder in self._files.writable:
            if not self._files.is_denied(folder):
                folder.mkdir(parents=True, exist_ok=True)

    def folders_to_survey(self) -> list[Path]:
        """The system's and the programs' folders are searched only where a glob points at them."""
        folders = [*self._files.readable, *self._listed]
        areas = self._program_areas()
        for pattern in self._files.denied.patterns:
            if pattern.glob and is_inside(pattern.base, areas):
                folders.append(pattern.base)
            elif pattern.glob:
                folders += [area for area in areas if _reaches_into(pattern, area)]
        return outermost(folders)

    def open_interpreters(self) -> list[Path]:
        """Open the Python of each venv in sight. Returns the venvs for which there is none."""
        return [venv for venv in self.survey.venvs if not self.programs.add_interpreter(venv)]

    def lay_out(self) -> None:
        """Settle what the next command sees."""
        guarded = {place.path: place for place in self._denied_among_programs()}
        guarded |= {place.path: place for place in self.survey.guarded.values()}
        self._hide_real_stores(guarded)
        self.layout = Layout(
            self._files, self.programs, list(_mountable(guarded)), self.repositories.views
        )

    def argv(self, command: str, proxy: Path | None) -> list[str]:
        """The command line that runs a command, with a network only through the proxy's socket."""
        layout = self.layout
        late = layout.late_mounts()
        has_late_mounts = _MANY_MOUNTS < len(late) <= MAX_MOUNTS and self._can_mount_late
        options = layout.options(has_late_mounts=has_late_mounts)
        program = ["bash", "-c", command]
        if proxy:
            options.append(("--bind", proxy, _SOCKET))
            program = ["bash", "-c", _THROUGH_PROXY, command]
        options += [("--remount-ro", "/"), ("--setenv", "HOME", HOME)]
        options.append(("--chdir", self._files.project))
        argv = [self._bwrap, *ISOLATE]
        for option in options:
            argv += map(str, option)
        argv += ["--", *program]
        if len(argv) > _MAX_ARGUMENTS:
            raise RefusedError(
                f"Bash is refused: {len(layout.guarded):,} paths are too many to hide here. "
                "In denied_paths, name their folders instead."
            )
        if not has_late_mounts:
            return argv
        listing = self._scratch_folder() / "mounts"
        listing.write_bytes(os.fsencode("".join(f"{mount}\0" for mount in late)))
        return [*_LATE_MOUNTS, str(listing), *argv]

    def explain(self, output: str) -> list[str]:
        """Hints for a command that has failed."""
        return hints_on(output, self.layout, self.repositories.problems)

    def close(self) -> None:
        if self._scratch:
            self._scratch.remove(engine_exited=True)

    def _program_areas(self) -> list[Path]:
        return [*(folder for folder in SYSTEM if not folder.is_symlink()), *self.programs.opened]

    def _denied_among_programs(self) -> Iterator[Guarded]:
        """Those that a pattern names outright, and those that lie beside the programs."""
        opened = self.programs.opened
        paths = [pattern.base for pattern in self._files.denied.patterns if not pattern.glob]
        for folder in self.programs.searched:
            if is_inside(folder, opened):
                paths += self._denied_by_name_in(folder)
        for path in paths:
            real = Path(os.path.realpath(path))
            is_in_sight = self.programs.is_in_system(real) or is_inside(real, opened)
            if is_in_sight and os.path.exists(real):  # noqa: PTH110 (it never raises)
                yield Guarded(real, "folder" if real.is_dir() else "file", is_hidden=True)

    def _denied_by_name_in(self, folder: Path) -> Iterator[Path]:
        """The entries whose names would be denied anywhere in the project, and any `.git`."""
        anywhere = f"{self._files.project}/any folder"
        with suppress(OSError):
            for name in os.listdir(folder):  # noqa: PTH208
                if name == ".git" or self._files.is_denied(f"{anywhere}/{name}"):
                    yield folder / name

    def _hide_real_stores(self, guarded: dict[Path, Guarded]) -> None:
        """Hide each `.git`, and any store that it leads to. A view may then be laid over it."""
        dot_gits = []
        for place in list(guarded.values()):
            if place.path.name.lower() == ".git" and not place.is_hidden:
                dot_gits.append(place.path)
                guarded[place.path] = replace(place, is_hidden=True)
        open_folders = [*self._files.readable, *self._listed]
        self.repositories.refresh(dot_gits, open_folders)
        for store in self.repositories.stores:
            if is_inside(store, open_folders):
                guarded[store] = Guarded(store, "folder", is_hidden=True)

    @cached_property
    def _bwrap(self) -> str:
        return shutil.which("bwrap", path=self._search_path) or "/usr/bin/bwrap"

    @cached_property
    def _can_mount_late(self) -> bool:
        """A security module may forbid it, and so does a setuid bubblewrap."""
        sandbox = [self._bwrap, *ISOLATE, "--ro-bind", "/", "/", "--dev", "/dev"]
        trial = [*_LATE_MOUNTS, os.devnull, *sandbox, "--", "/bin/sh", "-c", ":"]
        return subprocess.run(trial, capture_output=True, check=False).returncode == 0

    def _scratch_folder(self) -> Path:
        if self._scratch is None:
            self._scratch = Scratch()
        return self._scratch.path


def _mountable(guarded: dict[Path, Guarded]) -> Iterator[Guarded]:
    """In order, less the links, and less whatever is in a folder that is hidden anyway."""
    hidden_prefix = None
    for place in sorted(guarded.values(), key=lambda place: place.path.parts):
        is_in_hidden_folder = hidden_prefix and str(place.path).startswith(hidden_prefix)
        if place.link_target is not None or is_in_hidden_folder:
            continue
        if place.is_hidden:
            hidden_prefix = f"{place.path}/"
        yield place


def _reaches_into(pattern: Pattern, folder: Path) -> bool:
    """Whether a glob that starts above a folder could match something in it."""
    if not is_inside(folder, [pattern.base]):
        return False
    depth = len(folder.relative_to(pattern.base).parts)
    return "**" in pattern.glob or pattern.glob.count("/") >= depth
