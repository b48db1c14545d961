"""The config and instructions that a change is reviewed under: those from before it."""

import os
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import tomli_w

from agentkit import UsageError
from agentkit.extending import file_references
from agentkit_review.config_files import (
    CONFIG_NAME,
    INSTRUCTION_NAMES,
    denials_in,
    parse,
    reviewers_tables,
)
from agentkit_review.contents import read_start, version_at
from agentkit_review.git import Git, GitError
from agentkit_review.revisions import Comparison

# Each runs, loads or opens files of the working tree, which the change can replace.
_LEFT_OUT = (
    "mcp_servers",
    "extensions",
    "plugin_roots",
    "agent_files",
    "knowledge_dir",
    "sources_dir",
    "readable_dirs",
    "writable_dirs",
    "extra_writable_dirs",
)
_MAX_LINKS = 8
_MAX_IMPORT_HOPS = 4


@dataclass(frozen=True)
class _File:
    """A file's content, or for a link its target."""

    path: Path
    content: bytes
    is_link: bool = False

    @property
    def text(self) -> str:
        return self.content.decode(errors="replace")


class Baseline:
    """A project's files as the base has them.

    Where the base lacks one, a file on disk that is no part of the change stands in. That is the
    person's own, such as an agentkit.toml that git ignores.
    """

    def __init__(self, git: Git, comparison: Comparison, project: Path) -> None:
        self._git = git
        self._comparison = comparison
        self._project = project
        self._config_path = project / CONFIG_NAME

    def has_config(self) -> bool:
        return self._entry(self._config_path) is not None

    def write_to(self, folder: Path) -> list[str]:
        """Write the config and the instructions there. Returns the keys that were left out."""
        for path, found in self._instructions.items():
            self._write_instructions(path, found, folder)
        config = self._config()
        table = parse(config.text)
        left_out = []
        for settings in reviewers_tables(table):
            for key in _LEFT_OUT:
                if settings.pop(key, None) is not None:
                    left_out.append(key)
        # Otherwise it goes as it is, so that the host reports any mistake in it.
        content = tomli_w.dumps(table).encode() if left_out else config.content
        (folder / CONFIG_NAME).write_bytes(content)
        return list(dict.fromkeys(left_out))

    def instruction_files(self) -> list[str]:
        """The files that hold the instructions once links are followed, from the project."""
        return [os.path.relpath(found.path, self._project) for found in self._instructions.values()]

    def denials(self) -> tuple[set[str], set[str]]:
        """The `denied_paths` that hold, and those of them that may have come with the change.

        A denial that only the working tree has is dropped if it is surely the change's. Any other
        holds, because what has been sent to a model cannot be taken back.
        """
        from_base = denials_in(self._config().text)
        on_disk = read_start(self._config_path).decode(errors="replace")
        added = denials_in(on_disk) - from_base
        if self._is_new_work(self._config_path):
            return from_base | added, denials_in(on_disk)
        if not (added and self._is_tracked(self._config_path)):
            return from_base | added, set()
        # With a link, the change could have edited its target instead.
        if not self._comparison.is_committed or self._config_path.is_symlink():
            return from_base | added, added
        after = self._stored(self._comparison.end, self._config_path)
        if after == self._stored(self._comparison.base, self._config_path):
            return from_base | added, set()
        if after and self._is_checked_out():
            added -= denials_in(after.text)
        return from_base | added, added

    def _config(self) -> _File:
        config = self._follow(self._config_path)
        if config is None and self.has_config():
            raise UsageError(
                f"At the base, {self._config_path} is a link that leads to no file. "
                "Make it a file, or a link straight to one."
            )
        return config or _File(self._config_path, b"")

    @cached_property
    def _instructions(self) -> dict[Path, _File]:
        """The files of instructions and those that they import, by the paths that name them."""
        found: dict[Path, _File] = {}
        wanted = [self._project / name for name in INSTRUCTION_NAMES]
        for _hop in range(_MAX_IMPORT_HOPS + 1):
            imported = []
            for path in wanted:
                if path in found or self._project not in path.parents:
                    continue
                with suppress(OSError):  # A word after an @ may be too long for a file's name.
                    if file := self._follow(path):
                        found[path] = file
                        imported += _imports_of(file)
            wanted = imported
        return found

    def _write_instructions(self, path: Path, found: _File, folder: Path) -> None:
        """Keep a link as a link, so that the host can refuse a target that is denied."""
        if not found.path.is_relative_to(self._project):
            return
        copy = folder / found.path.relative_to(self._project)
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_bytes(found.content)
        link = folder / path.relative_to(self._project)
        if copy != link:
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(copy)

    def _follow(self, path: Path) -> _File | None:
        """The file that a path leads to, if there is one."""
        for _link in range(_MAX_LINKS):
            entry = self._entry(path)
            if entry is None or not entry.is_link:
                return entry
            path = Path(os.path.normpath(path.parent / os.fsdecode(entry.content)))
        return None

    def _entry(self, path: Path) -> _File | None:
        if path.is_relative_to(self._git.root):
            if stored := self._stored(self._comparison.base, path):
                return stored
            if not (os.path.lexists(path) and self._is_persons_own(path)):
                return None
        if path.is_symlink():
            return _File(path, os.fsencode(path.readlink()), is_link=True)
        if path.is_file():
            return _File(path, read_start(path))
        return None

    def _stored(self, commit: str | None, path: Path) -> _File | None:
        version = version_at(self._git, commit, self._git_path(path)) if commit else None
        if version is None:
            return None
        content = os.fsencode(self._git.run("cat-file", "blob", version.blob))
        return _File(path, content, version.is_link)

    def _is_persons_own(self, path: Path) -> bool:
        """Whether a file on disk, which the base lacks, is no part of the change either."""
        if path.parent.resolve() != path.parent:  # The link on the way may be the change's.
            return False
        if not self._is_tracked(path):
            # The wizard leaves its config untracked, and that says where the code may be sent.
            return path.name == CONFIG_NAME or not self._is_new_work(path)
        if not self._comparison.is_committed:
            return False
        listed = self._git.run("ls-tree", "-r", "-z", "--name-only", str(self._comparison.end))
        return self._git_path(path).lower() not in listed.lower().split("\0")

    def _is_new_work(self, path: Path) -> bool:
        """Whether it is among the untracked files that are under review."""
        listing = ("ls-files", "--others", "--exclude-standard")
        pathspec = f":(literal){self._git_path(path)}"
        return self._comparison.working_tree and bool(self._git.run(*listing, "--", pathspec))

    def _is_tracked(self, path: Path) -> bool:
        # On a disk that ignores case, Agentkit.toml is read as agentkit.toml.
        return bool(self._git.run("ls-files", "--", f":(literal,icase){self._git_path(path)}"))

    def _is_checked_out(self) -> bool:
        """Whether the working tree's commit holds the change."""
        try:
            self._git.run("merge-base", "--is-ancestor", str(self._comparison.end), "HEAD")
        except GitError:
            return False
        return True

    def _git_path(self, path: Path) -> str:
        return "/".join(path.relative_to(self._git.root).parts)


def _imports_of(file: _File) -> list[Path]:
    references = file_references(file.text.removeprefix("\N{BYTE ORDER MARK}"))
    return [Path(os.path.normpath(file.path.parent / reference)) for reference in references]
