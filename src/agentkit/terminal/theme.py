"""The theme, which gives a style to each role that text can have, such as `error`."""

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
    """The language and the theme that output is shown in."""

    language: str | None = None
    theme: "Mapping[Role, str]" = field(default_factory=dict)

    @classmethod
    def of(cls, settings: "Settings") -> Self:
        return cls(settings.language, settings.theme)

    def words(self, text: str) -> str:
        """Translate text, and make its control characters harmless."""
        return inert(translate(text, self.language))

    def rich_theme(self) -> "Theme":
        """A style for each role, and markdown styles to match."""
        from rich.theme import Theme

        theme = {**DEFAULT_THEME, **self.theme}
        roles = {str(role): style for role, style in theme.items()}
        accent = roles["accent"]
        return Theme(
            {
                **roles,
                "markdown.h1": f"bold {accent}",
                "markdown.h2": f"bold {accent}",
                "markdown.h3": f"bold {accent}",
                "markdown.h4": f"bold {accent}",
                "markdown.code": roles["code"],
                "markdown.item.bullet": accent,
                "markdown.item.number": accent,
                "markdown.block_quote": "italic",
                "markdown.link": "underline",
                "markdown.link_url": "underline",
            }
        )
