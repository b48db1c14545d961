"""What a server lists. An entry that is malformed costs only itself."""

import json
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from mcp import Client, MCPError, types
from mcp.shared.inbound import find_invalid_x_mcp_header
from mcp_types.methods import validate_server_result
from mcp_types.version import MODERN_PROTOCOL_VERSIONS
from pydantic import ValidationError

from agentkit.i18n import _

MAX_PAGES = 100
MAX_SCHEMA_DEPTH = 64

# The field of each listing's result that holds its entries.
_FIELDS = {
    "tools/list": "tools",
    "prompts/list": "prompts",
    "resources/list": "resources",
    "resources/templates/list": "resourceTemplates",
}
# The key in a page's `_meta` under which the middleware says what it took out.
_LEFT_OUT = "agentkit/left-out"


@dataclass(frozen=True)
class Listing:
    """The entries of all a listing's pages."""

    entries: Sequence[Any] = ()
    left_out: Sequence[str] = ()
    """A sentence for each entry or page that is missing, which says why."""


@dataclass(frozen=True)
class Offer:
    """What a server offered when it was last asked."""

    instructions: str = ""
    tools: Listing = Listing()
    prompts: Listing = Listing()
    has_resources: bool = False


async def fetch_offer(client: Client) -> Offer:
    """Ask for the tools and the prompts. A server that cannot list its prompts keeps its tools."""
    capabilities = client.server_capabilities
    tools = Listing()
    prompts = Listing()
    if capabilities.tools:
        tools = await _fetch(client.list_tools, "tools")
    if capabilities.prompts:
        prompts = await _fetch_if_able(client.list_prompts, "prompts")
    return Offer(client.instructions or "", tools, prompts, capabilities.resources is not None)


async def fetch_resources(client: Client) -> Listing:
    return await _fetch_if_able(client.list_resources, "resources")


async def fetch_templates(client: Client) -> Listing:
    return await _fetch_if_able(client.list_resource_templates, "resource_templates")


async def drop_malformed_entries(
    message: Any, send: Callable[[Any], Awaitable[dict[str, Any]]]
) -> dict[str, Any]:
    """Client middleware that takes out the entries for which the library would refuse a page."""
    page = await send(message)
    field = _FIELDS.get(message.method)
    if field is None or not isinstance(page.get(field), list):
        return page
    version = message.context.protocol_version
    kept = []
    left_out = []
    for entry in page[field]:
        problem = None
        if field == "tools" and isinstance(entry, dict):
            entry = _mended(entry)
            problem = _schema_problem(entry["inputSchema"], version)
        problem = problem or _entry_problem(message.method, version, page, entry)
        if problem:
            left_out.append(_("'{name}' is left out: {why}.", name=_name_of(entry), why=problem))
        else:
            kept.append(entry)
    return {**page, field: kept, "_meta": {_LEFT_OUT: left_out}}


async def _fetch(fetch_page: Callable[..., Awaitable[Any]], field: str) -> Listing:
    """Fetch a listing's pages, up to a limit in case it never ends."""
    entries = []
    left_out = []
    cursors = [None]
    while True:
        page = await fetch_page(cursor=cursors[-1])
        entries += getattr(page, field)
        left_out += page.meta[_LEFT_OUT]
        if not page.next_cursor:
            return Listing(entries, left_out)
        if page.next_cursor in cursors or len(cursors) == MAX_PAGES:
            cut = _(
                "Its list of {what} does not end, so only {count} pages were read.",
                what=field,
                count=len(cursors),
            )
            return Listing(entries, [*left_out, cut])
        cursors.append(page.next_cursor)


async def _fetch_if_able(fetch_page: Callable[..., Awaitable[Any]], field: str) -> Listing:
    """The same, or else an empty listing that says why. Many servers lack one of the methods."""
    try:
        return await _fetch(fetch_page, field)
    except MCPError as error:
        if error.code == types.CONNECTION_CLOSED:
            raise
        if error.code == types.METHOD_NOT_FOUND:
            return Listing()
        why = error.message
    except ValidationError as error:
        why = _first_mistake(error)
    return Listing((), [_("Its {what} could not be listed: {why}", what=field, why=why)])


def _mended(tool: dict[str, Any]) -> dict[str, Any]:
    """A tool without the slips that leave its meaning plain, such as a schema with no `type`."""
    schema = tool.get("inputSchema") or {}
    if isinstance(schema, dict):
        schema = {"type": "object", **schema}
        schema["properties"] = _mended_parameters(schema.get("properties") or {})  # PHP has `[]`.
        if not isinstance(schema.get("required", []), list):  # In draft 3 it is a boolean.
            del schema["required"]
    mended = {**tool, "inputSchema": schema}
    if isinstance(tool.get("outputSchema"), dict) and tool["outputSchema"].get("type") != "object":
        del mended["outputSchema"]  # It only checks results, and the older protocols refuse it.
    return mended


def _mended_parameters(properties: Any) -> Any:
    """Describe each parameter whose schema is no schema, as in `{"size": "integer"}`."""
    if not isinstance(properties, dict):
        return properties
    mended = dict(properties)
    for name, parameter in properties.items():
        if not isinstance(parameter, dict | bool):
            mended[name] = {"description": json.dumps(parameter, ensure_ascii=False)}
    return mended


def _schema_problem(schema: Any, version: str) -> str | None:
    if _depth(schema) > MAX_SCHEMA_DEPTH:
        return f"its schema is nested more than {MAX_SCHEMA_DEPTH} deep"
    if version in MODERN_PROTOCOL_VERSIONS:
        return find_invalid_x_mcp_header(schema)  # The library would drop it without a word.
    return None


def _entry_problem(method: str, version: str, page: dict[str, Any], entry: Any) -> str | None:
    try:
        validate_server_result(method, version, {**page, _FIELDS[method]: [entry]})
    except ValidationError as error:
        return _first_mistake(error)
    return None


def _first_mistake(error: ValidationError) -> str:
    mistake = error.errors(include_input=False)[0]
    within_entry = ".".join(map(str, mistake["loc"][2:]))
    return f"{within_entry}: {mistake['msg']}".removeprefix(": ")


def _depth(value: Any) -> int:
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        return 1 + max(map(_depth, value), default=0)
    return 0


def _name_of(entry: Any) -> str:
    with suppress(KeyError, TypeError):
        return str(entry["name"])
    return "?"
