"""One server's entry in the config, as the library's OAuth client."""

import secrets
import time
from dataclasses import dataclass
from pathlib import Path

import httpx2
from mcp.client.oauth import (
    AssertionProvider,
    InMemoryOAuthStore,
    OAuthApp,
    OAuthStore,
    RegisteredClient,
    ServerSettings,
    UserAuth,
    client_credentials,
)

from agentkit.errors import UsageError
from agentkit.project.secrets.vault import Vault
from agentkit.spec.oauth import OAuth
from agentkit.spec.settings import McpServer
from agentkit.spec.tables import SecretSource
from agentkit.toolbox.mcp.oauth.store import SavedLogins, ScrubbedStore, login_folder

_ASSERTION_SECONDS = 300


@dataclass(frozen=True)
class Account:
    """The user's standing with one server. Its tokens belong to both its name and its address."""

    name: str
    server: McpServer
    vault: Vault

    @property
    def url(self) -> str:
        return str(self.server.url)

    @property
    def oauth(self) -> OAuth:
        return self.server.oauth or OAuth()

    @property
    def folder(self) -> Path:
        return login_folder(self.vault.workspace, self.url)

    @property
    def own_credentials(self) -> str | None:
        """What the config itself sends to say who calls, if anything. No login replaces that."""
        if "authorization" in map(str.lower, self.server.headers):
            return "the Authorization header"
        if httpx2.URL(self.url).userinfo:
            return "the user and password in the address"
        return None

    def auth(self) -> UserAuth:
        """What adds the token to each request, and renews it. It never asks a person."""
        return self.auth_with(self.client(self.oauth.issuer))

    def auth_with(self, client: RegisteredClient | None, port: int = 0) -> UserAuth:
        """The same, as that client. A login comes back to `port` unless the config names one."""
        oauth = self.oauth
        store: OAuthStore = SavedLogins(self.folder)
        grant = None
        scopes = oauth.scopes
        if oauth.is_service:
            store = InMemoryOAuthStore()  # It can always get another token.
            grant = client_credentials
            scopes = scopes or ()
        try:
            settings = ServerSettings(
                client=client,
                issuer=oauth.issuer,
                resource=oauth.resource,
                grant=grant,
                scopes=scopes,
                redirect_uri=self._redirect_uri(oauth.callback_port or port),
                allow_fixed_redirect_uri=oauth.client_id is not None,
            )
        except ValueError as error:
            raise UsageError(f"mcp_servers.{self.name}.oauth: {error}.") from None
        app = OAuthApp(
            "agentkit",
            store=ScrubbedStore(store, self.name, self.vault),
            server_settings={self.url: settings},
        )
        return app.auth(self.url, user_id="local", account=self.name)

    def client(self, issuer: str | None) -> RegisteredClient | None:
        """The client that the user registered with that issuer, if the config names one.

        One with no secret needs its issuer only to log in, since its tokens remember it.
        """
        oauth = self.oauth
        if oauth.client_id is None or issuer is None:
            return None
        return RegisteredClient(
            issuer=issuer,
            client_id=oauth.client_id,
            client_secret=self._credential("client_secret", oauth.client_secret),
            assertion_provider=self._signer(),
        )

    def _redirect_uri(self, port: int) -> str:
        if self.oauth.client_id:  # As the clients in people's `.mcp.json` files were registered.
            return f"http://localhost:{port}/callback"
        return f"http://127.0.0.1:{port}/{{issuer_hash}}/callback"

    def _credential(self, key: str, given: str | SecretSource | None) -> str | None:
        """Fetch the client's secret or key, and have it scrubbed."""
        if given is None:
            return None
        name = f"{self.name}.{key}"
        value = given if isinstance(given, str) else self.vault.read(name, given)
        self.vault.note_secret(name, value)
        return value

    def _signer(self) -> AssertionProvider | None:
        """What proves that the client holds its private key (RFC 7523), if it has one."""
        oauth = self.oauth
        pem = self._credential("private_key", oauth.private_key)
        if pem is None:
            return None
        import jwt

        try:
            jwt.encode({}, pem, oauth.algorithm)
        except (jwt.PyJWTError, ValueError, TypeError, AttributeError):
            raise UsageError(
                f"mcp_servers.{self.name}.oauth.private_key cannot sign with {oauth.algorithm}. "
                "Give a private key in PEM form with no passphrase, and its `algorithm`."
            ) from None

        async def sign(audience: str) -> str:
            now = int(time.time())
            claims = {
                "iss": oauth.client_id,
                "sub": oauth.client_id,
                "aud": audience,
                "iat": now,
                "exp": now + _ASSERTION_SECONDS,
                "jti": secrets.token_hex(16),
            }
            return jwt.encode(claims, pem, oauth.algorithm)

        return sign
