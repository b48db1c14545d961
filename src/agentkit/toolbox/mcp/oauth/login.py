"""Logging in to a server, and out again. Only a person's command does either."""

import secrets
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Literal
from urllib.parse import parse_qs

from mcp.client.oauth import Challenge, OAuthError, UserAuth, authorize_in_browser

from agentkit.errors import UsageError
from agentkit.toolbox.mcp.oauth.account import Account
from agentkit.toolbox.mcp.oauth.faults import login_fault, request_fault

# A redirect address must have a port, even if nothing listens there.
_PORT_FOR_PASTING = 47615


class Login:
    """One attempt to log in: `discover`, and then `in_browser`, or `start` and `finish`.

    The `scopes` are asked for beside those of the login that this one replaces.
    """

    def __init__(self, account: Account, scopes: Sequence[str] = ()) -> None:
        if account.own_credentials:
            raise UsageError(
                f"A login would not be used, since mcp_servers.{account.name} sends "
                f"{account.own_credentials}. Remove that first."
            )
        self._account = account
        self._issuer = account.oauth.issuer
        self._session_id = secrets.token_hex(16)
        self._state: list[str] | None = None
        """What the address from `start` carries, and the browser must bring back."""
        self._challenge = None
        if scopes:
            wanted = {"error": "insufficient_scope", "scope": " ".join(scopes)}
            self._challenge = Challenge(server_url=account.url, params=wanted)

    async def discover(self) -> str:
        """Find the authorization server, and return its address."""
        with self._reworded():
            discovery = await self._auth().discover()
        self._issuer = discovery.authorization_server.issuer
        return self._issuer

    async def in_browser(self, open_url: Callable[[str], Awaitable[object]]) -> None:
        """Have a browser on this machine opened, and wait up to five minutes for it to return."""
        with self._reworded():
            await authorize_in_browser(self._auth(), self._challenge, open_url=open_url)

    async def start(self) -> str:
        """The address for the person to open, on any machine."""
        with self._reworded():
            auth = self._auth(_PORT_FOR_PASTING)
            request = await auth.start_authorization(self._challenge, session_id=self._session_id)
        self._state = _query_of(request.url).get("state")
        return request.url

    def is_answer(self, pasted: str) -> bool:
        """Whether an address is the one that this attempt ends on, with a yes or a no."""
        query = _query_of(_as_address(pasted))
        return query.get("state") == self._state and ("code" in query or "error" in query)

    async def finish(self, pasted: str) -> None:
        """Complete the login from the address that the person's browser was sent to."""
        with self._reworded():
            auth = self._auth(_PORT_FOR_PASTING)
            await auth.finish_authorization(_as_address(pasted), session_id=self._session_id)

    def _auth(self, port: int = 0) -> UserAuth:
        return self._account.auth_with(self._account.client(self._issuer), port)

    @contextmanager
    def _reworded(self) -> Iterator[None]:
        try:
            yield
        except OAuthError as error:
            raise login_fault(error, self._account, "log in to") from None


def _as_address(pasted: str) -> str:
    address = pasted.strip("\ufeff \t\r\n'\"<>")
    if not address.startswith("http"):  # Some browsers leave it out.
        return f"http://{address}"
    return address


def _query_of(address: str) -> dict[str, list[str]]:
    return parse_qs(address.partition("#")[0].partition("?")[2])


async def try_client_credentials(account: Account) -> None:
    """Fetch a token as a run would, to see that a service's credentials are accepted."""
    try:
        await account.auth().get_access_token()
    except OAuthError as error:
        raise request_fault(error, account) from None


async def log_out(account: Account) -> Literal["revoked", "deleted", "absent"]:
    """Delete the tokens, and have the authorization server revoke them if it can."""
    if account.oauth.is_service:
        return "absent"
    client = None
    with suppress(UsageError):  # Without the client's secret, the tokens are still deleted.
        client = account.client(account.oauth.issuer)
    try:
        auth = account.auth_with(client)
        status = await auth.status()
        is_revoked = await auth.delete_tokens()
    except OAuthError as error:
        raise login_fault(error, account, "log out of") from None
    if is_revoked:
        return "revoked"
    if status.state == "not_authorized" and status.failure is None:
        return "absent"
    return "deleted"
