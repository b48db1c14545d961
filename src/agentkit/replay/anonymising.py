"""Taking secrets and the machine's paths out of what an exported test holds."""

import getpass
import json
import re
import tempfile
from pathlib import Path
from typing import Any
from urllib.parse import quote

from agentkit.project.setup import Setup

_NAME_GOES_ON = r"(?![\w-]|\.\w)"
_NOT_WITHIN_A_PATH = r"(?:(?<![\w.-])|(?<=\\[nt]))"


class Anonymiser:
    """Rewrites JSON data. `old_folders` are those that the project was in before it moved."""

    def __init__(self, setup: Setup, old_folders: set[str]) -> None:
        self._scrub = setup.scrubber()
        workspace = setup.workspace
        names = dict.fromkeys(_spellings(tempfile.gettempdir(), "/tmp"), "/scratch")
        names |= dict.fromkeys(_spellings(workspace.home), "~")
        names |= dict.fromkeys(_spellings(workspace.root, *old_folders), ".")
        names.pop("/", None)
        self._names = dict(sorted(names.items(), key=lambda item: -len(item[0])))
        self._users = {getpass.getuser(), workspace.home.name} - {""}

    def __call__(self, data: Any) -> Any:
        if isinstance(data, dict):
            return {self(key): self(value) for key, value in data.items()}
        if isinstance(data, list):
            return [self(member) for member in data]
        if isinstance(data, str):
            return self._text(self._scrub(data))
        return data

    def _text(self, text: str) -> str:
        for folder, name in self._names.items():
            path = _NOT_WITHIN_A_PATH + re.escape(folder)
            if name == ".":
                text = re.sub(rf"{path}/(?=[\w.*])", "", text)
            text = re.sub(path + _NAME_GOES_ON, name, text)
        for user in self._users:
            # As a folder of homes has it, or as a temporary folder is named after it.
            owned = rf"(/(?:home|Users|media|mail)/|/scratch/[\w./-]*?(?<!\w)){re.escape(user)}\b"
            text = re.sub(owned, r"\1someone", text)
        return text


def _spellings(*folders: str | Path) -> list[str]:
    """Each folder as it is given, with its links resolved, and as JSON and an address write it."""
    spellings = []
    for folder in folders:
        for path in (str(folder), str(Path(folder).resolve())):
            spellings += [path, json.dumps(path)[1:-1], quote(path)]
    return spellings
