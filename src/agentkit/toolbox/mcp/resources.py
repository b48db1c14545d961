"""The two tools with which the model lists and reads a server's resources."""

from agentkit.asking import Answer
from agentkit.errors import ToolError
from agentkit.spec.tools import Output
from agentkit.toolbox.mcp.connection import Connection
from agentkit.toolbox.mcp.content import output_of
from agentkit.toolbox.mcp.listing import fetch_resources, fetch_templates
from agentkit.toolbox.methods import full_name
from agentkit.toolbox.tool import Arguments, Tool

_TEMPLATES_HEADING = "Templates. Fill in each part in braces, and read the address that results:"


def resource_tools(connection: Connection) -> list[Tool]:
    async def list_resources(_arguments: Arguments, _answer: Answer | None) -> Output:
        resources = await connection.request(fetch_resources)
        templates = await connection.request(fetch_templates)
        lines = []
        for resource in resources.entries:
            lines.append(f"{resource.uri} {resource.description or resource.name}")
        if templates.entries:
            lines.append(_TEMPLATES_HEADING)
        for template in templates.entries:
            lines.append(f"{template.uri_template} {template.description or template.name}")
        return Output("\n".join([*lines, *resources.left_out, *templates.left_out]))

    async def read_resource(arguments: Arguments, _answer: Answer | None) -> Output:
        result = await connection.request(lambda client: client.read_resource(arguments["uri"]))
        return output_of(result.contents)

    listing = Tool(
        name=full_name(connection.name, "list_resources"),
        effect="read",
        run=list_resources,
        description="List the documents that this server holds, and its templates for more.",
        schema={"type": "object", "properties": {}},
        is_untrusted=True,
    )
    reading = Tool(
        name=full_name(connection.name, "read_resource"),
        effect="read",
        run=read_resource,
        description="Read one of this server's documents.",
        schema={"type": "object", "properties": {"uri": {"type": "string"}}, "required": ["uri"]},
        validate=_require_uri,
        is_untrusted=True,
    )
    return [listing, reading]


def _require_uri(arguments: Arguments) -> None:
    if not isinstance(arguments.get("uri"), str):
        raise ToolError("Invalid arguments. uri: Give the document's address.")
