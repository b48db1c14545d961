"""Endpoints, declared once for both Starlette and the OpenAPI description."""

import inspect
import json
import re
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import asdict, dataclass
from importlib.metadata import version
from typing import Any

from pydantic import BaseModel, ValidationError
from pydantic.json_schema import models_json_schema
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from agentkit.errors import (
    AgentkitError,
    ProviderError,
    RunBusyError,
    StaleQuestionError,
    UsageError,
)
from agentkit.project.config.mistakes import dotted, explain
from agentkit.serve.bodies import RefusalError
from agentkit.serve.guard import error_response
from agentkit.serve.pool import EventCursor


@dataclass(frozen=True)
class Endpoint:
    """One route: its handler, the model of its body, and the names of its query parameters."""

    method: str
    path: str
    handler: Callable[..., Awaitable[Any]]
    body: type[BaseModel] | None = None
    query: Sequence[str] = ()
    """Those that are whole numbers."""
    text_query: Sequence[str] = ()

    def route(self) -> Route:
        """The Starlette route. It parses the body, and turns results and errors into responses."""

        async def respond(request: Request) -> Response:
            try:
                answer = await self._call_handler(request)
            except AgentkitError as error:
                return _response_to(error)
            if isinstance(answer, Response):
                return answer
            if isinstance(answer, EventCursor):
                return Response(json.dumps(asdict(answer)), 202, media_type="application/json")
            return Response(json.dumps(answer), 200, media_type="application/json")

        return Route(self.path, respond, methods=[self.method])

    async def _call_handler(self, request: Request) -> Any:
        if self.body is None:
            return await self.handler(request)
        content = await request.body()
        try:
            body = self.body.model_validate_json(content or b"{}")
        except ValidationError as error:
            message = explain(error, self.body, lambda location: dotted(location) or "body")
            raise RefusalError(400, message) from None
        return await self.handler(request, body)


def _response_to(error: AgentkitError) -> Response:
    match error:
        case RefusalError():
            return error_response(error.status, str(error))
        case StaleQuestionError():
            return error_response(409, str(error), "stale_question")
        case RunBusyError():
            return error_response(409, str(error), "run_busy")
        case UsageError():
            return error_response(400, str(error))
        case ProviderError():
            return error_response(502, str(error))
    return error_response(500, str(error))


def describe_api(endpoints: Sequence[Endpoint]) -> dict[str, Any]:
    """The OpenAPI description of the endpoints."""
    bodies = dict.fromkeys(endpoint.body for endpoint in endpoints if endpoint.body)
    refs, schemas = models_json_schema(
        [(body, "validation") for body in bodies], ref_template="#/components/schemas/{model}"
    )
    paths: dict[str, dict[str, Any]] = {}
    for endpoint in endpoints:
        operation = _operation(endpoint)
        if endpoint.body:
            content = {"application/json": {"schema": refs[endpoint.body, "validation"]}}
            operation["requestBody"] = {"required": True, "content": content}
        methods = paths.setdefault(endpoint.path, {})
        methods[endpoint.method.lower()] = operation
    paths["/health"]["get"]["security"] = []
    return {
        "openapi": "3.1.0",
        "info": {"title": "agentkit", "version": version("agentkit-host")},
        "security": [{"token": []}],
        "paths": paths,
        "components": {
            "schemas": schemas["$defs"],
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


def _operation(endpoint: Endpoint) -> dict[str, Any]:
    """An endpoint's OpenAPI operation, without its request body."""
    parameters = []
    for name in re.findall(r"{(\w+)}", endpoint.path):
        parameters.append(
            {"name": name, "in": "path", "required": True, "schema": {"type": "string"}}
        )
    for name in endpoint.query:
        parameters.append({"name": name, "in": "query", "schema": {"type": "integer"}})
    for name in endpoint.text_query:
        parameters.append({"name": name, "in": "query", "schema": {"type": "string"}})

    responses = {}
    starts_a_turn = inspect.signature(endpoint.handler).return_annotation is EventCursor
    if starts_a_turn:
        responses["202"] = {
            "description": "`run`, and the event id `after` which the turn's events come."
        }
    else:
        responses["200"] = {"description": "As the summary says."}
    responses["default"] = {"description": "`error`, with its `message` and `type`."}
    return {
        "operationId": endpoint.handler.__name__,
        "summary": inspect.getdoc(endpoint.handler),
        "parameters": parameters,
        "responses": responses,
    }
