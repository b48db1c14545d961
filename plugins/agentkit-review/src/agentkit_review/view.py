"""The repository as the model may see it. All content passes through here."""

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from agentkit import ToolError
from agentkit_review.changes import SKIP_SUBMODULES, Change, Version, changes_in
from agentkit_review.git import Git, batches
from agentkit_review.lineage import Lineage
from agentkit_review.report import count
from agentkit_review.revisions import Comparison, commit_id, compare, split_range

_PATCH = ("--patch", "-M", "--no-ext-diff", "--no-textconv", "--no-color", "--submodule=short")
_MAX_PATCH_FILES = 1000


@dataclass(frozen=True)
class _Selection:
    changes: list[Change]
    untracked: list[str]
    touched: set[str]
    """Every path that differs, whether or not it may be shown."""
    heading: str


@dataclass(frozen=True)
class View:
    """Takes absolute paths that the host has passed, and shows them from the project's folder."""

    git: Git
    project: Path
    can_read: Callable[[Path], bool]
    lineage: Lineage
    withheld: set[str]
    """Gains each file that is held back."""

    def changed_files(self, revisions: str, staged: bool) -> str:
        selection = self._select(compare(self.git, revisions, staged), [])
        lines = [
            f"{'A' if c.status == 'C' else c.status} {' -> '.join(map(self._shown, c.paths))}"
            for c in selection.changes
        ]
        lines += [f"? {self._shown(path)}" for path in selection.untracked]
        return "\n".join([selection.heading, *lines])

    def diff(self, revisions: str, staged: bool, paths: Sequence[Path], context: int) -> str:
        comparison = compare(self.git, revisions, staged)
        selection = self._select(comparison, [self._name(path) for path in paths])
        if len(selection.changes) > _MAX_PATCH_FILES:
            raise ToolError(f"{selection.heading} That is too many at once: give some paths.")
        options = [*_PATCH, SKIP_SUBMODULES, f"--unified={context}"]
        if self._prefix:
            options.append(f"--relative={self._prefix}")
        parts = [f"{selection.heading}\n"]
        parts += [f"Untracked, so not in the diff: {self._shown(p)}\n" for p in selection.untracked]
        names = list(dict.fromkeys(path for change in selection.changes for path in change.paths))
        for batch in batches(names):
            # A file that became a folder would, as a pathspec, bring all of that folder along.
            folders = tuple(f"{name}/" for name in batch)
            specs = [f":(literal){name}" for name in batch]
            below = {path for path in selection.touched if path.startswith(folders)}
            specs += [f":(literal,exclude){path}" for path in below.difference(batch)]
            parts.append(self.git.text(*comparison.command, *options, "--", *specs))
        return "".join(parts)

    def log(self, revisions: str, path: Path | None, limit: int) -> str:
        start, end = split_range(self.git, revisions)
        name = self._name(path or self.project)
        listed = self.git.text(
            "rev-list",
            f"--max-count={limit + 1}",
            "--format=%h %as %an%n%w(0,4,4)%B",
            f"{start}..{end}" if start else end,
            "--",
            *([f":(literal){name}"] if name else []),
        )
        # Messages are indented, so none can pass for the line that opens an entry.
        entries = [entry.strip() for entry in re.split(r"(?m)^commit \w+$", listed)[1:]]
        more = ", and there are older ones" if len(entries) > limit else ""
        return "\n".join([f"{count(len(entries[:limit]), 'commit')}{more}.", *entries[:limit]])

    def show(self, path: Path, revision: str, start: int, lines: int) -> str:
        _, version = self._file(path, revision)
        content = self.git.text("cat-file", "blob", version.blob)
        if "\0" in content:
            raise ToolError(f"{self._shown(version.path)} is a binary file.")
        rows = content.removesuffix("\n").split("\n") if content else []
        if start > max(len(rows), 1):
            raise ToolError(f"The file has only {count(len(rows), 'line')}.")
        part = [f"{n}\t{row}" for n, row in enumerate(rows[start - 1 : start - 1 + lines], start)]
        return "\n".join([f"{len(part)} of {count(len(rows), 'line')}.", *part])

    def blame(self, path: Path, revision: str, start: int, lines: int) -> str:
        commit, version = self._file(path, revision)
        # The config may name any file as revisions to ignore, and git quotes a line it rejects.
        options = ("--line-porcelain", "--no-textconv", "--no-ignore-revs-file")
        output = self.git.text("blame", *options, f"-L{start},+{lines}", commit, "--", version.path)
        rows: list[str] = []
        facts: dict[str, str] = {}
        for line in output.split("\n"):
            if line.startswith("\t"):
                day = datetime.fromtimestamp(int(facts["author-time"]), UTC).date()
                origin = f"{next(iter(facts))[:12]} {day} {facts['author']}"
                rows.append(f"{origin} {start + len(rows)}{line}")
                facts = {}
            else:
                key, _, value = line.partition(" ")
                facts[key] = value
        return "\n".join([f"{count(len(rows), 'line')}.", *rows])

    def _select(self, comparison: Comparison, within: Sequence[str]) -> _Selection:
        def wanted(*paths: str) -> bool:
            folders = tuple(f"{name}/" if name else "" for name in within or [""])
            return any(f"{path}/".startswith(folders) for path in paths)

        changes = changes_in(self.git, comparison)
        asked = [change for change in changes if wanted(*change.paths)]
        named = [c for c in asked if self._readable(c.old.path) and self._readable(c.new.path)]
        sides = {side for change in named for side in (change.old, change.new)}
        hidden = self.lineage.hidden(self.git, comparison.commits, sides) if sides else set()
        shown = [c for c in named if c.old not in hidden and c.new not in hidden]
        held = set(asked).difference(shown)
        closed = {path for change in held for path in change.paths}
        # Git may spread one path over two changes, and the patch for either would show both.
        held |= {change for change in shown if not closed.isdisjoint(change.paths)}
        shown = [change for change in shown if change not in held]
        self.withheld.update(change.new.path for change in held)

        untracked = []
        if comparison.working_tree:
            names = self.git.run("ls-files", "-z", "--others", "--exclude-standard").split("\0")
            untracked = [name for name in names if name and wanted(name) and self._readable(name)]
        heading = f"{comparison.title}: {count(len(shown) + len(untracked), 'file')}."
        if held:
            heading += f" {count(len(held), 'file')} withheld (denied, or outside the project)."
        return _Selection(shown, untracked, {p for c in changes for p in c.paths}, heading)

    def _file(self, path: Path, revision: str) -> tuple[str, Version]:
        commit, name = commit_id(self.git, revision.strip() or "HEAD"), self._name(path)
        entry = self.git.run("ls-tree", "-z", commit, "--", f":(literal){name}") if name else ""
        details, _, found = entry.removesuffix("\0").partition("\t")
        if not entry or found != name or details.split()[1] != "blob":
            raise ToolError(f"{self._shown(name)} is not a file at {revision}.")
        version = Version(name, details.split()[2])
        if self.lineage.hidden(self.git, [commit], {version}):
            self.withheld.add(name)
            raise ToolError(f"{self._shown(name)} is withheld: it shares a denied file's content.")
        return commit, version

    @property
    def _prefix(self) -> str:
        name = self._name(self.project)
        return f"{name}/" if name else ""

    def _name(self, path: Path) -> str:
        """As git spells it. The root is the empty string."""
        if not path.is_relative_to(self.project):
            raise ToolError(f"{path} is outside the project, and the git tools stay inside it.")
        return "/".join(path.relative_to(self.git.root).parts)

    def _readable(self, name: str) -> bool:
        # A crafted tree can hold an entry called "..".
        inside = name.startswith(self._prefix) and ".." not in name.split("/")
        return inside and self.can_read(self.git.root / name)

    def _shown(self, name: str) -> str:
        relative = f"{name}/".removeprefix(self._prefix).removesuffix("/") or "."
        return relative if relative.isprintable() else json.dumps(relative)
