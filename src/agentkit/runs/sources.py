"""Run sources: the places where runs and their questions are kept."""

from collections.abc import Iterable
from typing import Protocol

from agentkit.asking import Answer
from agentkit.errors import RunBusyError, blaming
from agentkit.project.files.workspace import Workspace
from agentkit.project.plugins.installed import Plugins
from agentkit.runs.reading import Run


class RunSource(Protocol):
    """Runs that a plugin owns, such as jobs. The hook `agentkit_run_sources` returns these.

    Each `Run` that it gives has `owner` set to its name. Only `Session.resume(run, owner=name)`
    resumes one. The host checks answers, scrubs them and applies expiry.
    """

    name: str

    def waiting(self) -> Iterable[Run]:
        """Its runs that have an open question."""

    def find(self, ref: str) -> Iterable[Run]:
        """Its runs whose ids start with `ref`, or for `last` its newest.

        It is asked about every run that is resumed, so it should be quick to say "none".
        """

    def answer(self, run: Run, answer: Answer) -> bool:
        """Record the answer to `run.question`, and see to it that the run carries on.

        Return False if that question is no longer open. The check and the record must be one
        atomic step, so that the first answer wins.
        """


def plugin_sources(workspace: Workspace) -> list[RunSource]:
    sources: list[RunSource] = []
    for implementation in Plugins().implementations("agentkit_run_sources"):
        with blaming(f"The run sources of {implementation.package}"):
            sources += implementation(project=workspace.root) or ()
    return sources


def find_in(source: RunSource, ref: str) -> list[Run]:
    with blaming(f"The run source '{source.name}'"):
        return list(source.find(ref))


def require_owner(workspace: Workspace, run: str, owner: str | None) -> None:
    """Refuse to resume a plugin's run for anyone else: two copies could each run its call."""
    for source in plugin_sources(workspace):
        if source.name != owner and find_in(source, run):
            raise owned_elsewhere(run, source.name)


def owned_elsewhere(run: str, owner: str) -> RunBusyError:
    return RunBusyError(
        f"The run {run} belongs to {owner}, which alone resumes it until it lets go. Answer any "
        "question with `agentkit answer`, or work on a copy with `agentkit resume --fork`."
    )
