"""What agents and extensions share: tools, and a view of their session."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from agentkit.errors import PluginError
from agentkit.spec.callbacks import is_optional, unhide_mixins
from agentkit.spec.settings import Options, Settings
from agentkit.spec.tools import ToolMethod, tool_of

if TYPE_CHECKING:
    from agentkit.spec.files import FileScope

_SET_BY_HOST = ("config", "settings", "run", "files")


@dataclass(frozen=True)
class RunInfo:
    """The run that an instance serves."""

    id: str
    folder: Path

    @property
    def files(self) -> Path:
        """Where tools put what they produce. The model may read it."""
        return self.folder / "files"


class Member:
    """The base of agents and extensions.

    It gathers the methods marked `@tool`. The host sets the attributes below.
    """

    settings: Settings
    run: RunInfo
    files: "FileScope"

    _tools: ClassVar[dict[str, ToolMethod]] = {}

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        unhide_mixins(cls)
        tools = _inherited_tools(cls)
        bases = super(cls, cls)
        for attribute, member in list(vars(cls).items()):
            if declared := tool_of(member):
                _avoid_name_clash(cls, attribute)
                tools[attribute] = declared
            elif attribute in tools and tool_of(getattr(bases, attribute, None)):
                del tools[attribute]  # Overridden by something that is not a tool.
        _check_unique_names(cls, tools.values())
        cls._tools = tools


def declared_tools(member: Member | type[Member]) -> list[ToolMethod]:
    """The `@tool` methods of an agent or extension, inherited ones included."""
    return list(member._tools.values())


def _inherited_tools(cls: type[Member]) -> dict[str, ToolMethod]:
    """The tools of a class's bases, by attribute. A base may be a mixin that is no `Member`."""
    tools: dict[str, ToolMethod] = {}
    for base in reversed(cls.__mro__[1:]):
        for attribute, member in vars(base).items():
            if declared := tool_of(member):
                tools[attribute] = declared
        tools |= vars(base).get("_tools", {})
    return tools


def _check_unique_names(cls: type[Member], tools: Iterable[ToolMethod]) -> None:
    names = [declared.name for declared in tools]
    for name in names:
        if names.count(name) > 1:
            raise PluginError(f"{cls.__name__} has two tools named '{name}'. Rename one.")


def _avoid_name_clash(cls: type[Member], attribute: str) -> None:
    """Keep a tool's method from hiding an attribute that the host uses."""
    if attribute in _SET_BY_HOST:
        raise PluginError(
            f"The tool {cls.__name__}.{attribute} would hide self.{attribute}. "
            f'Give the method another name, and mark it @tool(name="{attribute}").'
        )
    bases = super(cls, cls)
    inherited = getattr(bases, attribute, None)
    if is_optional(inherited):
        return  # The host knows such a method from a tool, and the agent's own code may call it.
    is_host_member = hasattr(bases, attribute) and not tool_of(inherited)
    if is_host_member or attribute in Options.model_fields:
        # A tool called `check` or `model` is a tool only: the host must not mistake it for those.
        delattr(cls, attribute)
