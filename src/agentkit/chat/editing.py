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

# A mention is `@path` or `@"a path"`, at the start of a word.
_MENTION = r'(?<!\S)@(?:"([^"]+)"|(\S+))'
_UNFINISHED_MENTION = r'(?<!\S)@(?:"([^"]*)|([^\s"]*))$'
_PATHS_OFFERED = 200


class ChatCompleter(Completer):
    """Completes slash commands, and `@` mentions of files that the agent may read."""

    def __init__(self, view: View) -> None:
        self._view = view

    def get_completions(
        self, document: Document, complete_event: CompleteEvent
    ) -> Iterator[Completion]:
        typed = document.text_before_cursor
        if re.fullmatch(r"/\S*", typed):
            yield from self._complete_command(typed)
        else:
            yield from self._complete_mention(typed)

    def _complete_command(self, typed: str) -> Iterator[Completion]:
        look = self._view.screen.look
        for name, about in self._view.commands.items():
            if f"/{name}".startswith(typed):
                yield Completion(f"/{name}", -len(typed), display_meta=look.words(about))

    def _complete_mention(self, typed: str) -> Iterator[Completion]:
        mention = re.search(_UNFINISHED_MENTION, typed)
        if not mention or not self._view.session:
            return
        quoted, bare = mention.groups(default="")
        for path in _paths_starting_with(quoted or bare, self._view.session.agent.files):
            yield Completion(_as_mention(path), -len(mention[0]), display=path)


class ScrubbedHistory(FileHistory):
    """The input history, with secrets scrubbed before it is stored."""

    def __init__(self, path: Path, view: View) -> None:
        super().__init__(path)
        self._view = view

    def append_string(self, string: str) -> None:
        if self._view.session:  # Between sessions nothing knows the secrets, so nothing is kept.
            with suppress(OSError):
                super().append_string(self._view.session.scrub(string))


def mentioned_files(text: str, files: FileScope) -> list[Path]:
    """The files that a typed message names with `@`, if the agent may read them."""
    paths = []
    for quoted, bare in re.findall(_MENTION, text):
        name = quoted or bare.rstrip(".,;:!?)")
        if files.can_read(name):
            paths.append(files.for_reading(name))
    unique_paths = dict.fromkeys(paths)
    # Unlike `Path.is_file`, this raises no error on a name that is too long.
    return [path for path in unique_paths if os.path.isfile(path)]  # noqa: PTH113


def _as_mention(path: str) -> str:
    """`@path`, quoted if it has a space. A folder's quote stays open for the rest of the path."""
    if " " not in path:
        return f"@{path}"
    if path.endswith("/"):
        return f'@"{path}'
    return f'@"{path}"'


def _paths_starting_with(typed: str, files: FileScope) -> list[str]:
    """The readable paths that complete what was typed. A folder's ends with a slash."""
    parent, slash, start = typed.rpartition("/")
    folder = parent + slash
    paths = []
    for entry in islice(_readable_entries(folder or ".", start, files), _PATHS_OFFERED):
        ending = "/" if entry.is_dir() else ""
        paths.append(f"{folder}{entry.name}{ending}")
    return paths


def _readable_entries(folder: str, start: str, files: FileScope) -> Iterator[Path]:
    """A folder's entries whose names begin with `start`. Dotfiles need their dot to be typed."""
    if not files.can_read(folder):
        return
    try:
        entries = files.for_reading(folder).iterdir()
        matches = [entry for entry in entries if entry.name.startswith(start)]
    except OSError:
        return
    for entry in sorted(matches):
        is_hidden = entry.name.startswith(".") and not start
        if entry.name.isprintable() and not is_hidden and files.can_read(entry):
            yield entry
