"""What the wizard has been told, before any of it is saved."""

import hashlib
import re
from dataclasses import dataclass, field
from typing import Any

from agentkit.i18n import _
from agentkit.onboarding.answers import check_secret, check_variable_name
from agentkit.onboarding.document import ConfigFile, Key
from agentkit.project.secrets import keychain
from agentkit.project.secrets.vault import check_length
from agentkit.terminal.prompts import Prompts


@dataclass
class Draft:
    """The changes to a config file, and the secrets to store with them."""

    file: ConfigFile
    agent: str
    changes: dict[Key, Any] = field(default_factory=dict)
    secrets: dict[str, str] = field(default_factory=dict, repr=False)
    """The values to put in the keychain, by name."""

    def host_key(self, *key: str) -> Key:
        """Where a setting goes: the top level, unless this agent already has its own."""
        agent_key = ("agents", self.agent, *key)
        if self.file.get(agent_key) is not None:
            return agent_key
        return key

    def config_key(self, name: str) -> Key:
        """Where a field of the agent's config model goes."""
        return "agents", self.agent, "config", name

    def keep_secret(self, key: Key, value: str, server: str = "") -> None:
        """Put a secret in the keychain, and only its name in the file.

        Each `server` has an entry of its own, so that an older file never gets another's key.
        """
        name = self._keychain_name(key, server)
        check_length(key[-1], value)
        self.secrets[name] = value
        self.changes[key] = {"keyring": name}

    def ask_secret(
        self, key: Key, question: str, variable: str, prompts: Prompts, *, is_optional: bool = False
    ) -> None:
        """Ask where a secret comes from: the keychain, or a variable, by default `variable`."""
        current = self.file.get(key)
        ways: dict[str, str] = {}
        if current is not None:
            ways["keep"] = _("Keep what is set")
        if keychain.is_available():
            ways["keychain"] = _("Type it now, and keep it in the system's keychain")
        ways["variable"] = _("Read it from an environment variable")
        if is_optional and current is None:
            ways["keep"] = _("Leave it unset")
        match prompts.select(question, ways):
            case "keychain":
                value = prompts.password(_("The value:"), check_secret)
                self.keep_secret(key, value)
            case "variable":
                if isinstance(current, dict) and current.get("env"):
                    variable = current["env"]
                name = prompts.text(_("The variable's name:"), variable, check_variable_name)
                self.changes[key] = {"env": name}

    def _keychain_name(self, key: Key, server: str) -> str:
        """A name for a secret, such as `shop-provider-api_key-3fa9c1`."""
        folder = self.file.path.parent.name
        key_parts = [part for part in key if part not in ("agents", "config")]
        # Two folders can share a name.
        path_hash = hashlib.sha256(bytes(self.file.path) + server.encode()).hexdigest()[:6]
        name = "-".join([folder, *key_parts, path_hash])
        return re.sub(r"[^\w.-]+", "-", name).lstrip("._-")
