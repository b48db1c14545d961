"""Finding the server that a person names, among those that the project's agents would use."""

from collections.abc import Sequence

from agentkit.errors import AgentkitError, UntrustedError, UsageError, nearest
from agentkit.project.config.layers import Layer
from agentkit.project.files.workspace import Workspace
from agentkit.project.project import Project
from agentkit.project.setup import Setup, set_up
from agentkit.runs.folder import no_run
from agentkit.toolbox.mcp.oauth.account import Account


def find_account(
    name: str, workspace: Workspace, agent: str | None, given: Sequence[Layer]
) -> Account:
    """The account with the server of that name, as a run of `agent`, or of any agent, has it."""
    project = Project.load(workspace, given)
    failures: dict[str, AgentkitError] = {}
    if agent:
        setups = [set_up(project, agent, no_run(workspace), given)]
    else:
        setups = _set_up_each(project, given, failures)

    accounts = {}
    for setup in setups:
        if name in setup.servers:
            accounts[setup.agent.name] = Account(name, setup.servers[name], setup.vault)
    if not accounts:
        raise _not_found(name, setups, failures)

    first, *others = accounts.values()
    if any((other.url, other.oauth) != (first.url, first.oauth) for other in others):
        raise UsageError(
            f"The agents differ on what the MCP server '{name}' is. "
            f"Choose one with --agent: {', '.join(accounts)}."
        )
    if first.server.url is None:
        raise UsageError(
            f"The MCP server '{name}' is a command, and only one with an address has a login. "
            "Give it what it needs in its `env`."
        )
    return first


def _set_up_each(
    project: Project, given: Sequence[Layer], failures: dict[str, AgentkitError]
) -> list[Setup]:
    """Every agent that can be set up. The others go in `failures`."""
    setups = []
    for agent in project.catalog.names:
        try:
            setups.append(set_up(project, agent, no_run(project.workspace), given))
        except AgentkitError as error:
            failures[agent] = error
    return setups


def _not_found(name: str, setups: list[Setup], failures: dict[str, AgentkitError]) -> AgentkitError:
    """Why no agent has the server. A fault that stops them all is the likely cause."""
    for error in failures.values():
        if isinstance(error, UntrustedError) or not setups:
            return error
    known: set[str] = set()
    for setup in setups:
        known.update(setup.servers)
    lines = [
        f"No agent has an MCP server named '{name}'. {nearest(name, known)}",
        "One in .mcp.json counts once it is trusted. `agentkit check` says what is left out.",
    ]
    if failures:
        lines.append(f"These agents could not be set up: {', '.join(failures)}. --agent says why.")
    return UsageError("\n".join(lines))
