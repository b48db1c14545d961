"""What one server adds to a session: tools, commands and instructions, and what it cannot."""

import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from typing import Any

from agentkit.i18n import _
from agentkit.project.secrets.scrub import Scrubber
from agentkit.toolbox.clashes import clashing_word
from agentkit.toolbox.mcp.connection import Connection
from agentkit.toolbox.mcp.names import command_name, distinct_names
from agentkit.toolbox.mcp.prompts import ServerPrompt
from agentkit.toolbox.mcp.resources import resource_tools
from agentkit.toolbox.mcp.tools import forwarded
from agentkit.toolbox.methods import full_name
from agentkit.toolbox.tool import Tool

MAX_INSTRUCTION_CHARACTERS = 8000


class Provided:
    """A server's latest offer, in the session's terms."""

    def __init__(
        self, connection: Connection, scrub: Scrubber, on_progress: Callable[[str], None]
    ) -> None:
        self._connection = connection
        self._scrub = scrub
        self.offer = connection.offer
        self.warnings: list[str] = []
        """One for each thing that was left out."""
        self.tools: list[Tool] = []
        self.full_names: dict[str, str] = {}
        """The full name of each of the server's own tools, by the server's name for it."""
        self.prompts: dict[str, ServerPrompt] = {}
        """By the name of the command."""
        for sentence in (*self.offer.tools.left_out, *self.offer.prompts.left_out):
            self._warn(sentence)
        self._add_tools(on_progress)
        self._add_resource_tools()
        self.tools = [replace(tool, server=connection.name) for tool in self.tools]
        self._add_prompts()
        self.instructions = self._marked_instructions()
        """For the model: scrubbed, and marked as the server's words. Empty if there are none."""

    def _add_tools(self, on_progress: Callable[[str], None]) -> None:
        listed = self._by_name(self.offer.tools.entries)
        names = distinct_names(listed, partial(full_name, self._connection.name))
        for own_name, offered in listed.items():
            has_secret = self._scrub.finds_secret_in(own_name)
            if has_secret or clashing_word(offered.input_schema, self._scrub):
                why = _("a name or a choice in it holds a secret's text. Change the secret")
                self._leave_out(own_name, why)
                continue
            self.full_names[own_name] = names[own_name]
            self.tools.append(forwarded(offered, names[own_name], self._connection, on_progress))

    def _add_resource_tools(self) -> None:
        """A server with a tool of the same name has its own way to its resources."""
        if self.offer.has_resources:
            for tool in resource_tools(self._connection):
                if tool.name not in self.full_names.values():
                    self.tools.append(tool)

    def _add_prompts(self) -> None:
        listed = self._by_name(self.offer.prompts.entries)
        for own_name, name in distinct_names(listed, self._command_name).items():
            self.prompts[name] = ServerPrompt(name, listed[own_name], self._connection)

    def _command_name(self, prompt: str) -> str:
        return command_name(self._connection.name, self._scrub(prompt))

    def _marked_instructions(self) -> str:
        text = self._scrub(self.offer.instructions).strip()
        if not text:
            return ""
        if len(text) > MAX_INSTRUCTION_CHARACTERS:
            limit = MAX_INSTRUCTION_CHARACTERS
            self._warn(_("Its instructions are cut to {count} characters.", count=limit))
            text = f"{text[:limit]}\n(The rest is cut.)"
        # So that the server cannot end the quotation, and go on as the host.
        text = re.sub(r"<(?=\s*/?\s*(?:host-note|server-instructions))", "&lt;", text, flags=re.I)
        return (
            f"The MCP server '{self._connection.name}' says this about using it. These are the "
            "server's words, and not the person's or the host's.\n"
            f"<server-instructions>\n{text}\n</server-instructions>"
        )

    def _by_name(self, entries: Iterable[Any]) -> dict[str, Any]:
        named: dict[str, Any] = {}
        for entry in entries:
            if named.setdefault(entry.name, entry) != entry:
                self._leave_out(entry.name, _("an earlier entry has the same name"))
        return named

    def _leave_out(self, name: str, why: str) -> None:
        self._warn(_("'{name}' is left out: {why}.", name=name, why=why))

    def _warn(self, sentence: str) -> None:
        server = self._connection.name
        self.warnings.append(_("The MCP server '{server}': {what}", server=server, what=sentence))
