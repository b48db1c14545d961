"""`AgentSpec`: the domain of an agent, as its author declares it."""

import inspect
from collections.abc import Awaitable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Literal, get_args

from pydantic import BaseModel
from typing_extensions import TypeVar

from agentkit.spec.callbacks import optional
from agentkit.spec.config import Config
from agentkit.spec.member import Member
from agentkit.spec.prompts import render_prompt
from agentkit.spec.settings import McpServer
from agentkit.spec.tools import Effect

if TYPE_CHECKING:  # Every command imports this module, if a plugin defines an agent.
    from agentkit.events import Event, ToolCall
    from agentkit.wizard import Step

ConfigT = TypeVar("ConfigT", bound=Config, default=Config)


@dataclass(frozen=True)
class Subagent:
    """A helper to which the agent can hand a task. It has only the tools that it is given here."""

    name: str
    _: KW_ONLY
    description: str
    prompt: str | Path
    tools: Sequence[str] = ()
    model: str | None = None
    max_turns: int = 25
    inherits_tools: bool = False
    """Whether it also has the agent's own tools."""
    disallowed_tools: Sequence[str] = ()
    """Names or globs of the tools that it must not have."""


@dataclass(frozen=True)
class Header:
    """The top of a chat."""

    title: str
    fields: Mapping[str, str] = field(default_factory=dict)
    logo: str = ""
    """A few lines of text, drawn to the left."""


@dataclass(frozen=True)
class Finding:
    """Something that `agentkit check` reports. An error makes it fail."""

    level: Literal["ok", "warning", "error"]
    message: str


class AgentSpec(Member, Generic[ConfigT]):
    """An agent. The least that it needs is `name` and `prompt`.

    Each session gets a fresh instance, with `config`, `settings`, `run` and `files` set. Any
    member but `name` may be a property, and one named after a host setting, such as `mode` or
    `writable_dirs`, is that setting's default. The class's docstring describes it to users.
    """

    config: ConfigT

    name: ClassVar[str] = ""
    prompt: str | Path = ""
    """The system prompt, or its file beside this class's. `{{key}}` comes from the config."""
    builtin_tools: Sequence[str] = ()
    subagents: Sequence[Subagent | str] = ()
    """Each is declared here, or is the name of an installed agent."""
    output: type[BaseModel] | None = None
    """The structured result that each turn must end with."""
    plan_files: Sequence[str] = ()
    """Patterns for the files in writable folders that plan mode may still write."""
    approval_texts: Mapping[str, str] = MappingProxyType({})
    """Words for `request_approval`: its `description`, and the question's `title`, `yes`, `no`."""
    manual_intervention: Mapping[str, str] = MappingProxyType({})
    """Offers `request_manual_step`: its `description`, and the question's `title`, `detail`."""
    coding_preset: bool = False
    """Append the prompt to the engine's own, which is written for programming."""
    project_instructions: bool = False
    """Add the project's AGENTS.md, or else its CLAUDE.md, to the prompt."""
    reply_in_language: bool = True
    """Ask the model to reply in the person's language, where one was chosen."""
    header: Header | None = None
    skills: Sequence[str] | None = None
    """Globs for the skills to keep of those in the plugin roots. By default, all."""
    tool_descriptions: Mapping[str, str] = MappingProxyType({})
    """An extension's tools, by name, described in this domain's words."""
    help_guide: str = ""
    """What `about_me` tells the model about using this agent."""
    page_types: Sequence[Any] = ()
    """Kinds of knowledge page beside the usual four: `agentkit.knowledge.PageType`."""

    _config_type: ClassVar[type[Config]] = Config

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        # The config model is the type argument in `class Shop(AgentSpec[ShopConfig])`.
        for base in vars(cls).get("__orig_bases__", ()):
            for argument in get_args(base):
                if isinstance(argument, type) and issubclass(argument, Config):
                    cls._config_type = argument

    def system_prompt(self) -> str:
        """The system prompt. Override this to build it in code."""
        return render_prompt(self.prompt, self.config, source_of(type(self)))

    def context(self) -> str | None:
        """Fresh facts to send with each turn."""
        return None

    def mcp_servers(self) -> Mapping[str, McpServer]:
        """The outside servers whose tools this agent has, by name."""
        return {}

    def effect_of(self, call: "ToolCall") -> Effect | None:
        """The effect of this very call, where it depends on the arguments."""
        return None

    def guard(self, call: "ToolCall") -> str | None:
        """Refuse a call by returning the reason. Nothing that this returns can allow one."""
        return None

    @optional
    def guard_prompt(self, text: str) -> Awaitable[str | None] | str | None:
        """Refuse a message by returning the reason. The model never gets it. May be async."""
        return None

    @optional
    def guard_answer(self, text: str, data: Any) -> Awaitable[str | None] | str | None:
        """Send an answer back to the model by returning the reason. May be async.

        `data` is the structured result as JSON values, if there is one.
        """
        return None

    def on_event(self, event: "Event") -> Awaitable[None] | None:
        """Hear of each event but `text`. May be async."""
        return None

    @optional
    def on_open(self) -> Awaitable[None] | None:
        """Acquire what the tools need, when a session begins or is resumed. May be async."""
        return None

    def close(self) -> Awaitable[None] | None:
        """Release what the tools hold, when the session ends. May be async."""
        return None

    def format_output(self, output: Any) -> str:
        """An instance of the `output` model, as text for a person."""
        return str(output.model_dump_json(indent=2))

    def knowledge_store(self) -> Any:
        """An `agentkit.knowledge.KnowledgeStore` to use in place of markdown files."""
        return None

    def wizard_steps(self) -> "Iterable[Step]":
        """Questions to ask before those that the config implies. `self.config` is not yet set."""
        return ()

    def check(self) -> Iterable[Finding]:
        """Look for what would break a run, without calling a model."""
        return ()


def declared_subagents(agent: AgentSpec[Any]) -> list[Subagent]:
    """An agent's subagents, without those that name an installed agent."""
    return [subagent for subagent in agent.subagents if isinstance(subagent, Subagent)]


def config_type(spec: type[AgentSpec[Any]]) -> type[Config]:
    """An agent's config model: `ShopConfig` for a subclass of `AgentSpec[ShopConfig]`."""
    return spec._config_type


def description_of(spec: type[AgentSpec[Any]]) -> str:
    """The first paragraph of the class's own docstring, on one line."""
    docstring = (spec.__doc__ or "").strip()
    first_paragraph = docstring.partition("\n\n")[0]
    return " ".join(first_paragraph.split())


def source_of(spec: type[AgentSpec[Any]]) -> Path | None:
    """The file that defines an agent. A class typed at a prompt has none."""
    try:
        return Path(vars(spec).get("_source") or inspect.getfile(spec))
    except (OSError, TypeError):
        return None
