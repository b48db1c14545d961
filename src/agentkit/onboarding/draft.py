"""What the wizard has been told, before any of it is saved."""

import hashlib
import re
from dataclasses import dataclass, field
from typing import Any

from agentkit.errors import UsageError
from agentkit.i18n import _
from agentkit.onboarding.document import ConfigFile, Key
from agentkit.project.secrets import keychain
from agentkit.project.secrets.vault import check_length
from agentkit.terminal.prompts import Prompts


@dataclass
class Draft:
    file: ConfigFile
    agent: str
    changes: dict[Key, Any] = field(default_factory=dict)
    secrets: dict[str, str] = field(default_factory=dict, repr=False)
    """For the keychain, by name."""

    def host_key(self, *key: str) -> Key:
        """Where a setting goes: the top level, unless this agent already has its own."""
        own = ("agents", self.agent, *key)
        return own if self.file.get(own) is not None else key

    def config_key(self, name: str) -> Key:
        return "agents", self.agent, "config", name

    def keep_secret(self, key: Key, value: str) -> None:
        """Put a secret in the keychain, and only its name in the file."""
        name = "-".join(
            [self.file.path.parent.name, *(k for k in key if k not in ("agents", "config"))]
        )
        place = hashlib.sha256(bytes(self.file.path)).hexdigest()[
            :6
        ]  # Two folders can share a name.
        name = re.sub(r"[^\w.-]+", "-", f"{name}-{place}").lstrip("._-")
        check_length(key[-1], value)
        self.secrets[name] = value
        self.changes[key] = {"keyring": name}

    def ask_secret(
        self, key: Key, question: str, variable: str, prompts: Prompts, *, is_optional: bool = False
    ) -> None:
        current = self.file.get(key)
        ways: dict[str, str] = {"keep": _("Keep what is set")} if current is not None else {}
        if keychain.is_available():
            ways["keychain"] = _("Type it now, and keep it in the system's keychain")
        ways["variable"] = _("Read it from an environment variable")
        if is_optional and current is None:
            ways["keep"] = _("Leave it unset")
        match prompts.select(question, ways):
            case "keychain":
                self.keep_secret(key, prompts.password(_("The value:"), _too_short))
            case "variable":
                known = current.get("env") if isinstance(current, dict) else None
                self.changes[key] = {
                    "env": prompts.text(_("The variable's name:"), known or variable, _not_a_name)
                }


def _too_short(value: str) -> str | None:
    try:
        check_length("", value)
    except UsageError:
        return _("That is too short for a secret.")
    return None


def _not_a_name(name: str) -> str | None:
    # A key pasted here by mistake must not end up in the file.
    return None if re.fullmatch(r"[A-Z_][A-Z0-9_]*", name) else _("Use capitals, digits and _.")
