"""Branching and committing with git's plumbing, which runs no hook, filter, editor or signer."""

import os
import re
import subprocess
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path

from agentkit import ToolError

_SECONDS = 120
_PREVIEW_LINES = 200
_UNFINISHED = {
    "MERGE_HEAD": "merge",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
}


class Repository:
    """The repository around a project, for one tool call. Every failure is a `ToolError`."""

    def __init__(self, project: Path) -> None:
        from agentkit.extending import git_environment  # Every command imports this plugin.

        self._env = git_environment(project)
        self._root = project
        self._root = Path(self._git("rev-parse", "--show-toplevel")).resolve()
        if not project.is_relative_to(self._root):
            raise ToolError("The repository's core.worktree points away from the project.")
        self._git_dir = Path(self._git("rev-parse", "--absolute-git-dir"))

    def require_identity(self) -> None:
        """git would otherwise make an address up from the machine's name."""
        for role in ("AUTHOR", "COMMITTER"):
            if not self._git_or_empty("-c", "user.useConfigOnly=true", "var", f"GIT_{role}_IDENT"):
                raise ToolError(
                    "git has no author. Set user.name and user.email with `git config`."
                )

    def start_branch(self, name: str) -> None:
        self._require_nothing_unfinished()
        ref = f"refs/heads/{name}"
        if "\0" in name or self._git_or_empty("check-ref-format", "--branch", name) != name:
            raise ToolError(f"{name!r} is not a valid name for a branch.")
        if self._git_or_empty("rev-parse", "--verify", "--quiet", ref):
            raise ToolError(f"The branch {name} exists, and only the person can switch to it.")
        if head := self._head():
            self._git("update-ref", "-m", "branch: Created from HEAD", ref, head, "")
        self._git("symbolic-ref", "-m", f"checkout: moving to {name}", "HEAD", ref)

    def describe(self, files: Sequence[Path]) -> str:
        """The branch, and what committing the files would change in it. This writes nothing."""
        names = [str(file.relative_to(self._root)) for file in files]
        base = self._head() or self._git("hash-object", "-t", "tree", "--stdin")
        listing = ("--literal-pathspecs", "ls-files", "--others", "-z", "--", *names)
        lines = [f"On the branch {self._branch()}"]
        lines += [f"New, and committed whole: {name}" for name in _split(self._git(*listing))]
        options = ("--stat", "--patch", "--no-ext-diff", "--no-textconv", "--ignore-submodules")
        # A name that was a folder would bring along all that is in it.
        within = [f":(exclude,glob){_as_glob(name)}/**" for name in names]
        literal = [f":(literal){name}" for name in names]
        patch = self._git("diff-index", *options, base, "--", *literal, *within).split("\n")
        lines += patch[:_PREVIEW_LINES]
        if len(patch) > _PREVIEW_LINES:
            lines.append(f"… and {len(patch) - _PREVIEW_LINES} more lines")
        return os.fsencode("\n".join(lines)).decode(errors="replace")

    def commit(self, message: str, files: Sequence[Path]) -> str:
        """Commit the files alone. Whatever else the person has staged stays staged."""
        self._require_nothing_unfinished()
        self.require_identity()
        branch = self._branch()
        if not branch:
            raise ToolError("No branch is checked out. Start one with git_branch.")
        names = list(dict.fromkeys(str(file.relative_to(self._root)) for file in files))
        self._require_known(names)
        self._require_plain(names)
        head = self._head()
        tree, changed = self._tree_with(names, head)
        parents = ["-p", head] if head else []
        text = message.strip().replace("\0", "")
        commit = self._git("commit-tree", "--no-gpg-sign", *parents, tree, stdin=f"{text}\n")
        # The index first: if that is locked, nothing has happened yet.
        self._stage(names)
        subject = text.partition("\n")[0][:200]
        self._git("update-ref", "-m", f"commit: {subject}", "HEAD", commit, head)
        lines = [f"Committed {commit[:12]} on {branch}.", *changed]
        if unchanged := [name for name in names if name not in changed]:
            lines.append(f"These had no changes: {', '.join(unchanged)}")
        return "\n".join(lines)

    def _tree_with(self, names: list[str], head: str) -> tuple[str, list[str]]:
        """The latest commit's tree with these files as they are now, and those that differ."""
        base = head or self._git("mktree")
        with tempfile.TemporaryDirectory(prefix="agentkit-code-") as folder:
            index = str(Path(folder, "index"))
            self._git("read-tree", base, index=index)
            self._stage(names, index)
            tree = self._git("write-tree", index=index)
        changed = _split(self._git("diff-tree", "-r", "--name-only", "-z", base, tree))
        if not changed:
            raise ToolError("None of those files differs from the latest commit.")
        return tree, changed

    def _stage(self, names: list[str], index: str | None = None) -> None:
        options = ("--add", "--remove", "--replace", "-z", "--stdin")
        self._git("update-index", *options, stdin=_joined(names), index=index)

    def _require_known(self, names: list[str]) -> None:
        """Refuse a name that is no file, and a file that the person has told git to pass over."""
        listed = _split(self._git("--literal-pathspecs", "ls-files", "-v", "-z", "--", *names))
        tags = {line[2:]: line[0] for line in listed}
        for name in names:
            if tags.get(name, "H") != "H":
                raise ToolError(f"The person has told git to pass over {name}. Leave it out.")
            is_there = name in tags or os.path.lexists(self._root / name)
            if not (is_there or self._git_or_empty("cat-file", "-t", f"HEAD:./{name}") == "blob"):
                raise ToolError(f"There is no file {name}, now or in the latest commit.")

    def _require_plain(self, names: list[str]) -> None:
        """Refuse an ignored file, and one that a filter such as LFS or git-crypt should handle."""
        # The ./ keeps a name that starts with a colon from being read as a pattern.
        literal = _joined(f"./{name}" for name in names)
        if ignored := _split(self._git_or_empty("check-ignore", "-z", "--stdin", stdin=literal)):
            raise ToolError(f"git ignores {', '.join(ignored)}. Leave that out.")
        fields = _split(self._git("check-attr", "-z", "--stdin", "filter", stdin=_joined(names)))
        for name, value in zip(fields[::3], fields[2::3], strict=True):
            if value not in ("unspecified", "unset"):
                raise ToolError(
                    f"{name} needs git's filter '{value}', and none is run here. "
                    "Leave it for the person to commit."
                )

    def _require_nothing_unfinished(self) -> None:
        for name, work in _UNFINISHED.items():
            if (self._git_dir / name).exists():
                raise ToolError(f"A {work} is under way. The person must finish it first.")

    def _branch(self) -> str:
        """Empty on a detached HEAD."""
        return self._git_or_empty("symbolic-ref", "--quiet", "--short", "HEAD")

    def _head(self) -> str:
        """Empty before the first commit."""
        return self._git_or_empty("rev-parse", "--verify", "--quiet", "HEAD")

    def _git(self, *arguments: str, stdin: str = "", index: str | None = None) -> str:
        done = self._run(arguments, stdin, index)
        if done.returncode:
            # Warnings are left out: they can quote a file.
            lines = done.stderr.decode(errors="replace").splitlines()
            reasons = [line for line in lines if line.startswith(("fatal: ", "error: "))]
            raise ToolError(f"git {arguments[0]} failed. {' '.join(reasons)}")
        return os.fsdecode(done.stdout).removesuffix("\n")

    def _git_or_empty(self, *arguments: str, stdin: str = "") -> str:
        """For a command whose failure means "no". Its output is then empty."""
        return os.fsdecode(self._run(arguments, stdin, None).stdout).removesuffix("\n")

    def _run(
        self, arguments: Sequence[str], stdin: str, index: str | None
    ) -> subprocess.CompletedProcess[bytes]:
        env = dict(self._env)
        if index:
            env["GIT_INDEX_FILE"] = index
        try:
            return subprocess.run(
                ["git", *arguments],
                cwd=self._root,
                env=env,
                input=os.fsencode(stdin),
                capture_output=True,
                timeout=_SECONDS,
            )
        except subprocess.TimeoutExpired:
            raise ToolError(f"git {arguments[0]} took more than {_SECONDS} s.") from None


def _as_glob(name: str) -> str:
    return re.sub(r"[][*?\\]", r"\\\g<0>", name)


def _joined(names: Iterable[str]) -> str:
    return "".join(f"{name}\0" for name in names)


def _split(names: str) -> list[str]:
    return names.split("\0")[:-1]
