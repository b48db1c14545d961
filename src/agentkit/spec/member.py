"""What agents and extensions share: tools, and a view of their session."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from agentkit.errors import PluginError
from agentkit.spec.settings import Options, Settings
from agentkit.spec.tools import ToolMethod, tool_of

if TYPE_CHECKING:
    from agentkit.spec.files import FileScope

_GIVEN = ("config", "settings", "run", "files")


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
    """Gathers the methods marked `@tool`. The host sets the attributes below."""

    settings: Settings
    run: RunInfo
    files: "FileScope"

    _tools: ClassVar[dict[str, ToolMethod]] = {}

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        tools: dict[str, ToolMethod] = {}
        for base in reversed(cls.__mro__[1:]):
            marked = {name: found for name, m in vars(base).items() if (found := tool_of(m))}
            tools |= marked | vars(base).get("_tools", {})
        for attribute, member in list(vars(cls).items()):
            if declared := tool_of(member):
                _make_way(cls, attribute)
                tools[attribute] = declared
            elif attribute in tools and tool_of(getattr(super(cls, cls), attribute, None)):
                del tools[attribute]  # Overridden by something that is not a tool.
        names = [declared.name for declared in tools.values()]
        if twice := next((name for name in names if names.count(name) > 1), None):
            raise PluginError(f"{cls.__name__} has two tools named '{twice}'. Rename one.")
        cls._tools = tools


def declared_tools(member: Member | type[Member]) -> list[ToolMethod]:
    return list(member._tools.values())


def _make_way(cls: type[Member], attribute: str) -> None:
    if attribute in _GIVEN:
        raise PluginError(
            f"The tool {cls.__name__}.{attribute} would hide self.{attribute}. "
            f'Give the method another name, and mark it @tool(name="{attribute}").'
        )
    bases = super(cls, cls)
    is_host_member = hasattr(bases, attribute) and not tool_of(getattr(bases, attribute))
    if is_host_member or attribute in Options.model_fields:
        # A tool called `check` or `model` is a tool only: the host must not mistake it for those.
        delattr(cls, attribute)
