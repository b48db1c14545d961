"""A package as an installer is told of it, and where the host's own came from."""

import json
import posixpath
from dataclasses import dataclass, replace
from importlib.metadata import distributions
from pathlib import Path
from urllib.parse import unquote, urlsplit

HOST = "agentkit-host"


@dataclass(frozen=True)
class Requirement:
    """One package to install. Ours always have a location, since they are on no index."""

    name: str
    location: str = ""
    """A path or a URL. It is empty for a package from an index."""
    subdirectory: str = ""
    """Where the package is, within what the URL leads to."""
    extras: tuple[str, ...] = ()
    specifier: str = ""
    marker: str = ""
    is_editable: bool = False

    @property
    def is_git(self) -> bool:
        return self.location.startswith("git+")

    @property
    def is_folder(self) -> bool:
        is_archive = self.location.endswith((".whl", ".tar.gz", ".zip"))
        return self.location.startswith(("/", ".")) and not is_archive

    @property
    def url(self) -> str:
        """The location, with any subdirectory."""
        if self.subdirectory:
            return f"{self.location}#subdirectory={self.subdirectory}"
        return self.location

    def __str__(self) -> str:
        """The argument that pip, pipx and uv all take for it."""
        extras = f"[{','.join(self.extras)}]" if self.extras else ""
        if "://" in self.location:
            text = f"{self.name}{extras} @ {self.url}"
        else:
            text = f"{self.location or self.name}{extras}{self.specifier}"
        return f"{text} ; {self.marker}" if self.marker else text

    def with_extras(self, *extras: str) -> "Requirement":
        return replace(self, extras=tuple(sorted({*self.extras, *extras})))

    def plugin(self, name: str) -> "Requirement":
        """The plugin that lies beside this host, in its repository or folder."""
        if self.is_git:
            subdirectory = posixpath.join(self.subdirectory, "plugins", name)
            return Requirement(name, self.location, subdirectory)
        return Requirement(name, posixpath.join(self.location, "plugins", name))


def installed_host() -> Requirement:
    """Where the host came from, as its installer recorded it (PEP 610)."""
    for distribution in distributions(name=HOST):
        if record := distribution.read_text("direct_url.json"):
            return _from_direct_url(record)
    return Requirement(HOST)


def _from_direct_url(record: str) -> Requirement:
    fields = json.loads(record)
    url = fields["url"]
    subdirectory = fields.get("subdirectory", "")
    if repository := fields.get("vcs_info"):
        location = git_location(url, repository.get("requested_revision"))
        return Requirement(HOST, location, subdirectory)
    if "dir_info" in fields:
        folder = Path(unquote(urlsplit(url).path), subdirectory)
        return Requirement(HOST, str(folder), is_editable=fields["dir_info"].get("editable", False))
    return Requirement(HOST, url, subdirectory)


def git_location(url: str, revision: str | None) -> str:
    """A repository's URL as installers take it, without any password or token in it."""
    parts = urlsplit(url)
    user, _, host = parts.netloc.rpartition("@")
    if user and parts.scheme == "ssh":
        host = f"{parts.username}@{host}"
    host = host or "localhost"  # Older pips and pipxs refuse `git+file:///`.
    location = f"git+{parts.scheme}://{host}{parts.path}"
    return f"{location}@{revision}" if revision else location
