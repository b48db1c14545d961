"""Markdown files with front matter, read as leniently as people write them."""

import io
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml
from frontmatter.default_handlers import YAMLHandler

from agentkit.errors import UsageError

MAX_BYTES = 4 * 2**20

# The line break before a top-level key, and the colon that ends a key.
_BEFORE_KEY = re.compile(r"\n(?=[^\s#-][^\n:]*:)")
_AFTER_KEY = re.compile(r":(?=\s|$)")


@dataclass(frozen=True)
class Document:
    """A markdown file: the fields of its front matter, and the text below."""

    fields: dict[str, Any]
    body: str
    header: str = ""
    """The front matter as written. Its first line is the opening `---`, emptied."""
    warnings: tuple[str, ...] = ()

    def get(self, key: str) -> Any:
        """A field, however its key is written: `maxTurns` is also `max-turns` and `Max_Turns`."""
        if key in self.fields:
            return self.fields[key]
        for written, value in self.fields.items():
            if _plain_key(written) == _plain_key(key):
                return value
        return None

    def entries(self) -> dict[str, str]:
        """Each key's own lines of the header, with the comments that follow them."""
        entries = {}
        for entry in _BEFORE_KEY.split(self.header.rstrip()):
            if entry.strip():
                key = _AFTER_KEY.split(entry)[0].strip("'\" ")
                entries[key] = entry
        return entries

    def line_of(self, key: str) -> int:
        """The number of the line that sets a key, or 1 if none does."""
        for number, line in enumerate(self.header.split("\n"), start=1):
            if line.startswith(f"{key}:"):
                return number
        return 1


def read_document(path: Path) -> Document:
    """Read a markdown file and its front matter, if it has any.

    Raises `UsageError` for a file that cannot be read at all. Lesser faults are warnings.
    """
    text = _read_text(path).lstrip()
    handler = YAMLHandler()
    if not handler.detect(text):
        return Document({}, text.strip())
    try:
        header, body = handler.split(text)
    except ValueError:
        raise UsageError(f"{path}: the front matter never ends. Close it with ---.") from None
    try:
        fields = yaml.load(header, _Loader)
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        warning = _invalid_yaml_warning(path, error)
        return Document(_parse_line_by_line(header), body.strip(), header, (warning,))
    if not isinstance(fields, dict):
        fields = {}
    return Document(fields, body.strip(), header)


def _plain_key(key: object) -> str:
    return re.sub(r"[-_\s]", "", str(key).lower())


def _read_text(path: Path) -> str:
    """Read a UTF-8 file of at most `MAX_BYTES`, with its line endings normalised."""
    try:
        with path.open("rb") as file:  # A link to a device has no size to ask for.
            content = file.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise UsageError(f"{path} is larger than {MAX_BYTES // 2**20} MiB. Shorten it.")
        return io.TextIOWrapper(io.BytesIO(content), "utf-8-sig").read()
    except UnicodeDecodeError:
        raise UsageError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from None


def _invalid_yaml_warning(path: Path, error: Exception) -> str:
    mark = getattr(error, "problem_mark", None)
    line = mark.line + 1 if mark else 1
    return (
        f"{path}:{line}: the front matter is not valid YAML, and was "
        "read line by line. Put quotes round a value that holds ': ' or starts with '['."
    )


class _Loader(yaml.SafeLoader):
    """Refuses aliases, with which a few lines can stand for gigabytes."""

    def compose_node(self, parent: Any, index: Any) -> Any:
        if self.check_event(yaml.AliasEvent):
            raise ValueError("YAML aliases are not supported")
        return super().compose_node(parent, index)


def _parse_line_by_line(header: str) -> dict[str, Any]:
    """Parse each key of an invalid header on its own. A value that still fails is kept as text."""
    document = Document(fields={}, body="", header=header)
    fields: dict[str, Any] = {}
    for key, entry in document.entries().items():
        try:
            fields[key] = yaml.load(entry.expandtabs(2), _Loader)[key]
        except (yaml.YAMLError, ValueError, RecursionError, TypeError, KeyError):
            value = _AFTER_KEY.split(entry, maxsplit=1)[-1]
            fields[key] = " ".join(value.split())
    return fields
