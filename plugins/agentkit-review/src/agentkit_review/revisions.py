"""Turning the model's revisions into commit ids, the only form in which git gets them."""

import re
from dataclasses import dataclass

from agentkit import ToolError
from agentkit_review.git import Git, GitError


@dataclass(frozen=True)
class Comparison:
    """Two states of the repository, and the git command that compares them."""

    command: tuple[str, ...]
    """A plumbing command, because `git diff` rewrites the index and obeys far more config."""
    commits: tuple[str, ...]
    title: str
    working_tree: bool = False


def commit_id(git: Git, revision: str) -> str:
    """Resolve a revision to a commit's full id. Options, paths and ranges are refused."""
    if revision.startswith(("-", "^")) or re.search(r"[:\x00-\x1f]|\.\.", revision):
        raise ToolError(
            f"{revision!r} is not a revision. Give a branch, a tag or a commit, such as HEAD~2, "
            "with no option and no path."
        )
    # Peeling fails for a blob or a tree, whose content has no path to be judged by.
    if found := _rev_parse(git, f"{revision}^{{commit}}"):
        return found
    if not _rev_parse(git, "HEAD"):
        raise ToolError("The current branch has no commits yet. Read the files instead.")
    raise ToolError(f"Unknown revision {revision!r}: it names no commit. git_log lists commits.")


def split_range(git: Git, revisions: str) -> tuple[str | None, str]:
    """The commit ids at the start and the end of a range. A single revision has no start."""
    ends = re.split(r"\.{2,3}", revisions.strip(), maxsplit=1)
    ids = [commit_id(git, revision or "HEAD") for revision in ends]
    if len(ids) == 1:
        return None, ids[0]
    return ids[0], ids[1]


def compare(git: Git, revisions: str, staged: bool) -> Comparison:
    """The comparison for a range, for one commit, or with no revisions for uncommitted work."""
    if not revisions.strip():
        head = commit_id(git, "HEAD")
        if staged:
            return Comparison(("diff-index", "--cached", head), (head,), "Staged changes")
        return Comparison(("diff-index", head), (head,), "Uncommitted changes", working_tree=True)
    if staged:
        raise ToolError("Give either revisions or staged, not both.")
    start, end = split_range(git, revisions)
    if start is None:
        return _compare_with_parent(git, end)
    try:
        # Start at the fork, or work that landed on the other branch would look undone.
        base = git.run("merge-base", start, end).strip()
    except GitError:
        raise ToolError(
            f"The two ends of {revisions!r} share no history. A shallow clone may lack it."
        ) from None
    title = f"Changes from {base[:12]} to {end[:12]}"
    return Comparison(("diff-tree", "-r", base, end), (base, end), title)


def _compare_with_parent(git: Git, commit: str) -> Comparison:
    # Naming the parent gives a merge an ordinary diff, where git would give none.
    before = _rev_parse(git, f"{commit}^")
    if before is None:  # A root commit is compared with the empty tree.
        before = git.run("hash-object", "-t", "tree", "--stdin").strip()
    return Comparison(("diff-tree", "-r", before, commit), (commit,), f"Commit {commit[:12]}")


def _rev_parse(git: Git, name: str) -> str | None:
    """The object id that a name resolves to, if any."""
    try:
        found = git.run("rev-parse", "--verify", "--quiet", "--end-of-options", name).strip()
    except GitError:
        return None
    return found if re.fullmatch(r"[0-9a-f]{40,64}", found) else None
