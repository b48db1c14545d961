"""The OpenAPI description, made from the endpoints."""

import inspect
import re
from collections.abc import Sequence
from importlib.metadata import version
from typing import Any

from pydantic import TypeAdapter
from pydantic.json_schema import JsonSchemaMode

from agentkit.serve.responses import Cursor, Failure
from agentkit.serve.routing import Endpoint

Schemas = dict[tuple[Any, JsonSchemaMode], dict[str, Any]]
"""The schema of each shape, which refers to the description's components."""


def describe_api(endpoints: Sequence[Endpoint], prefix: str) -> dict[str, Any]:
    """`prefix` is the path under which the app is mounted, if it is."""
    shapes: dict[Any, JsonSchemaMode] = {Failure: "serialization"}
    for endpoint in endpoints:
        if endpoint.body:
            shapes[endpoint.body] = "validation"
        if not isinstance(endpoint.returns, str):
            shapes[endpoint.returns] = "serialization"
    schemas, components = TypeAdapter.json_schemas(
        [(shape, mode, TypeAdapter(shape)) for shape, mode in shapes.items()],
        ref_template="#/components/schemas/{model}",
    )
    paths: dict[str, dict[str, Any]] = {}
    for endpoint in endpoints:
        methods = paths.setdefault(endpoint.path, {})
        methods[endpoint.method.lower()] = _operation(endpoint, schemas)
    paths["/health"]["get"]["security"] = []
    return {
        "openapi": "3.1.0",
        "info": {"title": "agentkit", "version": version("agentkit-host")},
        "servers": [{"url": prefix or "/"}],
        "security": [{"token": []}],
        "paths": paths,
        "components": {
            "schemas": components["$defs"],
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


def _operation(endpoint: Endpoint, schemas: Schemas) -> dict[str, Any]:
    if isinstance(endpoint.returns, str):
        content = {endpoint.returns: {"schema": {"type": "string"}}}
    else:
        content = _json(schemas[endpoint.returns, "serialization"])
    status = "202" if endpoint.returns is Cursor else "200"
    failure = _json(schemas[Failure, "serialization"])
    operation: dict[str, Any] = {
        "operationId": endpoint.handler.__name__,
        "summary": inspect.getdoc(endpoint.handler),
        "parameters": _parameters(endpoint),
        "responses": {
            status: {"description": "Success.", "content": content},
            "default": {"description": "A refusal or a failure.", "content": failure},
        },
    }
    if endpoint.needs:
        operation["security"] = [{"token": [endpoint.needs]}]
    if endpoint.body:
        body = _json(schemas[endpoint.body, "validation"])
        operation["requestBody"] = {"required": True, "content": body}
    return operation


def _parameters(endpoint: Endpoint) -> list[dict[str, Any]]:
    parameters = []
    for name in re.findall(r"{(\w+)}", endpoint.path):
        parameters.append(
            {"name": name, "in": "path", "required": True, "schema": {"type": "string"}}
        )
    for name in endpoint.query:
        parameters.append({"name": name, "in": "query", "schema": {"type": "integer"}})
    for name in endpoint.text_query:
        parameters.append({"name": name, "in": "query", "schema": {"type": "string"}})
    return parameters


def _json(schema: dict[str, Any]) -> dict[str, Any]:
    return {"application/json": {"schema": schema}}
