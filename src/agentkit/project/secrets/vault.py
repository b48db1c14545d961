"""Fetching a session's secrets, and keeping track of every one."""

import hashlib
import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path

from agentkit.errors import NotConfiguredError, UsageError, nearest
from agentkit.i18n import _
from agentkit.project.files.workspace import Workspace
from agentkit.project.secrets.scrub import Scrubber
from agentkit.spec.tables import SecretSource

PLACEHOLDER = re.compile(r"\{\{\s*secret:\s*([^\s{}]+)\s*\}\}")

MIN_LENGTH = 4
MAX_LENGTH = 2**16
# A provider's key that is shorter than this is a stand-in, such as "ollama", and a common word.
MIN_CREDENTIAL_LENGTH = 8
_TOKEN_IN_URL = re.compile(r"(?<![\w-])(?=[\w-]*\d)[\w-]{16,}")
SENSITIVE_NAME = re.compile(
    r"key|token|secret|passw|passphrase|authorization|cookie", re.IGNORECASE
)

_MAKES_UP_SECRETS: ContextVar[bool] = ContextVar("makes_up_secrets", default=False)


@contextmanager
def making_up_secrets() -> Iterator[None]:
    """Give a made-up value to each secret that has none. For use where no tool really runs."""
    token = _MAKES_UP_SECRETS.set(True)
    try:
        yield
    finally:
        _MAKES_UP_SECRETS.reset(token)


@dataclass
class Vault:
    """Every secret and credential that a session knows of, so that each can be scrubbed."""

    workspace: Workspace
    values: dict[str, str] = field(default_factory=dict, repr=False)
    """Everything to scrub, by the name that its mask shows."""
    bindings: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """The secrets that a placeholder can name, each with the tools that may be handed it."""
    files: list[Path] = field(default_factory=list)
    """The files that secrets were read from."""

    def fetch(self, name: str, source: SecretSource) -> str:
        """Read a secret, and record it for scrubbing and for the tools that it is bound to."""
        value = self.read(name, source)
        check_length(name, value)
        recorded = self.values.setdefault(name, value)
        if recorded != value:
            raise UsageError(f"Two different secrets are named '{name}'. Rename one.")
        self.bindings[name] = self.bindings.get(name, ()) + source.tools
        return value

    def note_credential(self, name: str, value: str) -> None:
        """Scrub a variable's or a header's value, if its name says that it is a credential."""
        value = re.sub(r"^(Bearer|Basic) ", "", value.strip())
        if SENSITIVE_NAME.search(name) and len(value) >= MIN_CREDENTIAL_LENGTH:
            self._add(name, value)

    def note_secret(self, name: str, value: str) -> None:
        """Scrub a secret that no placeholder can name."""
        check_length(name, value)
        self._add(name, value)

    def note_address(self, name: str, url: str) -> None:
        """Scrub an address that is itself the key to a service, and any long token within it."""
        self.values[name] = url
        for number, token in enumerate(_TOKEN_IN_URL.findall(url), 1):
            self.values[f"{name}.{number}"] = token

    def scrub(self, text: str) -> str:
        """Scrub the secrets known so far, for a message made while others are being fetched."""
        return Scrubber(self.values)(text)

    def fill(self, template: str, where: str) -> str:
        """Replace each `{{secret:NAME}}` with its value."""

        def value_of(match: re.Match[str]) -> str:
            name = match[1]
            if name not in self.bindings:
                hint = nearest(name, self.bindings)
                raise UsageError(f"{where} uses {match[0]}, which is not in [secrets]. {hint}")
            return self.values[name]

        return PLACEHOLDER.sub(value_of, template)

    def read(self, name: str, source: SecretSource) -> str:
        """A secret's value, from wherever it is kept. Unlike `fetch`, this does not record it."""
        try:
            return self._read(name, source)
        except NotConfiguredError:
            if not _MAKES_UP_SECRETS.get():
                raise
        return f"made-up-{hashlib.sha256(name.encode()).hexdigest()[:16]}"

    def _read(self, name: str, source: SecretSource) -> str:
        if source.value is not None:
            return source.value.get_secret_value()
        if source.file is not None:
            return self._read_file(name, self.workspace.named(source.file))
        if source.env is not None:
            value = self.workspace.env.get(source.env)
            remedy = _("Set the variable {name}.", name=source.env)
        else:
            from agentkit.project.secrets import keychain  # Importing keyring is slow.

            value = keychain.get(str(source.keyring))
            remedy = _("Run `agentkit secrets set {name}`.", name=source.keyring)
        if not value or not value.strip():
            raise NotConfiguredError(
                _("The secret '{name}' has no value. {remedy}", name=name, remedy=remedy)
            )
        return value.strip()

    def _add(self, name: str, value: str) -> None:
        """Record a value unless it is known. An earlier one of that name is still scrubbed."""
        if value in self.values.values():
            return
        if name in self.values:
            name = f"{name}.{len(self.values)}"
        self.values[name] = value

    def _read_file(self, name: str, path: Path) -> str:
        self.files.append(path)
        try:
            with path.open(encoding="utf-8-sig") as file:
                return file.read(MAX_LENGTH + 2).strip()
        except UnicodeDecodeError:
            raise UsageError(f"The secret '{name}': {path} is not UTF-8. Save it so.") from None
        except OSError as error:
            raise NotConfiguredError(
                f"The secret '{name}': cannot read {path}: {error.strerror}."
            ) from None


def check_length(name: str, value: str) -> None:
    """Raise `UsageError` for a secret that is too short or too long to scrub."""
    if not MIN_LENGTH <= len(value) <= MAX_LENGTH:
        raise UsageError(
            f"The secret '{name}' must have {MIN_LENGTH} to {MAX_LENGTH} characters, "
            "or it cannot be told from ordinary text and scrubbed."
        )
