"""Finding the change and the project that the arguments name."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from agentkit import ToolError, UsageError
from agentkit.extending import find_project
from agentkit_review.changes import LINK_MODE, RAW, SKIP_SUBMODULES, changes_in
from agentkit_review.ci.baseline import Baseline
from agentkit_review.git import Git
from agentkit_review.revisions import Comparison, compare

# `git_timeout` is in the config, which cannot be read before git has run.
_GIT_SECONDS = 300


@dataclass(frozen=True)
class Target:
    """What is to be reviewed."""

    git: Git
    project: Path
    comparison: Comparison

    def is_empty(self) -> bool:
        if not self.comparison.working_tree:
            return not self.git.run(*self.comparison.command, *RAW, SKIP_SUBMODULES, "--")
        untracked = self.git.run("ls-files", "--others", "--exclude-standard")
        return not (untracked or changes_in(self.git, self.comparison))

    def from_root(self, path: str) -> str:
        """A path from the project's folder, as a path from the repository's root."""
        return os.path.relpath(self.project / path, self.git.root)


def find_target(revisions: str | None, staged: bool, project: Path | None) -> Target:
    """Raises `UsageError` where reviewing would mean guessing."""
    _check_arguments(revisions, staged)
    folder = find_project(project or Path.cwd())
    try:
        git = Git(folder, _GIT_SECONDS)
    except ToolError as error:
        raise UsageError(f"Cannot read a repository at {folder}. {_for_person(error)}") from None
    try:
        comparison = compare(git, revisions or "", staged)
    except ToolError as error:
        raise UsageError(f"{_for_person(error)}{_advice_on_history(git)}") from None
    if project is None:
        folder = _nearest_project(git, comparison, folder)
    else:
        _refuse_linked_project(git, project)
    _refuse_linked_state(git, folder)
    return Target(git, folder, comparison)


def _check_arguments(revisions: str | None, staged: bool) -> None:
    if revisions is not None and staged:
        raise UsageError("Give either a range or --staged, not both.")
    # A variable that is not set must not turn into an empty change, which passes.
    if revisions is not None and not all(re.split(r"\.{2,3}", revisions.strip())):
        raise UsageError(
            f"The range {revisions!r} lacks a revision. Name both ends, as in main..HEAD."
        )
    if staged and Path(os.environ.get("GIT_INDEX_FILE", "index")).name != "index":
        raise UsageError(
            "--staged cannot see the temporary index of `git commit -a` or `git commit PATH`. "
            "Run `git add` first, and then plain `git commit`."
        )


def _for_person(error: ToolError) -> str:
    """An error of the git tools, less the advice that only the model can take."""
    return re.sub(r" (git_log lists|Read the files|Review a piped).*", "", str(error))


def _advice_on_history(git: Git) -> str:
    if git.run("rev-parse", "--is-shallow-repository").strip() != "true":
        return ""
    return (
        "\nThis clone is shallow. Run `git fetch --unshallow`, or in a GitHub workflow give "
        "actions/checkout `fetch-depth: 0`."
    )


def _nearest_project(git: Git, comparison: Comparison, start: Path) -> Path:
    """The nearest folder with an agentkit.toml that the change did not bring, or else the root."""
    for folder in (start, *start.parents):
        if not folder.is_relative_to(git.root):
            break
        if Baseline(git, comparison, folder).has_config():
            return folder
    usual = find_project()
    if not usual.is_relative_to(git.root):
        raise UsageError(
            f"The project {usual} is above the repository, and its config would not apply. "
            f"To review without it, add --project {git.root}."
        )
    return git.root


def _refuse_linked_project(git: Git, project: Path) -> None:
    """A change could point the project's folder elsewhere, and leave itself outside."""
    named = project.absolute()
    for path in (named, *named.parents):
        if path.is_symlink() and path.parent.resolve().is_relative_to(git.root):
            raise UsageError(f"{path} is a link in the repository. Give --project the real folder.")


def _refuse_linked_state(git: Git, project: Path) -> None:
    """The host writes to `.agentkit/`, and would follow a link that was committed there."""
    folder = (project / ".agentkit").relative_to(git.root)
    staged = git.run("ls-files", "-z", "--stage", "--", f":(literal,icase){folder}")
    for entry in staged.split("\0"):
        if entry.startswith(LINK_MODE):
            path = entry.partition("\t")[2]
            raise UsageError(f"{path} is a committed link where runs are kept. Remove it.")
