"""An agent's runs in one project, under the session ids that editors know them by.

A session's id is its run's, with one exception. A run in which nothing has happened is removed when
it is closed, as it must be to add an MCP server. The run that replaces it gets an alias.
"""

from contextlib import chdir
from pathlib import Path

from acp import RequestError, schema

from agentkit import UsageError
from agentkit.extending import find_project, read_json, state_folder, write_json
from agentkit.runs import Run, find_run, list_runs
from agentkit_acp.text import one_line

_FORMAT = 1
_PAGE_SIZE = 50
_RESOURCE_NOT_FOUND = -32002


def project_at(cwd: str) -> Path:
    """The project that a command would find from this folder, so that the same limits apply."""
    if not Path(cwd).is_absolute():
        raise UsageError(f"The working directory must be an absolute path, and {cwd!r} is not.")
    try:
        with chdir(cwd):
            return find_project()
    except (OSError, ValueError):
        raise UsageError(f"The working directory {cwd!r} is not a folder that opens.") from None


def record_alias(project: Path, run_id: str, session_id: str) -> None:
    folder = state_folder(project) / "acp"
    folder.mkdir(mode=0o700, exist_ok=True)
    write_json(folder / f"{run_id}.json", {"session": session_id}, _FORMAT)


class ProjectRuns:
    """Finds and lists the runs of one agent."""

    def __init__(self, project: Path, agent: str) -> None:
        self._project = project
        self._agent = agent
        self._session_ids: dict[str, str] = {}
        """By run, for those that have an alias. The oldest is first."""
        for path in sorted(project.glob(".agentkit/acp/*.json")):
            self._session_ids[path.stem] = str(read_json(path, _FORMAT).get("session"))

    def find(self, session_id: str) -> Run:
        run_id = session_id
        for aliased, alias in self._session_ids.items():
            if alias == session_id:
                run_id = aliased
        try:
            run = find_run(run_id, self._project)
        except (UsageError, OSError, ValueError) as error:
            raise RequestError(_RESOURCE_NOT_FOUND, str(error), {"sessionId": session_id}) from None
        if run.id != run_id:  # It was only a prefix, or `last`.
            raise RequestError.session_not_found(session_id)
        if run.agent != self._agent:
            raise UsageError(f"The run {run.id} is of the agent '{run.agent}', not this one.")
        return run

    def page(self, cwd: str, cursor: str | None) -> schema.ListSessionsResponse:
        """The newest runs that are older than the cursor, which is a run's id."""
        sessions: list[schema.SessionInfo] = []
        for run in list_runs(self._project):
            if run.agent != self._agent or not run.title or (cursor and run.id >= cursor):
                continue
            session = schema.SessionInfo(
                session_id=self._session_ids.get(run.id, run.id),
                cwd=cwd,
                title=one_line(run.title),
                updated_at=run.updated.isoformat(),
            )
            sessions.append(session)
            if len(sessions) == _PAGE_SIZE:
                return schema.ListSessionsResponse(sessions=sessions, next_cursor=run.id)
        return schema.ListSessionsResponse(sessions=sessions)
