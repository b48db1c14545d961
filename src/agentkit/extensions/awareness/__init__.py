"""What an agent knows of itself."""

from dataclasses import asdict
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

from agentkit import tool
from agentkit.extending import Extension
from agentkit.i18n import _


class Awareness(Extension):
    """Tells the model which agent it is, and how its session is set up."""

    plugin_root = Path(__file__).with_name("plugin")

    def prompt(self) -> str:
        docstring = type(self.agent).__doc__ or ""
        first_paragraph = docstring.strip().partition("\n\n")[0]
        about = " ".join(first_paragraph.split())
        return (
            f"# You\nYou are '{self.agent.name}'{self._version()}, an agentkit agent. {about} "
            "Call about_me before you say what you can do."
        )

    @tool(effect="read", label=lambda args: _("Look at its own set-up"))
    async def about_me(self) -> dict[str, Any]:
        """Your present mode, tools, extensions, subagents, commands and usage, and your guide."""
        status = asdict(self.session.status())
        extensions = {}
        for name, why_off in status["extensions"].items():
            extensions[name] = f"off: {why_off}" if why_off else "on"
        return {**status, "extensions": extensions, "guide": self.agent.help_guide}

    def _version(self) -> str:
        """The agent's distribution and its version in brackets, if a plugin provides it."""
        package = type(self.agent).__module__.partition(".")[0]
        for entry in entry_points(group="agentkit"):
            if entry.dist and entry.module.partition(".")[0] == package:
                return f" ({entry.dist.name} {entry.dist.version})"
        return ""
