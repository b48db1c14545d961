"""`Extension`: an ability that any agent can be given."""

import os
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Protocol

from agentkit.events import Event, ToolCall, ToolResult, Usage
from agentkit.spec.agent import AgentSpec, Finding, Subagent
from agentkit.spec.callbacks import optional
from agentkit.spec.member import Member
from agentkit.spec.settings import Mode


@dataclass(frozen=True, kw_only=True)
class SessionStatus:
    """A session as it stands. What only the engine knows is empty until the first turn."""

    mode: Mode
    model: str
    usage: Usage
    context_tokens: int
    context_window: int | None
    models: tuple[str, ...]
    tools: tuple[str, ...]
    subagents: tuple[str, ...]
    commands: Mapping[str, str]
    """Each slash command of the extensions, with its help."""
    extensions: Mapping[str, str | None]
    """Each one that was asked for, with why it is off if it is."""
    mcp_servers: Mapping[str, bool]
    """Each server, with whether it is connected."""


@dataclass(frozen=True)
class SlashCommand:
    """What a person can type as `/name arguments`."""

    name: str
    help: str
    run: Callable[[str], Awaitable[str]]
    is_prompt: bool = True
    """Whether the text that `run` gives goes to the model. If not, it is the turn's answer."""


@dataclass(frozen=True)
class Folders:
    """An extension's folders. Neither kind can be changed by Write, Edit or Bash."""

    readable: Sequence[Path] = ()
    private: Sequence[Path] = ()
    """Reached only through extensions' tools."""


class LiveSession(Protocol):
    """What an extension's tools and commands can ask of their session."""

    def status(self) -> SessionStatus:
        """The session's current mode, model, usage and tools."""

    def said_by_person(self) -> list[str]:
        """What the person typed in this run, without piped input, files or skills."""

    async def call_tool(self, name: str, /, **arguments: Any) -> ToolResult:
        """Call another of the host's tools, through the gate."""


class Extension(Member):
    """Methods marked `@tool` are its tools. Each session gets a fresh instance.

    `files` is set once every extension's `folders()` is known, and `session` once a run opens.
    """

    agent: AgentSpec[Any]
    extensions: Mapping[str, "Extension"]
    """Those that are on, by name."""
    data_dir: Path
    """A folder of its own in the user's data, which it must create."""
    trusted_skill_dirs: Sequence[Path]
    """The project's own folders of skills, commands and subagents that the user trusts."""
    session: LiveSession

    requires: ClassVar[Sequence[str]] = ()
    plugin_root: ClassVar[Path | None] = None
    """A folder with its `skills/`. One that has it requires the skills extension."""

    def unavailable(self) -> str | None:
        """Why it cannot work here. The run then goes on without it."""
        return None

    def folders(self) -> Folders:
        """The folders that it adds to the run's file scope."""
        return Folders()

    def prompt(self) -> str:
        """Its section of the system prompt. Keep it the same from run to run."""
        return ""

    def standing_note(self) -> str:
        """What the model should know, and may change. It goes with a message if it is news."""
        return ""

    def offers(self, tool: str) -> bool:
        """Whether one of its tools is of use in this session."""
        return True

    def subagents(self) -> Iterable[Subagent]:
        """The subagents that it adds to the session."""
        return ()

    def commands(self) -> Iterable[SlashCommand]:
        """The slash commands that it adds to the session."""
        return ()

    @optional
    def guard(self, call: ToolCall) -> str | None:
        """Refuse a call of any tool by returning the reason, as an agent's `guard` does."""
        return None

    @optional
    def on_event(self, event: Event) -> Awaitable[None] | None:
        """Hear of each event but `text`. May be async."""
        return None

    @optional
    def left_out(self) -> Iterable[str]:
        """What it found and did not load, each with why. A run and `check` warn of these."""
        return ()

    def check(self) -> Iterable[Finding]:
        """Look for what would break a run, for `agentkit check` to report."""
        return ()

    def path(self, setting: str | Path) -> Path:
        """A path from the config, made absolute and with its links resolved."""
        expanded = os.path.expanduser(setting)  # noqa: PTH111 (Path.expanduser can raise)
        return Path(os.path.realpath(self.settings.project / expanded))

    def why_unfit(self, folder: Path, setting: str) -> str | None:
        """Why an extension must not write in the folder that `setting` names. None if it may."""
        if folder.is_symlink():  # A stranger's clone must not choose where that is.
            return f"{folder} is a link. Name its target in {setting}."
        if self.settings.project.is_relative_to(folder) or ".git" in folder.parts:
            return f"{setting} must be a folder of its own, outside .git."
        return None
