"""The `oauth` table of an MCP server."""

from agentkit.spec.tables import Names, SecretSource, Table


class OAuth(Table):
    """How to log in to an MCP server. docs/logins.md describes each key."""

    client_id: str | None = None
    client_secret: SecretSource | None = None
    scopes: Names = ()
    callback_port: int | None = None
