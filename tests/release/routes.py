"""Describes the HTTP API, by asking a real `agentkit serve` on loopback."""

import os
import re
import shutil
import subprocess
from contextlib import contextmanager

import httpx2
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from tests.release.compare import alternative, literal
from tests.support.command import PROGRAM, REPO

TOKEN = "release-test"
AUTHORIZATION = {"Authorization": f"Bearer {TOKEN}"}
MCP_GREETING = {
    "jsonrpc": "2.0",
    "id": 1,
    "method": "initialize",
    "params": {
        "protocolVersion": "2025-06-18",
        "capabilities": {},
        "clientInfo": {"name": "test", "version": "1"},
    },
}
PYTHON_NAMES = {
    "string": "str",
    "integer": "int",
    "number": "float",
    "boolean": "bool",
    "null": "None",
}


@contextmanager
def start_server(project):
    """The server's process. Its project has a run, as the WebSocket opens only for one."""
    shutil.copytree(REPO / "tests/samples/1/project/runs", project / ".agentkit/runs")
    with subprocess.Popen(
        [*PROGRAM, "serve", "--host", "127.0.0.1", "--port", "0"],
        cwd=project,
        env={**os.environ, "AGENTKIT_TOKEN": TOKEN},
        stdout=subprocess.PIPE,
        text=True,
    ) as server:
        try:
            yield server
        finally:
            server.kill()


def describe_routes(server):
    address = _read_address(server)
    with httpx2.Client(
        base_url=f"http://{address}", headers=AUTHORIZATION, timeout=30, trust_env=False
    ) as http:
        routes = describe_openapi(http.get("/openapi.json").raise_for_status().json())
        routes["GET /openapi.json"] = {}
        if http.get("/").is_success:
            routes["GET /"] = {}
        accept = {"Accept": "application/json, text/event-stream"}
        if http.post("/mcp", json=MCP_GREETING, headers=accept).is_success:
            routes["POST /mcp"] = {}
    if _opens(f"ws://{address}/v1/runs/last/events"):
        routes["WebSocket /v1/runs/{}/events"] = {}
    return routes


def _read_address(server):
    for line in server.stdout:
        if found := re.search(r"127\.0\.0\.1:\d+", line):
            return found[0]
    raise AssertionError("`agentkit serve` ended before it printed its address.")


def _opens(url):
    try:
        with connect(url, additional_headers=AUTHORIZATION, proxy=None, close_timeout=0):
            return True
    except InvalidStatus:
        return False


def describe_openapi(document):
    schemas = Schemas(document["components"]["schemas"])
    routes = {}
    for path, operations in document["paths"].items():
        pattern = re.sub(r"{\w+}", "{}", path)  # No client sends a path parameter's name.
        for method, operation in operations.items():
            routes[f"{method.upper()} {pattern}"] = _operation(operation, schemas)
    return routes


def _operation(operation, schemas):
    parts = {}
    for parameter in operation.get("parameters", ()):
        if parameter["in"] != "path":
            entry = schemas.field(parameter["schema"], parameter.get("required", False))
            parts[f"{parameter['in']} {parameter['name']}"] = entry
    if "requestBody" in operation:
        body = operation["requestBody"]["content"]["application/json"]["schema"]
        for name, entry in schemas.fields(body).items():
            parts[f"body {name}"] = entry
    return {"parts": parts}


class Schemas:
    """Describes JSON schemas by their content, so that the names of components do not matter."""

    def __init__(self, components):
        self._components = components
        self._open = []

    def field(self, schema, is_required):
        entry = {"required": is_required, "accepts": self._type(schema)}
        if "default" in schema:
            entry["default"] = repr(schema["default"])
        if fields := self.fields(schema):
            entry["parts"] = fields
        return entry

    def fields(self, schema):
        """The fields of the first object that the schema allows, alone or in a list."""
        schema = self._resolve(schema)
        if "items" in schema:
            return self.fields(schema["items"])
        for choice in _choices(schema):
            if fields := self.fields(choice):
                return fields
        if "properties" not in schema or schema in self._open:
            return {}

        self._open.append(schema)
        fields = {}
        for name, field in schema["properties"].items():
            fields[name] = self.field(field, name in schema.get("required", ()))
        if schema.get("additionalProperties") is not False:
            fields["(any other field)"] = {}
        self._open.pop()
        return fields

    def _type(self, schema):
        schema = self._resolve(schema)
        if choices := _choices(schema):
            alternatives = []
            for choice in choices:
                alternatives += self._type(choice)
            return alternatives
        if "const" in schema:
            return [literal(schema["const"])]
        if "enum" in schema:
            return [literal(value) for value in schema["enum"]]

        name = schema.get("type", "Any")
        if name == "array":
            return [alternative("list", self._type(schema.get("items", {})))]
        if "properties" in schema:
            return [alternative("fields")]
        if name == "object":
            return [alternative("dict", self._type(schema.get("additionalProperties", {})))]
        return [alternative(PYTHON_NAMES.get(name, name))]

    def _resolve(self, schema):
        if isinstance(schema, bool):
            return {}
        if "$ref" in schema:
            return self._components[schema["$ref"].rpartition("/")[2]]
        return schema


def _choices(schema):
    return schema.get("anyOf") or schema.get("oneOf") or []
