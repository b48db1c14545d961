"""Endpoints, declared once for both Starlette and the OpenAPI description."""

import json
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from pydantic import BaseModel, ValidationError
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
from agentkit.serve.callers import caller_of
from agentkit.serve.guard import error_response
from agentkit.serve.pool import EventCursor
from agentkit.spec.settings import Ability


@dataclass(frozen=True)
class Endpoint:
    """One route: who may call it, its handler, and the shapes of what it takes and gives."""

    method: str
    path: str
    needs: Ability | None
    """What a token must have in its `can`. With None, any token will do."""
    handler: Callable[..., Awaitable[Any]]
    returns: Any
    """The type of its JSON, or else its media type."""
    body: type[BaseModel] | None = None
    query: Sequence[str] = ()
    """The names of its query parameters that are whole numbers."""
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
        if self.needs:
            caller_of(request).require(self.needs)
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
