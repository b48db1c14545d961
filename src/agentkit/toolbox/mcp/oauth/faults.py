"""The library's OAuth errors, reworded to say what to do."""

import shlex

from mcp.client.oauth import (
    AuthorizationRequiredError,
    OAuthError,
    OAuthUnavailableError,
    PreRegistrationRequiredError,
)

from agentkit.errors import EngineError, LoginNeededError
from agentkit.inert import inert
from agentkit.project.secrets.vault import SENSITIVE_NAME
from agentkit.toolbox.mcp.oauth.account import Account

_MAX_QUOTE = 300
_TOKEN_REFUSED = ("new_token_rejected", "scope_not_granted", "too_many_authorizations")
_CLIENT_REFUSED = ("client_rejected", "token_request_refused")
_ADVICE = {
    "insecure_server_url": "Give an https address.",
    "issuer_not_listed": "Set {table}.issuer.",
    "port_unavailable": "Free that port, or use --no-browser.",
    "resource_mismatch": "Check the address, or set {table}.resource.",
    "store_failed": "If {folder} is damaged, remove it and log in again.",
    "unknown_state": "Log in again, and paste the whole address that the browser ends on.",
    "unsupported_version": "See docs/install.md to upgrade.",
}


def request_fault(error: OAuthError, account: Account) -> EngineError:
    """Why a request to the server could not be authorized."""
    server = f"The MCP server '{account.name}'"
    is_refusal = isinstance(error, AuthorizationRequiredError) or error.reason in _TOKEN_REFUSED
    if is_refusal and account.own_credentials:
        return LoginNeededError(
            f"{server} rejected {account.own_credentials} of mcp_servers.{account.name}. "
            f"Correct that, or remove it and run `{_login_command(error, account)}`."
        )
    if is_refusal and not account.oauth.is_service:
        return LoginNeededError(_ask_for_login(error, account))
    if error.error_code == "insufficient_scope":
        return LoginNeededError(
            f"{server} wants a scope that its client credentials lack. Add it to "
            f"mcp_servers.{account.name}.oauth.scopes, and to the client's registration."
        )
    if is_refusal or error.reason in _CLIENT_REFUSED:
        return LoginNeededError(
            f"The client credentials for the MCP server '{account.name}' were rejected. "
            f"{_cause(error, account)} Correct mcp_servers.{account.name}.oauth."
        )
    if isinstance(error, OAuthUnavailableError) and error.reason != "store_failed":
        return EngineError(
            f"{server} needs a new token, and cannot get one just now. "
            f"{_cause(error, account)} Nothing is lost: try again later."
        )
    return EngineError(f"{server} could not be given a token. {_cause(error, account)}")


def login_fault(error: OAuthError, account: Account, action: str) -> EngineError:
    """Why the `action`, to log in or out, failed."""
    failed = f"Could not {action} '{account.name}'."
    if isinstance(error, PreRegistrationRequiredError):
        return EngineError(
            f"{failed} {_quoted(error.issuer, account)} does not let clients register themselves. "
            "Register one there with the redirect address http://localhost:PORT/callback, and set "
            f"client_id and callback_port in mcp_servers.{account.name}.oauth."
        )
    return EngineError(f"{failed} {_cause(error, account)}")


def _ask_for_login(error: OAuthError, account: Account) -> str:
    need = "a login"
    if error.reason == "insufficient_scope":
        need = "a login that allows more"
    elif error.reason != "no_tokens":
        need = "a new login"
    command = _login_command(error, account)
    message = f"The MCP server '{account.name}' needs {need}. Run `{command}`."
    if any(map(SENSITIVE_NAME.search, account.server.headers)):
        message += " If it takes a key instead, it rejected the one in its headers."
    return message


def _login_command(error: OAuthError, account: Account) -> str:
    """The command to run, with any further scopes that the server asks for."""
    words = ["agentkit", "login", account.name]
    challenge = error.challenge if isinstance(error, AuthorizationRequiredError) else None
    if challenge and challenge.insufficient_scope and challenge.scopes:
        words += ["--scope", _quoted(" ".join(challenge.scopes), account)]
    return shlex.join(words)


def _cause(error: OAuthError, account: Account) -> str:
    """What the library and the authorization server said, and then our advice."""
    sentences = []
    for sentence in str(error).split(". "):
        if "ServerSettings" not in sentence:  # That is advice for the library's programmer.
            sentences.append(f"{_quoted(sentence, account)}.")
    if error.description:
        sentences.append(f'The authorization server says: "{_quoted(error.description, account)}".')
    if advice := _ADVICE.get(error.reason):
        table = f"mcp_servers.{account.name}.oauth"
        sentences.append(advice.format(table=table, folder=account.folder))
    return " ".join(sentences)


def _quoted(text: str, account: Account) -> str:
    """A server's text as one short, inert line. It is scrubbed first: a cut could halve a token."""
    line = " ".join(inert(account.vault.scrub(text)).split())
    if len(line) > _MAX_QUOTE:
        return f"{line[:_MAX_QUOTE]}…"
    return line
