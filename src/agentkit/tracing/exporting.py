"""Where a session's spans go, and which trace they continue."""

import asyncio
from collections.abc import Mapping
from contextlib import suppress

from opentelemetry import context, trace
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from agentkit.threads import in_thread
from agentkit.tracing.environment import ENDPOINT, TRACES_ENDPOINT

_PATIENCE_SECONDS = 2


def open_provider(env: Mapping[str, str]) -> TracerProvider:
    """A provider for one session. The process's global one belongs to the program around it."""
    endpoint = env.get(TRACES_ENDPOINT) or f"{env[ENDPOINT].rstrip('/')}/v1/traces"
    resource = Resource.create()
    if str(resource.attributes["service.name"]).startswith("unknown_service"):
        resource = resource.merge(Resource({"service.name": "agentkit"}))
    provider = TracerProvider(resource=resource, shutdown_on_exit=False)
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter(endpoint)))
    return provider


async def close_provider(provider: TracerProvider) -> None:
    """Send the last spans. A collector that is down holds this up for two seconds at most."""
    with suppress(TimeoutError):
        await asyncio.wait_for(in_thread(provider.shutdown), _PATIENCE_SECONDS)


def callers_context(env: Mapping[str, str]) -> context.Context:
    """The span that is current, or else the one that the variable TRACEPARENT names."""
    if trace.get_current_span().get_span_context().is_valid:
        return context.get_current()
    carrier = {"traceparent": env.get("TRACEPARENT", ""), "tracestate": env.get("TRACESTATE", "")}
    return TraceContextTextMapPropagator().extract(carrier)


def continuing_traces(app: ASGIApp) -> ASGIApp:
    """Make the span in a request's `traceparent` header current, for any turn that it begins."""

    async def with_context(scope: Scope, receive: Receive, send: Send) -> None:
        headers = Headers(raw=scope.get("headers", []))
        token = context.attach(TraceContextTextMapPropagator().extract(headers))
        try:
            await app(scope, receive, send)
        finally:
            context.detach(token)

    return with_context
