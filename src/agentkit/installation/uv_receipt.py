"""What `uv tool install` was last asked for, from the receipt that it keeps in the environment."""

import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from agentkit.installation.requirements import Requirement, git_location

FILE_NAME = "uv-receipt.toml"


@dataclass(frozen=True)
class Receipt:
    """The tool, the packages that were installed with it, and the Python that was asked for."""

    tool: Requirement
    others: list[Requirement]
    python: str | None


def read_receipt(environment: Path) -> Receipt:
    fields = tomllib.loads((environment / FILE_NAME).read_text("utf-8"))["tool"]
    tool, *others = map(_requirement, fields["requirements"])
    return Receipt(tool, others, fields.get("python"))


def _requirement(entry: dict[str, Any]) -> Requirement:
    location = ""
    for key in ("directory", "editable", "path", "url"):
        location = entry.get(key, location)
    subdirectory = entry.get("subdirectory", "")
    if "git" in entry:
        # uv moves the revision and the subdirectory into a query, which it does not take back.
        query = dict(parse_qsl(urlsplit(entry["git"]).query))
        revision = query.get("rev") or query.get("branch") or query.get("tag")
        location = git_location(entry["git"], revision)
        subdirectory = query.get("subdirectory", "")
    return Requirement(
        entry["name"],
        location,
        subdirectory,
        extras=tuple(entry.get("extras", ())),
        specifier=entry.get("specifier", ""),
        marker=entry.get("marker", ""),
        is_editable="editable" in entry,
    )
