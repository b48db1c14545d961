"""Choosing a session's tracer."""

from collections.abc import Mapping

from agentkit.events import Usage
from agentkit.tracing.environment import is_installed, is_wanted
from agentkit.tracing.tracer import Tracer


def make_tracer(env: Mapping[str, str], usage_so_far: Usage) -> Tracer:
    """A tracer that exports, if the environment asks for one and the extra is installed."""
    if not (is_wanted(env) and is_installed()):
        return Tracer()
    from agentkit.tracing.spans import SpanTracer

    return SpanTracer(env, usage_so_far)
