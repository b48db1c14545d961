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


@dataclass(frozen=True)
class Document:
    fields: dict[str, Any]
    body: str
    header: str = ""
    """The front matter as written. Its first line is the opening `---`, emptied."""
    warnings: tuple[str, ...] = ()

    def entries(self) -> dict[str, str]:
        """Each key's own lines of the header, with the comments that follow them."""
        parts = re.split(r"\n(?=[^\s#-][^\n:]*:)", self.header.rstrip())
        return {
            re.split(r":(?=\s|$)", part)[0].strip("'\" "): part for part in parts if part.strip()
        }

    def line_of(self, key: str) -> int:
        lines = enumerate(self.header.split("\n"), 1)
        return next((number for number, line in lines if line.startswith(f"{key}:")), 1)


def read_document(path: Path) -> Document:
    """Raises `UsageError` for a file that cannot be read at all. Lesser faults are warnings."""
    try:
        with path.open("rb") as file:  # A link to a device has no size to ask for.
            content = file.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise UsageError(f"{path} is larger than {MAX_BYTES // 2**20} MiB. Shorten it.")
        text = io.TextIOWrapper(io.BytesIO(content), "utf-8-sig").read().lstrip()
    except UnicodeDecodeError:
        raise UsageError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from None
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
        mark = getattr(error, "problem_mark", None)
        warning = (
            f"{path}:{mark.line + 1 if mark else 1}: the front matter is not valid YAML, and was "
            "read line by line. Put quotes round a value that holds ': ' or starts with '['."
        )
        fields = _line_by_line(Document({}, "", header).entries())
        return Document(fields, body.strip(), header, (warning,))
    return Document(fields if isinstance(fields, dict) else {}, body.strip(), header)


class _Loader(yaml.SafeLoader):
    """Refuses aliases, with which a few lines can stand for gigabytes."""

    def compose_node(self, parent: Any, index: Any) -> Any:
        if self.check_event(yaml.AliasEvent):
            raise ValueError("YAML aliases are not supported")
        return super().compose_node(parent, index)


def _line_by_line(entries: dict[str, str]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for key, entry in entries.items():
        text = re.split(r":(?=\s|$)", entry, maxsplit=1)[-1]
        try:
            fields[key] = yaml.load(entry.expandtabs(2), _Loader)[key]
        except (yaml.YAMLError, ValueError, RecursionError, TypeError, KeyError):
            fields[key] = " ".join(text.split())
    return fields
