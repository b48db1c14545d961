"""Where tokens are kept. Each one that passes is noted for scrubbing."""

import hashlib
import json
from pathlib import Path
from typing import Any

from mcp.client.oauth import FileOAuthStore, OAuthStore, StoreKey

from agentkit.project.files.storage import make_folder, sync
from agentkit.project.files.workspace import Workspace
from agentkit.project.secrets.vault import Vault
from agentkit.toolbox.mcp.oauth.renewals import Renewals, lock_in, unlocked

_SECRET_FIELDS = (
    "access_token",
    "refresh_token",
    "id_token",
    "client_secret",
    "registration_access_token",
)


def login_folder(workspace: Workspace, url: str) -> Path:
    """The folder for the logins to one address. No tool can reach the user's data."""
    digest = hashlib.sha256(url.encode()).hexdigest()[:32]
    return workspace.user_data_dir / "logins" / digest


class SavedLogins(FileOAuthStore):
    """The library's store, made only by a login: most servers need none.

    It is an SQLite file that only the user can read. Each record in it has a version, and a lock
    by which one process at a time refreshes it.
    """

    def __init__(self, folder: Path) -> None:
        super().__init__(folder, encryption_key=None)
        self._folder = folder
        self._renewals = Renewals(folder)

    async def get(self, key: StoreKey) -> str | None:
        """The record. A lock that a dead process left on it is taken off first."""
        if not self._folder.exists():
            return None
        record = await super().get(key)
        lock = lock_in(record)
        if record and lock and self._renewals.is_abandoned(lock):
            await self.compare_and_set(key, record, unlocked(record), None)
            return await super().get(key)
        return record

    async def compare_and_set(
        self, key: StoreKey, expected: str | None, value: str | None, ttl: int | None
    ) -> bool:
        make_folder(self._folder, parents=True)
        old_lock = lock_in(expected)
        new_lock = lock_in(value)
        if key.kind == "tokens" and new_lock and new_lock != old_lock:
            self._renewals.begin(new_lock)
        is_stored = await super().compare_and_set(key, expected, value, ttl)
        # SQLite commits by removing its journal, and does not sync that. After a power cut it
        # would go back to a refresh token that has been used.
        sync(self._folder)
        ended = old_lock if is_stored else new_lock
        if ended and new_lock != old_lock:
            self._renewals.end(ended)
        return is_stored


class ScrubbedStore:
    """A store that tells the vault of each token, before anything can use it."""

    def __init__(self, store: OAuthStore, server_name: str, vault: Vault) -> None:
        self._store = store
        self._server_name = server_name
        self._vault = vault

    async def get(self, key: StoreKey) -> str | None:
        record = await self._store.get(key)
        self._note_secrets(record)
        return record

    async def compare_and_set(
        self, key: StoreKey, expected: str | None, value: str | None, ttl: int | None
    ) -> bool:
        self._note_secrets(value)
        return await self._store.compare_and_set(key, expected, value, ttl)

    def _note_secrets(self, record: str | None) -> None:
        if record is not None:
            json.loads(record, object_hook=self._note_fields)

    def _note_fields(self, fields: dict[str, Any]) -> None:
        for field in _SECRET_FIELDS:
            value = fields.get(field)
            if isinstance(value, str):
                self._vault.note_credential(f"{self._server_name}.{field}", value)
