"""A backend for the real `keyring` library, since a test machine has no desktop to keep one."""

import json
from pathlib import Path

from keyring.backend import KeyringBackend

ENV = {"PYTHON_KEYRING_BACKEND": f"{__name__}.FileKeyring"}


class FileKeyring(KeyringBackend):
    priority = 0

    def get_password(self, service, username):
        return self._load().get(f"{service}/{username}")

    def set_password(self, service, username, password):
        self._file().write_text(json.dumps({**self._load(), f"{service}/{username}": password}))

    def delete_password(self, service, username):
        self.set_password(service, username, None)

    def _file(self):
        return Path.home() / "keychain.json"

    def _load(self):
        return json.loads(self._file().read_text()) if self._file().exists() else {}
