"""Passing a request on to a local server that speaks the Messages API itself."""

from collections.abc import AsyncIterator
from typing import Any

import httpx2
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse

from agentkit.messages_api import KEY_HEADER, encode_event
from agentkit.project.secrets.provider import OwnServer
from agentkit.translator.upstream import MAX_REPLY_BYTES, Upstream, broke_off, read_body

# Those of the connection to the engine, and the key that is only good there.
_OWN_HEADERS = (
    *("host", "connection", "content-length", "content-type", "transfer-encoding"),
    *("accept-encoding", KEY_HEADER),
)


class RelayUpstream(Upstream):
    """Sends the engine's request with its headers, and gives back the reply as it comes."""

    def __init__(self, server: OwnServer) -> None:
        super().__init__(server, "/v1/messages")

    async def answer(self, body: dict[str, Any], request: Request) -> Response:
        headers = {}
        for name, value in request.headers.items():
            if name not in _OWN_HEADERS:
                headers[name] = value
        response = await self._send(body, headers)
        media_type = response.headers.get("content-type")
        if body.get("stream"):
            return StreamingResponse(_pieces(response), media_type=media_type)
        try:
            return Response(await read_body(response, MAX_REPLY_BYTES), media_type=media_type)
        except httpx2.HTTPError as error:
            raise broke_off(error) from None
        finally:
            await response.aclose()


async def _pieces(response: httpx2.Response) -> AsyncIterator[bytes]:
    try:
        async for piece in response.aiter_bytes():
            yield piece
    except httpx2.HTTPError as error:
        yield b"\n\n" + encode_event(broke_off(error).as_event())
    finally:
        await response.aclose()
