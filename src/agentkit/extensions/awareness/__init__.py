"""What an agent knows of itself."""

from dataclasses import asdict
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

from agentkit import tool
from agentkit.extending import Extension
from agentkit.i18n import _


class Awareness(Extension):
    plugin_root = Path(__file__).with_name("plugin")

    def prompt(self) -> str:
        about = " ".join((type(self.agent).__doc__ or "").strip().partition("\n\n")[0].split())
        return (
            f"# You\nYou are '{self.agent.name}'{self._version()}, an agentkit agent. {about} "
            "Call about_me before you say what you can do."
        )

    @tool(effect="read", label=lambda a: _("Look at its own set-up"))
    async def about_me(self) -> dict[str, Any]:
        """Your present mode, tools, extensions, subagents, commands and usage, and your guide."""
        status = asdict(self.session.status())
        extensions = {
            name: f"off: {why}" if why else "on" for name, why in status["extensions"].items()
        }
        return {**status, "extensions": extensions, "guide": self.agent.help_guide}

    def _version(self) -> str:
        package = type(self.agent).__module__.partition(".")[0]
        for entry in entry_points(group="agentkit"):
            if entry.dist and entry.module.partition(".")[0] == package:
                return f" ({entry.dist.name} {entry.dist.version})"
        return ""
