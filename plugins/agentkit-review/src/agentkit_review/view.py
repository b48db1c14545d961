"""The repository as the model may see it. All content passes through here."""

import json
import posixpath
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from agentkit import ToolError
from agentkit_review.audit import Audit
from agentkit_review.changes import (
    SKIP_SUBMODULES,
    Change,
    Version,
    addition_of,
    changes_in,
    paths_in,
    versions_in,
)
from agentkit_review.contents import binary_changes, is_binary, version_at
from agentkit_review.coverage import Coverage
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
MAX_RESULT_CHARACTERS = 59_000
"""A little under what the host passes on of one tool result."""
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
    denied_paths: Sequence[str]
    coverage: Coverage
    """What is shown and what is held back are recorded in this."""

    def survey(self, comparison: Comparison) -> None:
        """Record all that a comparison holds, and show none of it."""
        selection = self._select(comparison, [])
        binary = binary_changes(self.git, selection.changes, comparison)
        self.coverage.binary.update(self._from_project(paths_in(binary)))
        if not comparison.working_tree:
            return
        audit = self._audit(comparison)
        for name in self._untracked([]):
            addition = addition_of(self.git, name)
            audit.note_config([addition])
            if not self._is_readable(name):
                audit.note_withheld([addition])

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
        binary = binary_changes(self.git, selection.changes, comparison)
        textual = [change for change in selection.changes if change not in binary]
        parts = [f"{selection.heading}\n"]
        for name in selection.untracked:
            parts.append(f"Untracked, so not in the diff: {self._display_path(name)}\n")
        # Without --text, a `.gitattributes` could have any file's diff left out.
        parts += self._patches(comparison, textual, selection, "--text", f"--unified={context}")
        parts += self._patches(comparison, binary, selection)
        text = "".join(parts).replace("\0", "\\0")
        if self.coverage.follows(comparison):
            self._note_shown(textual, is_long=len(text) > MAX_RESULT_CHARACTERS)
        return text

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
        if is_binary(content):
            raise ToolError(f"{self._display_path(version.path)} is a binary file.")
        content = content.replace("\0", "\\0")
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
        untracked = []
        if comparison.working_tree:
            untracked = list(filter(self._is_readable, self._untracked(within)))

        if self.coverage.follows(comparison):
            audit = self._audit(comparison)
            audit.note_config(changes)
            audit.note_withheld(withheld)
            self.coverage.changed.update(self._from_project([*paths_in(shown), *untracked]))
            self.coverage.untracked.update(self._from_project(untracked))
            if comparison.end:
                self.coverage.revisions.add(comparison.end)

        heading = f"{comparison.title}: {count(len(shown) + len(untracked), 'file')}."
        if withheld:
            heading += f" {count(len(withheld), 'file')} withheld (denied, or outside the project)."
        return _Selection(shown, untracked, set(paths_in(changes)), heading)

    def _audit(self, comparison: Comparison) -> Audit:
        return Audit(self.git, self.project, comparison, self.denied_paths, self.coverage)

    def _patches(
        self, comparison: Comparison, changes: list[Change], selection: _Selection, *more: str
    ) -> Iterator[str]:
        """The diff of some of a selection's changes, in pieces. `more` are options for git."""
        options = [*_PATCH_OPTIONS, SKIP_SUBMODULES, *more]
        if self._project_prefix:
            options.append(f"--relative={self._project_prefix}")
        names = list(dict.fromkeys(paths_in(changes)))
        for batch in batches(names):
            pathspecs = _exact_pathspecs(batch, selection.touched)
            yield self.git.text(*comparison.command, *options, "--", *pathspecs)

    def _note_shown(self, changes: list[Change], is_long: bool) -> None:
        """Record a diff. Where coverage is reported, refuse one in which a file could get lost."""
        if is_long and self.coverage.subject and len(changes) > 1:
            raise ToolError("That diff is too long for one result. Give fewer paths.")
        paths = self._from_project(paths_in(changes))
        self.coverage.shown.update(paths)
        if is_long:
            self.coverage.long.update(paths)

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
            if name and _any_within([name], within):
                names.append(name)
        return names

    def _find_file(self, path: Path, revision: str) -> tuple[str, Version]:
        """The commit that a revision names, and the file's version there, if it may be shown."""
        commit = commit_id(self.git, revision.strip() or "HEAD")
        name = self._git_path(path)
        found = version_at(self.git, commit, name)
        if found is None:
            raise ToolError(f"{self._display_path(name)} is not a file at {revision}.")
        is_background = self.coverage.subject is not None
        if self.lineage.hidden(self.git, [commit], {found}):
            if not is_background:
                self.coverage.withheld.setdefault(str(path.relative_to(self.project)), "denied")
            raise ToolError(
                f"{self._display_path(name)} is withheld: it shares a denied file's content."
            )
        if not is_background:
            self.coverage.revisions.add(commit)
        return commit, found

    def _from_project(self, names: Iterable[str]) -> list[str]:
        """Git's paths, from the project's folder."""
        return [posixpath.relpath(self.git.root / name, self.project) for name in names]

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
