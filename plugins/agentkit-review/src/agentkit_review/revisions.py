"""Turning the model's revisions into commit ids, the only form in which git gets them."""

import re
from dataclasses import dataclass

from agentkit import ToolError
from agentkit_review.git import Git, GitError

INDEX = ":0"
"""Stands where a commit would, for what is staged: git reads a file of it as `:0:PATH`."""


@dataclass(frozen=True)
class Comparison:
    """Two states of the repository, and the git command that compares them."""

    command: tuple[str, ...]
    """A plumbing command, because `git diff` rewrites the index and obeys far more config."""
    commits: tuple[str, ...]
    title: str
    base: str | None
    """The commit that the change would go on top of. A root commit has none."""
    end: str | None
    """Where the new versions are: a commit, `INDEX`, or None for the working tree."""

    @property
    def working_tree(self) -> bool:
        return self.end is None

    @property
    def is_committed(self) -> bool:
        return self.end not in (None, INDEX)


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
            command = ("diff-index", "--cached", head)
            return Comparison(command, (head,), "Staged changes", head, INDEX)
        return Comparison(("diff-index", head), (head,), "Uncommitted changes", head, None)
    if staged:
        raise ToolError("Give either revisions or staged, not both.")
    start, end = split_range(git, revisions)
    if start is None:
        return _compare_with_parent(git, end)
    try:
        # Start at the fork, or work that landed on the other branch would look undone.
        fork = git.run("merge-base", start, end).strip()
    except GitError:
        raise ToolError(
            f"The two ends of {revisions!r} share no history. A shallow clone may lack it."
        ) from None
    title = f"Changes from {fork[:12]} to {end[:12]}"
    return Comparison(("diff-tree", "-r", fork, end), (fork, end), title, start, end)


def _compare_with_parent(git: Git, commit: str) -> Comparison:
    # Naming the parent gives a merge an ordinary diff, where git would give none.
    parent = _rev_parse(git, f"{commit}^")
    before = parent
    if before is None:
        headers = git.run("cat-file", "commit", commit).partition("\n\n")[0]
        if "\nparent " in headers:  # Git would show every file as new.
            raise ToolError(f"This shallow clone lacks the parent of {commit[:12]}.")
        # A root commit is compared with the empty tree.
        before = git.run("hash-object", "-t", "tree", "--stdin").strip()
    title = f"Commit {commit[:12]}"
    return Comparison(("diff-tree", "-r", before, commit), (commit,), title, parent, commit)


def _rev_parse(git: Git, name: str) -> str | None:
    """The object id that a name resolves to, if any."""
    try:
        found = git.run("rev-parse", "--verify", "--quiet", "--end-of-options", name).strip()
    except GitError:
        return None
    return found if re.fullmatch(r"[0-9a-f]{40,64}", found) else None
