"""Who is calling: the tokens that the server knows, and what each of them allows."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import get_args

from starlette.requests import HTTPConnection

from agentkit.errors import UsageError, nearest
from agentkit.project.config import trust
from agentkit.project.config.layers import variable_layer
from agentkit.project.config.merge import merge
from agentkit.project.files.workspace import Workspace
from agentkit.project.project import Project
from agentkit.project.secrets.vault import MIN_CREDENTIAL_LENGTH, Vault
from agentkit.serve.bodies import RefusalError
from agentkit.spec.settings import Ability

SCOPE_KEY = "agentkit.caller"


@dataclass(frozen=True)
class Caller:
    """The holder of a token. With no `name` it is the server's owner, who may do anything."""

    name: str | None = None
    can: frozenset[Ability] = frozenset(get_args(Ability))
    agents: frozenset[str] | None = None

    def require(self, ability: Ability) -> None:
        if ability not in self.can:
            raise RefusalError(403, f"The token '{self.name}' lacks \"{ability}\" in its `can`.")

    def may_use(self, agent: str) -> bool:
        return self.agents is None or agent in self.agents

    def require_agent(self, agent: str) -> None:
        if not self.may_use(agent):
            raise RefusalError(403, f"The token '{self.name}' is not for that agent.")


def caller_of(request: HTTPConnection) -> Caller:
    """Whom the guard admitted."""
    caller: Caller = request.scope[SCOPE_KEY]
    return caller


def with_owners_token(workspace: Workspace, token: str) -> Workspace:
    """The workspace with that token as its AGENTKIT_TOKEN, which every run scrubs."""
    return replace(workspace, env={**workspace.env, "AGENTKIT_TOKEN": token})


def callers_by_token(workspace: Workspace) -> dict[str, Caller]:
    """The owner, and each of `[tokens]`. Raises `UsageError` if any is unusable or not trusted."""
    project = Project.load(workspace)
    layers = [layer for layer in project.layers if layer.agent is None]
    layers.append(variable_layer(workspace.env))
    trust.require_trust([], workspace, trust.token_settings(layers))
    callers = {}
    if owners_token := workspace.env.get("AGENTKIT_TOKEN"):
        callers[_checked(owners_token, "AGENTKIT_TOKEN")] = Caller()
    for name, token in merge(layers, workspace.root).tokens.items():
        key = f"tokens.{name}"
        secret = _checked(Vault(workspace).read(key, token.secret), key)
        if secret in callers:
            other = callers[secret].name or "AGENTKIT_TOKEN"
            raise UsageError(f"{key} has the same secret as {other}. Give each its own.")
        _check_agents(token.agents or (), project.catalog.names, key)
        agents = None if token.agents is None else frozenset(token.agents)
        callers[secret] = Caller(name, frozenset(token.can), agents)
    if any(caller.name for caller in callers.values()):
        _check_lengths(callers)
    return callers


def _checked(token: str, name: str) -> str:
    if not token.strip():
        raise UsageError(f"{name} is empty. Give it a long random secret.")
    if not re.fullmatch(r"[\w.~+/=-]+", token.strip(), re.ASCII):
        raise UsageError(f"{name} may hold only letters, digits and . ~ + / = - _")
    return token.strip()


def _check_lengths(callers: Mapping[str, Caller]) -> None:
    """A token too short to be scrubbed could be fetched by a run, for whoever holds another."""
    for secret, caller in callers.items():
        if len(secret) < MIN_CREDENTIAL_LENGTH:
            name = f"tokens.{caller.name}" if caller.name else "AGENTKIT_TOKEN"
            raise UsageError(
                f"{name} is too short to be kept from the model. "
                f"Give it at least {MIN_CREDENTIAL_LENGTH} characters."
            )


def _check_agents(wanted: Collection[str], known: Collection[str], key: str) -> None:
    for agent in wanted:
        if agent not in known:
            raise UsageError(f"{key}.agents: no agent is named '{agent}'. {nearest(agent, known)}")
