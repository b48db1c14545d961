"""Editing settings in agentkit.toml, while keeping everything else that its author wrote."""

import codecs
import stat
import tomllib
from collections.abc import Mapping, MutableMapping
from pathlib import Path
from typing import Any

import tomli_w
import tomlkit

from agentkit.errors import UsageError
from agentkit.project.config.layers import read_config_text
from agentkit.project.files.storage import write_atomically

Key = tuple[str, ...]
"""The path to a setting, such as `("provider", "api_key")`."""

_PREAMBLE = "# Settings for agentkit. `agentkit wizard` keeps what you add, comments included.\n\n"


class ConfigFile:
    """A config file, as it was when the wizard started."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.text = read_config_text(path)
        self._table = tomllib.loads(self.text)

    def get(self, key: Key) -> Any:
        """The value at a key, or None if it is not set."""
        return _lookup(self._table, key)

    def with_changes(self, changes: Mapping[Key, Any]) -> str:
        """The file's text with the changes made. A value of None removes its key."""
        changes = {key: value for key, value in changes.items() if value != self.get(key)}
        if not changes:
            return self.text
        expected = tomllib.loads(self.text)
        for key, value in changes.items():
            _put(expected, key, value)
        if not self.text.strip():
            return _PREAMBLE + tomli_w.dumps(expected)
        document = tomlkit.parse(self.text.replace("\r\n", "\n"))
        for key, value in changes.items():
            _edit(document, key, value)
        text = tomlkit.dumps(document)
        if not _reads_as(text, expected):
            keys = ", ".join(".".join(key) for key in changes)
            raise UsageError(f"{self.path} cannot be edited safely. Set {keys} by hand.")
        if "\r\n" in self.text:
            return text.replace("\n", "\r\n")
        return text

    def save(self, text: str) -> None:
        """Replace the file, keeping its permissions and its byte order mark."""
        path = self.path.resolve()
        if read_config_text(path) != self.text:
            raise UsageError(f"{self.path} changed while the wizard ran. Run it again.")
        encoding = "utf-8"
        mode = 0o644
        if path.exists():
            if path.read_bytes().startswith(codecs.BOM_UTF8):
                encoding = "utf-8-sig"
            mode = stat.S_IMODE(path.stat().st_mode)
        write_atomically(path, text.encode(encoding), mode=mode)


def _lookup(table: Any, key: Key) -> Any:
    for part in key:
        if not isinstance(table, Mapping):
            return None
        table = table.get(part)
    return table


def _put(table: MutableMapping[str, Any], key: Key, value: Any) -> None:
    """Set a key, creating the tables above it. A value of None removes it."""
    for part in key[:-1]:
        if part not in table:
            table[part] = {}
        table = table[part]
    if value is None:
        del table[key[-1]]
    else:
        table[key[-1]] = value


def _edit(document: tomlkit.TOMLDocument, key: Key, value: Any) -> None:
    """Like `_put`, but a list that only grows is extended, and a table is written inline."""
    current = _lookup(document, key)
    if isinstance(current, list) and isinstance(value, list) and value[: len(current)] == current:
        current.extend(value[len(current) :])  # The comments between its items stay.
        return
    if isinstance(value, dict):
        inline = tomlkit.inline_table()
        inline.update(value)
        value = inline
    _put(document, key, value)


def _reads_as(text: str, expected: Mapping[str, Any]) -> bool:
    """Whether the text is valid TOML with exactly the expected content."""
    try:
        return tomllib.loads(text) == expected
    except tomllib.TOMLDecodeError:
        return False
