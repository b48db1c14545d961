"""The repository as the model may see it. All content passes through here."""

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from agentkit import ToolError
from agentkit_review.changes import (
    SKIP_SUBMODULES,
    Change,
    Version,
    changes_in,
    paths_in,
    versions_in,
)
from agentkit_review.git import Git, batches
from agentkit_review.lineage import Lineage
from agentkit_review.report import count
from agentkit_review.revisions import Comparison, commit_id, compare, split_range

_PATCH_OPTIONS = (
    "--patch",
    "-M",
    "--no-ext-diff",
    "--no-textconv",
    "--no-color",
    "--submodule=short",
)
_MAX_PATCH_FILES = 1000
_LOG_FORMAT = "--format=%h %as %an%n%w(0,4,4)%B"


@dataclass(frozen=True)
class _Selection:
    """The part of a comparison that was asked for and may be shown."""

    changes: list[Change]
    untracked: list[str]
    touched: set[str]
    """Every path that differs, whether or not it may be shown."""
    heading: str


@dataclass(frozen=True)
class View:
    """Produces the text of each git tool, with denied content left out.

    It takes absolute paths that the host has allowed, and shows paths from the project's folder.
    """

    git: Git
    project: Path
    can_read: Callable[[Path], bool]
    lineage: Lineage
    withheld: set[str]
    """Each file that is held back is added to this."""

    def changed_files(self, revisions: str, staged: bool) -> str:
        selection = self._select(compare(self.git, revisions, staged), [])
        lines = [selection.heading]
        for change in selection.changes:
            status = "A" if change.status == "C" else change.status
            paths = " -> ".join(map(self._display_path, change.paths))
            lines.append(f"{status} {paths}")
        for path in selection.untracked:
            lines.append(f"? {self._display_path(path)}")
        return "\n".join(lines)

    def diff(self, revisions: str, staged: bool, paths: Sequence[Path], context: int) -> str:
        comparison = compare(self.git, revisions, staged)
        selection = self._select(comparison, [self._git_path(path) for path in paths])
        if len(selection.changes) > _MAX_PATCH_FILES:
            raise ToolError(f"{selection.heading} That is too many at once: give some paths.")
        options = [*_PATCH_OPTIONS, SKIP_SUBMODULES, f"--unified={context}"]
        if self._project_prefix:
            options.append(f"--relative={self._project_prefix}")
        parts = [f"{selection.heading}\n"]
        for name in selection.untracked:
            parts.append(f"Untracked, so not in the diff: {self._display_path(name)}\n")
        names = list(dict.fromkeys(paths_in(selection.changes)))
        for batch in batches(names):
            pathspecs = _exact_pathspecs(batch, selection.touched)
            parts.append(self.git.text(*comparison.command, *options, "--", *pathspecs))
        return "".join(parts)

    def log(self, revisions: str, path: Path | None, limit: int) -> str:
        start, end = split_range(self.git, revisions)
        name = self._git_path(path or self.project)
        commits = f"{start}..{end}" if start else end
        arguments = [f"--max-count={limit + 1}", _LOG_FORMAT, commits, "--"]
        if name:
            arguments.append(f":(literal){name}")
        listed = self.git.text("rev-list", *arguments)
        # Messages are indented, so none can pass for the line that opens an entry.
        entries = [entry.strip() for entry in re.split(r"(?m)^commit \w+$", listed)[1:]]
        shown = entries[:limit]
        heading = count(len(shown), "commit")
        if len(entries) > limit:
            heading += ", and there are older ones"
        return "\n".join([f"{heading}.", *shown])

    def show(self, path: Path, revision: str, start: int, lines: int) -> str:
        _commit, version = self._find_file(path, revision)
        content = self.git.text("cat-file", "blob", version.blob)
        if "\0" in content:
            raise ToolError(f"{self._display_path(version.path)} is a binary file.")
        rows = content.removesuffix("\n").split("\n") if content else []
        if start > max(len(rows), 1):
            raise ToolError(f"The file has only {count(len(rows), 'line')}.")
        selected = rows[start - 1 : start - 1 + lines]
        numbered = [f"{number}\t{row}" for number, row in enumerate(selected, start)]
        return "\n".join([f"{len(numbered)} of {count(len(rows), 'line')}.", *numbered])

    def blame(self, path: Path, revision: str, start: int, lines: int) -> str:
        commit, version = self._find_file(path, revision)
        # The config may name any file as revisions to ignore, and git quotes a line it rejects.
        options = ("--line-porcelain", "--no-textconv", "--no-ignore-revs-file")
        output = self.git.text("blame", *options, f"-L{start},+{lines}", commit, "--", version.path)
        rows = _blame_rows(output, start)
        return "\n".join([f"{count(len(rows), 'line')}.", *rows])

    def _select(self, comparison: Comparison, within: Sequence[str]) -> _Selection:
        """Pick the changes to show: those under the paths `within`, or under any if it is empty."""
        changes = changes_in(self.git, comparison)
        requested = [change for change in changes if _any_within(change.paths, within)]
        shown, withheld = self._split_off_denied(requested, comparison)
        self.withheld.update(change.new.path for change in withheld)

        untracked = self._untracked(within) if comparison.working_tree else []
        heading = f"{comparison.title}: {count(len(shown) + len(untracked), 'file')}."
        if withheld:
            heading += f" {count(len(withheld), 'file')} withheld (denied, or outside the project)."
        return _Selection(shown, untracked, set(paths_in(changes)), heading)

    def _split_off_denied(
        self, changes: list[Change], comparison: Comparison
    ) -> tuple[list[Change], set[Change]]:
        """Return the changes that may be shown, and those that must be withheld."""
        readable = []
        for change in changes:
            if self._is_readable(change.old.path) and self._is_readable(change.new.path):
                readable.append(change)
        hidden: set[Version] = set()
        if readable:
            hidden = self.lineage.hidden(self.git, comparison.commits, versions_in(readable))
        allowed = [change for change in readable if hidden.isdisjoint((change.old, change.new))]

        # Git may spread one path over two changes, and the patch for either would show both.
        withheld_paths = set(paths_in(set(changes).difference(allowed)))
        shown = [change for change in allowed if withheld_paths.isdisjoint(change.paths)]
        return shown, set(changes).difference(shown)

    def _untracked(self, within: Sequence[str]) -> list[str]:
        listed = self.git.run("ls-files", "-z", "--others", "--exclude-standard")
        names = []
        for name in listed.split("\0"):
            if name and _any_within([name], within) and self._is_readable(name):
                names.append(name)
        return names

    def _find_file(self, path: Path, revision: str) -> tuple[str, Version]:
        """The commit that a revision names, and the file's version there, if it may be shown."""
        commit = commit_id(self.git, revision.strip() or "HEAD")
        name = self._git_path(path)
        blob = self._blob_at(commit, name)
        if blob is None:
            raise ToolError(f"{self._display_path(name)} is not a file at {revision}.")
        version = Version(name, blob)
        if self.lineage.hidden(self.git, [commit], {version}):
            self.withheld.add(name)
            raise ToolError(
                f"{self._display_path(name)} is withheld: it shares a denied file's content."
            )
        return commit, version

    def _blob_at(self, commit: str, name: str) -> str | None:
        """The id of the blob at exactly that path in a commit, if there is one."""
        if not name:
            return None
        entry = self.git.run("ls-tree", "-z", commit, "--", f":(literal){name}")
        details, _, found_name = entry.removesuffix("\0").partition("\t")
        if found_name != name:
            return None
        _mode, object_type, object_id = details.split()
        if object_type != "blob":
            return None
        return object_id

    @property
    def _project_prefix(self) -> str:
        """The project's folder in the repository, with a final slash. Empty if it is the root."""
        return _as_prefix(self._git_path(self.project))

    def _git_path(self, path: Path) -> str:
        """A path from the repository's root, as git spells it. The root is the empty string."""
        if not path.is_relative_to(self.project):
            raise ToolError(f"{path} is outside the project, and the git tools stay inside it.")
        return "/".join(path.relative_to(self.git.root).parts)

    def _is_readable(self, name: str) -> bool:
        # A crafted tree can hold an entry called "..".
        is_inside = name.startswith(self._project_prefix) and ".." not in name.split("/")
        return is_inside and self.can_read(self.git.root / name)

    def _display_path(self, name: str) -> str:
        """A git path from the project's folder, quoted if it has unprintable characters."""
        relative = f"{name}/".removeprefix(self._project_prefix).removesuffix("/") or "."
        if not relative.isprintable():
            return json.dumps(relative)
        return relative


def _as_prefix(name: str) -> str:
    """What the paths under a folder start with."""
    return f"{name}/" if name else ""


def _any_within(paths: Sequence[str], within: Sequence[str]) -> bool:
    """Whether any path is at or under one of `within`. An empty `within` admits every path."""
    if not within:
        return True
    prefixes = tuple(map(_as_prefix, within))
    return any(f"{path}/".startswith(prefixes) for path in paths)


def _exact_pathspecs(names: Sequence[str], touched: set[str]) -> list[str]:
    """Pathspecs that match the named files, and no other of the paths in `touched`."""
    pathspecs = [f":(literal){name}" for name in names]
    # A file that became a folder would, as a pathspec, bring all of that folder along.
    folders = tuple(f"{name}/" for name in names)
    below = {path for path in touched if path.startswith(folders)}
    for path in below.difference(names):
        pathspecs.append(f":(literal,exclude){path}")
    return pathspecs


def _blame_rows(porcelain: str, first_line: int) -> list[str]:
    """Turn `blame --line-porcelain` output into rows of commit, date, author, number and text.

    Git gives each line of the file as some headers, and then its text after a tab.
    """
    rows: list[str] = []
    headers: dict[str, str] = {}
    for line in porcelain.split("\n"):
        if line.startswith("\t"):
            day = datetime.fromtimestamp(int(headers["author-time"]), UTC).date()
            commit = next(iter(headers))  # The first header starts with the commit's id.
            number = first_line + len(rows)
            rows.append(f"{commit[:12]} {day} {headers['author']} {number}{line}")
            headers = {}
        else:
            key, _, value = line.partition(" ")
            headers[key] = value
    return rows
