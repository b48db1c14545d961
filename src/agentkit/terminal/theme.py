"""How things look, by role."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from agentkit.runs.journal import inert

if TYPE_CHECKING:
    from rich.theme import Theme

# The terminal's own palette, less white, black and yellow, so that light and dark both read well.
DEFAULT_THEME = {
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
    theme: Mapping[str, str] = field(default_factory=dict)

    def words(self, text: str) -> str:
        """Text that is ready to show."""
        return inert(text)

    def rich_theme(self) -> "Theme":
        from rich.theme import Theme

        roles = {**DEFAULT_THEME, **self.theme}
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
