"""Changing agentkit.toml, and nothing else that its author wrote."""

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

_PREAMBLE = "# Settings for agentkit. `agentkit wizard` keeps what you add, comments included.\n\n"


class ConfigFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.text = read_config_text(path)
        self._table = tomllib.loads(self.text)

    def get(self, key: Key) -> Any:
        return _at(self._table, key)

    def with_changes(self, changes: Mapping[Key, Any]) -> str:
        """The new text. A value of None removes its key."""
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
        return text.replace("\n", "\r\n") if "\r\n" in self.text else text

    def save(self, text: str) -> None:
        path = self.path.resolve()
        if read_config_text(path) != self.text:
            raise UsageError(f"{self.path} changed while the wizard ran. Run it again.")
        has_mark = path.exists() and path.read_bytes().startswith(codecs.BOM_UTF8)
        mode = stat.S_IMODE(path.stat().st_mode) if path.exists() else 0o644
        write_atomically(path, text.encode("utf-8-sig" if has_mark else "utf-8"), mode=mode)


def _at(table: Any, key: Key) -> Any:
    for part in key:
        table = table.get(part) if isinstance(table, Mapping) else None
    return table


def _put(table: MutableMapping[str, Any], key: Key, value: Any) -> None:
    for part in key[:-1]:
        if part not in table:
            table[part] = {}
        table = table[part]
    if value is None:
        del table[key[-1]]
    else:
        table[key[-1]] = value


def _edit(document: tomlkit.TOMLDocument, key: Key, value: Any) -> None:
    current = _at(document, key)
    if isinstance(current, list) and isinstance(value, list) and value[: len(current)] == current:
        current.extend(value[len(current) :])  # The comments between its items stay.
        return
    if isinstance(value, dict):
        inline = tomlkit.inline_table()
        inline.update(value)
        value = inline
    _put(document, key, value)


def _reads_as(text: str, expected: Mapping[str, Any]) -> bool:
    try:
        return tomllib.loads(text) == expected
    except tomllib.TOMLDecodeError:
        return False
