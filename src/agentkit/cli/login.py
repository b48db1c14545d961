"""agentkit login, and agentkit logout"""

import asyncio
import sys
import webbrowser
from contextlib import redirect_stdout
from typing import Annotated

from typer import Argument, Option

from agentkit.cli.completion import agent_names
from agentkit.cli.options import Assignments, ProjectDir, SessionOptions
from agentkit.cli.untrusted import retry_once_trusted
from agentkit.errors import UsageError
from agentkit.project.config.layers import make_layer
from agentkit.project.files.workspace import Workspace
from agentkit.terminal.screen import Screen
from agentkit.threads import in_thread
from agentkit.toolbox.mcp.oauth.account import Account
from agentkit.toolbox.mcp.oauth.finding import find_account
from agentkit.toolbox.mcp.oauth.login import Login, log_out, try_client_credentials

_MAX_PASTED = 2**16
_WRONG_PASTE = (
    "That is not where this login ends. Open the address above and approve. Then paste the whole "
    "address from the browser's address bar: it is on 127.0.0.1 or localhost, and holds code= and "
    "state=. An empty line gives up."
)
_LOGOUTS = {
    "revoked": "Logged out of '{name}', and its tokens are revoked.",
    "deleted": (
        "Logged out of '{name}'. Its tokens are deleted here, but the service did not revoke "
        "them. To be sure, withdraw agentkit's access in your account there."
    ),
    "absent": "You were not logged in to '{name}'.",
}

_Server = Annotated[str, Argument(help="The MCP server's name.")]
_Agent = Annotated[
    str | None,
    Option(metavar="NAME", help="Whose server, if agents differ.", autocompletion=agent_names),
]


def login(
    server: _Server,
    no_browser: Annotated[
        bool, Option("--no-browser", help="Print an address, and read back where it leads.")
    ] = False,
    scope: Annotated[
        list[str] | None, Option(metavar="NAME", help="A further scope to ask for.")
    ] = None,
    agent: _Agent = None,
    project: ProjectDir = None,
    assignments: Assignments = None,
) -> None:
    """Log in to an MCP server that uses OAuth. Runs then use that login, and keep it fresh."""
    account = _find(server, agent, SessionOptions(project=project, assignments=assignments))
    screen = Screen(sys.stderr)
    attempt = Login(account, scope or ())
    if account.oauth.is_service:
        if scope:
            raise UsageError(
                f"A service has the scopes in mcp_servers.{server}.oauth. Add it there."
            )
        asyncio.run(try_client_credentials(account))
        screen.say(f"'{server}' needs no login, and its client credentials are accepted.")
        return

    issuer = asyncio.run(attempt.discover())
    screen.say(f"Logging in to '{server}' through {issuer}")
    if no_browser:
        _by_pasting(attempt, screen)
    else:
        _in_browser(attempt, screen)
    screen.say(f"Logged in to '{server}'.", "success")


def logout(
    server: _Server,
    agent: _Agent = None,
    project: ProjectDir = None,
    assignments: Assignments = None,
) -> None:
    """Delete the login to an MCP server, and have its tokens revoked."""
    account = _find(server, agent, SessionOptions(project=project, assignments=assignments))
    outcome = asyncio.run(log_out(account))
    Screen(sys.stderr).say(_LOGOUTS[outcome].format(name=server))


def _find(server: str, agent: str | None, options: SessionOptions) -> Account:
    workspace = Workspace.find(options.project)
    given = [make_layer("flags", "The command line", options.settings())]
    with redirect_stdout(sys.stderr):
        return retry_once_trusted(lambda: find_account(server, workspace, agent, given), options)


def _in_browser(attempt: Login, screen: Screen) -> None:
    async def open_url(url: str) -> None:
        screen.say(f"If no browser opens, go to {url}")
        screen.say("If your browser is on another machine, start again with --no-browser.", "muted")
        await in_thread(lambda: webbrowser.open(url))

    asyncio.run(attempt.in_browser(open_url))


def _by_pasting(attempt: Login, screen: Screen) -> None:
    url = asyncio.run(attempt.start())
    screen.say("Open this in a browser, on any machine:")
    Screen(sys.stdout).say(url)
    screen.say("It ends on a page that does not load. Paste that page's address here:")
    pasted = _read_paste()
    while not attempt.is_answer(pasted):
        screen.say(_WRONG_PASTE, "warning")
        pasted = _read_paste()
    asyncio.run(attempt.finish(pasted))


def _read_paste() -> str:
    pasted = b""
    if sys.stdin is not None:
        pasted = sys.stdin.buffer.readline(_MAX_PASTED)
    if not pasted.strip():
        raise UsageError("No address was pasted, so you are not logged in.")
    return pasted.decode(errors="replace")
