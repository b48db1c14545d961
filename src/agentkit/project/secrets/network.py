"""The user's proxy and certificate settings, which a stdio MCP server needs as well."""

import re
from collections.abc import Mapping
from urllib.parse import unquote

from agentkit.project.secrets.vault import Vault
from agentkit.spec.settings import McpServer

# Programs read these in either letter case.
_PROXY_VARIABLES = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY")
_OTHER_VARIABLES = (
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO"),
    *("NODE_EXTRA_CA_CERTS", "NODE_USE_ENV_PROXY", "NODE_USE_SYSTEM_CA", "UV_NATIVE_TLS"),
)
# The scheme may be missing, and a password is not always escaped.
_LOGIN = re.compile(r"(?:\w+://)?(?P<login>[^:/]*:(?P<password>.+))@")


def with_network_settings(servers: Mapping[str, McpServer], vault: Vault) -> dict[str, McpServer]:
    """The servers, with those variables added to each stdio one that does not set its own."""
    completed = dict(servers)
    for name, server in servers.items():
        if server.command:
            env = {**_inherited(server, vault), **server.env}
            _note_proxy_passwords(env, vault)
            completed[name] = server.model_copy(update={"env": env})
    return completed


def _inherited(server: McpServer, vault: Vault) -> dict[str, str]:
    its_own = {name.upper() for name in server.env}
    inherited = {}
    for name, value in vault.workspace.env.items():
        is_wanted = name.upper() in _PROXY_VARIABLES or name in _OTHER_VARIABLES
        if is_wanted and name.upper() not in its_own:
            inherited[name] = value
    return inherited


def _note_proxy_passwords(env: Mapping[str, str], vault: Vault) -> None:
    """A password too short to scrub by itself is still scrubbed within its address."""
    for name, address in env.items():
        found = _LOGIN.match(address)
        if found and name.upper() in _PROXY_VARIABLES:
            for text in (found["password"], unquote(found["password"]), f"{found['login']}@"):
                vault.note_credential("proxy.password", text)
