"""How things look, by role."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Self

from agentkit.i18n import translate
from agentkit.inert import inert

if TYPE_CHECKING:
    from rich.theme import Theme

    from agentkit.spec.settings import Role, Settings

# The terminal's own palette, less white, black and yellow, so that light and dark both read well.
DEFAULT_THEME: "dict[Role, str]" = {
    "accent": "cyan",
    "person": "bold",
    "muted": "dim",
    "success": "green",
    "warning": "magenta",
    "error": "red",
    "code": "cyan",
}


@dataclass(frozen=True)
class Look:
    language: str | None = None
    theme: "Mapping[Role, str]" = field(default_factory=dict)

    @classmethod
    def of(cls, settings: "Settings") -> Self:
        return cls(settings.language, settings.theme)

    def words(self, text: str) -> str:
        """Text that is ready to show."""
        return inert(translate(text, self.language))

    def rich_theme(self) -> "Theme":
        from rich.theme import Theme

        roles = {str(role): style for role, style in {**DEFAULT_THEME, **self.theme}.items()}
        accent = roles["accent"]
        return Theme(
            {
                **roles,
                **{f"markdown.h{level}": f"bold {accent}" for level in range(1, 5)},
                "markdown.code": roles["code"],
                "markdown.item.bullet": accent,
                "markdown.item.number": accent,
                "markdown.block_quote": "italic",
                "markdown.link": "underline",
                "markdown.link_url": "underline",
            }
        )
