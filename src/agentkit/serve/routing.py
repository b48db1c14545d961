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
    method: str
    path: str
    handler: Callable[..., Awaitable[Any]]
    body: type[BaseModel] | None = None
    query: Sequence[str] = ()

    def route(self) -> Route:
        async def respond(request: Request) -> Response:
            try:
                answer = await self.handler(request, *await self._parsed(request))
            except AgentkitError as error:
                return _response_to(error)
            if isinstance(answer, Response):
                return answer
            is_cursor = isinstance(answer, EventCursor)
            content = json.dumps(asdict(answer) if is_cursor else answer)
            return Response(content, 202 if is_cursor else 200, media_type="application/json")

        return Route(self.path, respond, methods=[self.method])

    async def _parsed(self, request: Request) -> list[BaseModel]:
        if self.body is None:
            return []
        try:
            return [self.body.model_validate_json(await request.body() or b"{}")]
        except ValidationError as error:
            raise RefusalError(
                400, explain(error, self.body, lambda at: dotted(at) or "body")
            ) from None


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
    bodies = dict.fromkeys(e.body for e in endpoints if e.body)
    refs, schemas = models_json_schema(
        [(b, "validation") for b in bodies], ref_template="#/components/schemas/{model}"
    )
    paths: dict[str, dict[str, Any]] = {}
    for endpoint in endpoints:
        operation = paths.setdefault(endpoint.path, {})[endpoint.method.lower()] = _operation(
            endpoint
        )
        if endpoint.body:
            content = {"application/json": {"schema": refs[endpoint.body, "validation"]}}
            operation["requestBody"] = {"required": True, "content": content}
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
    in_path = [
        {"name": n, "in": "path", "required": True, "schema": {"type": "string"}}
        for n in re.findall(r"{(\w+)}", endpoint.path)
    ]
    in_query = [{"name": n, "in": "query", "schema": {"type": "integer"}} for n in endpoint.query]
    starts_a_turn = inspect.signature(endpoint.handler).return_annotation is EventCursor
    success = (
        {"202": {"description": "`run`, and the event id `after` which the turn's events come."}}
        if starts_a_turn
        else {"200": {"description": "As the summary says."}}
    )
    return {
        "operationId": endpoint.handler.__name__,
        "summary": inspect.getdoc(endpoint.handler),
        "parameters": in_path + in_query,
        "responses": {
            **success,
            "default": {"description": "`error`, with its `message` and `type`."},
        },
    }
