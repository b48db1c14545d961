"""Completion and history for the input line."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document
from prompt_toolkit.history import FileHistory

from agentkit.chat.view import View
from agentkit.spec.files import FileScope

_MENTION = r'(?<!\S)@(?:"([^"]+)"|(\S+))'
_OFFERED = 200


class ChatCompleter(Completer):
    def __init__(self, view: View) -> None:
        self._view = view

    def get_completions(
        self, document: Document, complete_event: CompleteEvent
    ) -> Iterator[Completion]:
        typed, look = document.text_before_cursor, self._view.screen.look
        if re.fullmatch(r"/\S*", typed):
            for name, about in self._view.commands.items():
                if f"/{name}".startswith(typed):
                    yield Completion(f"/{name}", -len(typed), display_meta=look.words(about))
        elif (
            mention := re.search(r'(?<!\S)@(?:"([^"]*)|([^\s"]*))$', typed)
        ) and self._view.session:
            for path in _paths(mention[1] or mention[2] or "", self._view.session.agent.files):
                closing = "" if path.endswith("/") else '"'
                text = f'@"{path}{closing}' if " " in path else f"@{path}"
                yield Completion(text, -len(mention[0]), display=path)


class ScrubbedHistory(FileHistory):
    def __init__(self, path: Path, view: View) -> None:
        super().__init__(path)
        self._view = view

    def append_string(self, string: str) -> None:
        if self._view.session:  # Between sessions nothing knows the secrets, so nothing is kept.
            with suppress(OSError):
                super().append_string(self._view.session.scrub(string))


def mentioned_files(text: str, files: FileScope) -> list[Path]:
    """The files that a typed message names with `@`, if the agent may read them."""
    names = (quoted or bare.rstrip(".,;:!?)") for quoted, bare in re.findall(_MENTION, text))
    paths = dict.fromkeys(files.for_reading(name) for name in names if files.can_read(name))
    return [path for path in paths if os.path.isfile(path)]  # noqa: PTH113 (no error on a long name)


def _paths(typed: str, files: FileScope) -> list[str]:
    folder, slash, start = typed.rpartition("/")
    if not files.can_read(folder + slash or "."):
        return []
    try:
        found = [
            p
            for p in files.for_reading(folder + slash or ".").iterdir()
            if p.name.startswith(start)
        ]
    except OSError:
        return []
    shown = (p for p in sorted(found) if p.name.isprintable() and (start or p.name[0] != "."))
    allowed = islice((path for path in shown if files.can_read(path)), _OFFERED)
    return [f"{folder}{slash}{path.name}{'/' * path.is_dir()}" for path in allowed]
