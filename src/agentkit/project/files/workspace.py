"""Where things are: the project, and the user's own folders."""

import os
from collections.abc import Mapping
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import platformdirs

from agentkit.errors import UsageError

CONFIG_NAME = "agentkit.toml"

_CONFIG_FROM = "AGENTKIT_CONFIG_FROM"

REHEARSED: ContextVar["Workspace | None"] = ContextVar("rehearsed", default=None)
"""Set within a rehearsal, so that a session which a tool opens stays within it too."""


def expanded(path: str | Path) -> Path:
    """Expand a leading `~`. `Path.expanduser` would raise on a name such as `~draft.md`."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def nearest_with(marker: str, start: Path) -> Path | None:
    """That folder, or the nearest above it, that has an entry of that name."""
    for folder in (start, *start.parents):
        if (folder / marker).exists():
            return folder
    return None


@dataclass(frozen=True)
class Trial:
    """What makes a workspace a scratch folder, in which a real project's agents are tried."""

    original: "Workspace"
    data_dir: Path
    """Where extensions keep their data, in place of the user's folder."""
    real_tools: frozenset[str]
    """The tools that may run with no stand-in, though they write or read the web."""
    blocked: dict[str, str] = field(default_factory=dict)
    """The reason for each call that was refused for want of a stand-in, by the call's id."""


@dataclass(frozen=True)
class Workspace:
    """A project's root folder, and the environment that locates the user's own folders."""

    root: Path
    env: Mapping[str, str] = field(repr=False)
    trial: Trial | None = None

    @classmethod
    def find(cls, project: str | Path | None = None, env: Mapping[str, str] | None = None) -> Self:
        """The given folder; else the nearest with agentkit.toml, the git root, or this one."""
        if rehearsed := REHEARSED.get():
            project = rehearsed.root if project is None else project
            env = rehearsed.env if env is None else env
        env = dict(os.environ if env is None else env)
        if project is not None:
            root = expanded(project).resolve()
            if not root.is_dir():
                raise UsageError(f"The project {project} is not a folder. Check --project.")
            if rehearsed and root == rehearsed.root:
                return cls(root, env, rehearsed.trial)
            return cls(root, env)
        here = Path.cwd()
        return cls(nearest_with(CONFIG_NAME, here) or nearest_with(".git", here) or here, env)

    @property
    def original(self) -> "Workspace":
        """The project whose config, trust, secrets and spending apply. Only a trial's differs."""
        return self.trial.original if self.trial else self

    @property
    def config_root(self) -> Path:
        """Where the project's agentkit.toml, instructions, `.mcp.json` and skills are read from.

        It is the root, unless a variable names another folder. Paths in the config still start at
        the root.
        """
        given = self.env.get(_CONFIG_FROM)
        if not given:
            return self.original.root
        folder = expanded(given).resolve()
        if not folder.is_dir():
            raise UsageError(f"{_CONFIG_FROM} names {given}, which is not a folder. Correct it.")
        return folder

    @property
    def config_file(self) -> Path:
        return self.config_root / CONFIG_NAME

    @property
    def state_dir(self) -> Path:
        return self.root / ".agentkit"

    @property
    def home(self) -> Path:
        return Path(self.env.get("HOME") or Path.home())

    @property
    def user_config_file(self) -> Path:
        folder = self.env.get("AGENTKIT_HOME") or platformdirs.user_config_dir("agentkit")
        return Path(folder).absolute() / CONFIG_NAME

    @property
    def user_data_dir(self) -> Path:
        folder = self.env.get("AGENTKIT_HOME") or platformdirs.user_data_dir("agentkit")
        return Path(folder).absolute()

    @property
    def extensions_data_dir(self) -> Path:
        return self.trial.data_dir if self.trial else self.user_data_dir

    @property
    def engine_dir(self) -> Path:
        """Where the engine keeps a login of the user's own."""
        return Path(self.env.get("CLAUDE_CONFIG_DIR") or self.home / ".claude")

    def named(self, path: str | Path) -> Path:
        """A path from the config, made absolute. Links are left as they are."""
        parts = Path(path).parts
        starts_at_home = parts[:1] == ("~",)
        absolute = self.home.joinpath(*parts[1:]) if starts_at_home else self.root / path
        return Path(os.path.normpath(absolute))

    def resolve(self, path: str | Path) -> Path:
        """A path from the config, with its links resolved."""
        return Path(os.path.realpath(self.named(path)))
