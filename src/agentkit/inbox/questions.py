"""Finding open questions in every run source, and delivering an answer to the right one."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import datetime

from agentkit.asking import Answer, Question
from agentkit.errors import AgentkitError, blaming
from agentkit.project.files.workspace import Workspace
from agentkit.runs import answers
from agentkit.runs import folder as folders
from agentkit.runs.agent_view import AgentView
from agentkit.runs.answer_file import AnswerFile
from agentkit.runs.locks import is_held
from agentkit.runs.mailbox import Mailbox
from agentkit.runs.reading import Run, agent_of, open_question, read_run, read_runs, with_expiry
from agentkit.runs.sources import RunSource, find_in, plugin_sources


class Inbox:
    """One project's questions: those in its run folders, and those that plugins keep.

    Looking at a run can write: an answer.txt that is found to have come first is recorded.
    """

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._sources = {source.name: source for source in plugin_sources(workspace)}

    def waiting(self, on_error: Callable[[AgentkitError], None] | None = None) -> list[Run]:
        """The runs that have an open question, oldest question first."""
        runs = []
        in_folders = list(self._in_folders())
        for source in self._sources.values():
            try:
                runs += self._waiting_in(source)
                # While its owner has a run at work here, its folder may hold the question too.
                in_folders = [run for run in in_folders if not find_in(source, run.id)]
            except AgentkitError as error:
                if on_error is None:
                    raise
                on_error(error)
        runs += in_folders
        return sorted(filter(_has_open_question, runs), key=_when_asked)

    def answered_but_stopped(self) -> list[Run]:
        """The runs that have their answer, and that no process is carrying on."""
        return [run for run in self._in_folders() if run.answer and not is_held(run.folder)]

    def find(self, ref: str) -> Run:
        """The run that an id, a unique prefix or `last` names."""
        return self._record_answer_txt(self._look_up(ref))

    def answer(self, ref: str, answer: Answer, to: str | None) -> Run:
        """Record an answer, unless another came first. See `agentkit.inbox.answer`."""
        run = self.find(ref)
        agent = agent_of(run, self._workspace.env)
        question = open_question(run, to)
        answer = answers.accepted(question, replace(answer, answered=None), agent.scrub)
        if answer.arguments:
            _validate_with_tool(question, answer, agent)
        if run.owner is None:
            Mailbox(run.folder, agent.scrub).answer(answer, question.id)
        elif not _record_in(self._sources[run.owner], run, answer):
            open_question(self.find(run.id), question.id)  # Raises, with the answer that won.
            raise answers.not_open(run.id, question.id, run.transcript())
        return replace(run, answer=answer)

    def _in_folders(self) -> Iterator[Run]:
        """The runs whose folders hold a question, whether it is open or answered."""
        return read_runs(self._workspace, folders.ids_having("question.json", self._workspace))

    def _look_up(self, ref: str) -> Run:
        """If a source owns the run, what that says of it counts, and not its folder."""
        owned: dict[str, Run] = {}
        for source in self._sources.values():
            try:
                owned |= {run.id: run for run in find_in(source, ref)}
            except AgentkitError as error:
                hint = f"A run that does not belong to {source.name} can be named by its full id."
                raise AgentkitError(f"{error}\n{hint}") from error
        ids = sorted({*owned, *folders.matching_ids(self._workspace, ref)}, reverse=True)
        if ref == "last":
            ids = ids[:1]
        id = folders.only_match(self._workspace, ref, ids)
        if id in owned:
            return with_expiry(owned[id])
        if ref == "last":  # The newest folder may be a source's, though not that source's newest.
            return self._look_up(id)
        return read_run(folders.runs_dir(self._workspace) / id)

    def _waiting_in(self, source: RunSource) -> list[Run]:
        with blaming(f"The run source '{source.name}'"):
            runs = list(source.waiting())
        return [self._record_answer_txt(with_expiry(run)) for run in runs]

    def _record_answer_txt(self, run: Run) -> Run:
        """Record an answer.txt that came first. Until then, its writer could still replace it."""
        file = AnswerFile(run.folder)
        if run.question is None or not file.exists():
            return run
        scrub = agent_of(run, self._workspace.env).scrub
        if run.owner is None:
            Mailbox(run.folder, scrub).record_text_answer()
            return read_run(run.folder)
        # A source's folder outlasts each question, so only an answer that names this one counts.
        answer = file.answer_to(run.question, needs_id=True)
        if answer and not run.answer:
            answer = answers.scrubbed(run.question, answer, scrub)
            _record_in(self._sources[run.owner], run, answer)
            file.remove()
        return self._look_up(run.id)


def _has_open_question(run: Run) -> bool:
    return run.question is not None and run.answer is None


def _when_asked(run: Run) -> datetime:
    assert run.question
    return run.question.asked or run.updated


def _record_in(source: RunSource, run: Run, answer: Answer) -> bool:
    with blaming(f"The run source '{source.name}'"):
        return source.answer(run, answer)


def _validate_with_tool(question: Question, answer: Answer, agent: AgentView) -> None:
    """A tool's own validators can refuse what its schema allows. The gate asks them again."""
    from agentkit.toolbox.assembly import assemble  # Few answers change any arguments.
    from agentkit.toolbox.changes import validate_changes

    if agent.setup:
        validate_changes(assemble(agent.setup), question, answer)
