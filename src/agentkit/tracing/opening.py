"""Choosing a session's tracer."""

from collections.abc import Callable, Mapping

from agentkit.errors import describe
from agentkit.events import Usage
from agentkit.tracing.environment import is_installed, is_wanted
from agentkit.tracing.tracer import Tracer


def make_tracer(env: Mapping[str, str], usage_so_far: Usage, warn: Callable[[str], None]) -> Tracer:
    """A tracer that exports, if the environment asks for one and the extra is installed."""
    if not (is_wanted(env) and is_installed()):
        return Tracer()
    try:
        from agentkit.tracing.spans import SpanTracer

        return SpanTracer(env, usage_so_far)
    except Exception as error:  # The library raises for a wrong variable. That must stop no run.
        warn(f"No trace is sent. Check the OTEL_* variables. {describe(error)}")
        return Tracer()
