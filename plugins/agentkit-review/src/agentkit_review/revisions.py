"""Turning the model's revisions into commit ids, the only form in which git gets them."""

import re
from dataclasses import dataclass

from agentkit import ToolError
from agentkit_review.git import Git, GitError


@dataclass(frozen=True)
class Comparison:
    """Two states of the repository."""

    command: tuple[str, ...]
    """Plumbing, because `git diff` rewrites the index and obeys far more of the config."""
    commits: tuple[str, ...]
    title: str
    working_tree: bool = False


def commit_id(git: Git, revision: str) -> str:
    if revision.startswith(("-", "^")) or re.search(r"[:\x00-\x1f]|\.\.", revision):
        raise ToolError(
            f"{revision!r} is not a revision. Give a branch, a tag or a commit, such as HEAD~2, "
            "with no option and no path."
        )
    # Peeling fails for a blob or a tree, whose content has no path to be judged by.
    if found := _verify(git, f"{revision}^{{commit}}"):
        return found
    if not _verify(git, "HEAD"):
        raise ToolError("The current branch has no commits yet. Read the files instead.")
    raise ToolError(f"Unknown revision {revision!r}: it names no commit. git_log lists commits.")


def split_range(git: Git, revisions: str) -> tuple[str | None, str]:
    """The start of a range, if it is one, and its end."""
    *start, end = re.split(r"\.{2,3}", revisions.strip(), maxsplit=1)
    return commit_id(git, start[0] or "HEAD") if start else None, commit_id(git, end or "HEAD")


def compare(git: Git, revisions: str, staged: bool) -> Comparison:
    if not revisions.strip():
        head = commit_id(git, "HEAD")
        if staged:
            return Comparison(("diff-index", "--cached", head), (head,), "Staged changes")
        return Comparison(("diff-index", head), (head,), "Uncommitted changes", working_tree=True)
    if staged:
        raise ToolError("Give either revisions or staged, not both.")
    start, end = split_range(git, revisions)
    if start is None:
        # Naming the parent gives a merge an ordinary diff, where git would give none.
        parent = _verify(git, f"{end}^")
        before = parent or git.run("hash-object", "-t", "tree", "--stdin").strip()
        return Comparison(("diff-tree", "-r", before, end), (end,), f"Commit {end[:12]}")
    try:
        # From the fork, or work that landed on the other branch would look as if it were undone.
        base = git.run("merge-base", start, end).strip()
    except GitError:
        raise ToolError(
            f"The two ends of {revisions!r} share no history. A shallow clone may lack it."
        ) from None
    title = f"Changes from {base[:12]} to {end[:12]}"
    return Comparison(("diff-tree", "-r", base, end), (base, end), title)


def _verify(git: Git, name: str) -> str | None:
    try:
        found = git.run("rev-parse", "--verify", "--quiet", "--end-of-options", name).strip()
    except GitError:
        return None
    return found if re.fullmatch(r"[0-9a-f]{40,64}", found) else None
