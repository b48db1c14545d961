"""The programs outside the system's folders that a sandbox opens, read-only.

A program needs its libraries, so a folder named `bin` brings those beside it. A link in the
project may be a stranger's or the agent's, so it is followed only to a Python installation.
"""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from agentkit.spec.files import FileScope
from agentkit.toolbox.shell.folders import is_inside, outermost
from agentkit.toolbox.shell.small_files import read_small

SYSTEM = tuple(
    map(Path, ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc", "/opt", "/nix/store"))
)

# The last two are Homebrew's.
_BESIDE_BIN = ("lib", "lib64", "libexec", "include", "share", "pyvenv.cfg", "Cellar", "opt")
_MAX_LINKS = 40
_MAX_CONFIG_BYTES = 2**16


class Programs:
    """The paths to mount so that the PATH's programs, and the interpreters of venvs, can run."""

    def __init__(self, files: FileScope, env: Mapping[str, str]) -> None:
        self._files = files
        self._rustup = Path(env.get("RUSTUP_HOME") or files.home / ".rustup")
        self._home = files.home.resolve()
        self._opened: set[Path] = set()
        self.links: dict[Path, Path] = {}
        """The links on the way to them, which the sandbox must make again, with their targets."""
        self.searched: set[Path] = set()
        """The folders that were opened for the programs that lie directly in them."""

    @property
    def opened(self) -> list[Path]:
        return outermost(self._opened)

    def is_in_system(self, path: Path) -> bool:
        """A home folder among the system's is still closed."""
        if not is_inside(path, SYSTEM):
            return False
        return not (is_inside(path, [self._home]) and is_inside(self._home, SYSTEM))

    def add_folder(self, named: Path) -> None:
        """Open a folder that the user has listed."""
        with suppress(OSError):
            real, links = _follow(named)
            if real.exists() and not self._files.is_denied(real):
                self._keep(links)
                self._opened.add(real)

    def add_search_path(self, search_path: str) -> None:
        """Open each folder of a PATH, and whatever the links in it lead to."""
        entered = set()
        for entry in search_path.split(os.pathsep):
            with suppress(OSError):
                folder = self._trusted_target(Path(entry)) if entry.startswith("/") else None
                if folder and folder.is_dir() and folder not in entered:
                    entered.add(folder)
                    self._add_program_folder(folder)

    def add_interpreter(self, venv: Path) -> bool:
        """Open the Python that a venv was made from. False if that is no Python installation."""
        for program in _interpreters_of(venv):
            with suppress(OSError):
                real, links = _follow(program)
                if _is_python(real):
                    self._keep(links)
                    self._open_installation(real.parent)
                    return True
        return False

    def _add_program_folder(self, folder: Path) -> None:
        if folder.name == "shims":  # A version manager's. Its versions lie beside them.
            self._open(folder.parent)
            self.searched.add(folder.parent)
        if (folder / "rustup").exists():
            toolchains = self._trusted_target(self._rustup.absolute())
            if toolchains:
                self._open(toolchains)
        self._open_installation(folder)
        with os.scandir(folder) as listing:
            links = [Path(entry.path) for entry in listing if entry.is_symlink()]
        for link in links:
            with suppress(OSError):
                self._add_linked_program(link)

    def _add_linked_program(self, link: Path) -> None:
        program = self._trusted_target(link)
        if program is None or self.is_in_system(program) or is_inside(program, self._opened):
            return
        if not (program.is_file() and os.access(program, os.X_OK)):
            return
        if program.parent.name == "bin":
            self._open_installation(program.parent)
        else:
            self._open(program)

    def _open_installation(self, folder: Path) -> None:
        if folder in self.searched:
            return
        self.searched.add(folder)
        self._open(folder)
        prefix = folder.parent
        if folder.name != "bin" or self._home.is_relative_to(prefix):
            return
        for name in _BESIDE_BIN:
            if (prefix.name, name) == (".local", "share"):  # Every program's private data.
                continue
            real = self._trusted_target(prefix / name)
            if real and real.is_relative_to(prefix):
                self._open(real)
        if (prefix / "pyvenv.cfg").is_file():
            self.add_interpreter(prefix)

    def _open(self, path: Path) -> None:
        files = self._files
        is_visible = self.is_in_system(path) or is_inside(path, files.readable)
        is_closed = self._home.is_relative_to(path) or files.is_denied(path)
        if path.exists() and not (is_visible or is_closed):
            self._opened.add(path)

    def _keep(self, links: dict[Path, Path]) -> None:
        for link, target in links.items():
            if not (self.is_in_system(link) or is_inside(link, self._opened)):
                self.links[link] = target

    def _trusted_target(self, path: Path) -> Path | None:
        """Where a path leads, unless the way there is through the project."""
        real, links = _follow(path)
        if any(is_inside(step, self._files.readable) for step in (real, *links)):
            return None
        self._keep(links)
        return real


def _follow(path: Path) -> tuple[Path, dict[Path, Path]]:
    """The real path, and each link on the way there with its target."""
    links: dict[Path, Path] = {}
    real = Path("/")
    parts = list(path.parts)
    followed = 0
    while parts:
        part = parts.pop(0)
        step = real.parent if part == ".." else real / part
        if step.is_symlink():
            followed += 1
            if followed > _MAX_LINKS:
                raise OSError(f"{path} is a loop of links.")
            links[step] = step.readlink()
            parts[:0] = links[step].parts
        else:
            real = step
    return real, links


def _interpreters_of(venv: Path) -> Iterator[Path]:
    """Its link to Python, and for a venv that has a copy instead, the one in its config."""
    yield venv / "bin/python"
    config = read_small(venv / "pyvenv.cfg", _MAX_CONFIG_BYTES)
    if home := re.search(rb"(?m)^home\s*=\s*(/[^\0\r\n]*)", config):
        yield Path(os.fsdecode(home[1].strip()), "python3")


def _is_python(program: Path) -> bool:
    """Whether it is an interpreter with its standard library beside it."""
    is_named_so = program.name.startswith(("python", "pypy")) and program.parent.name == "bin"
    return is_named_so and program.is_file() and any(program.parents[1].glob("lib*/py*/os.py"))
