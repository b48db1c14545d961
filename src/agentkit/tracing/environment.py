"""Whether the environment asks for traces, and whether they can be sent."""

from collections.abc import Mapping
from importlib.util import find_spec

ENDPOINT = "OTEL_EXPORTER_OTLP_ENDPOINT"
TRACES_ENDPOINT = "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT"

_NOT_INSTALLED = (
    "An OpenTelemetry endpoint is set, but no trace is sent. "
    "Set OTEL_SDK_DISABLED=true, or add the otel extra."
)


def tracing_warnings(env: Mapping[str, str]) -> list[str]:
    """Why no trace is sent, though the environment asks for them."""
    if not is_wanted(env):
        return []
    if not is_installed():
        from agentkit.installation.hints import how_to_add_extra

        return [f"{_NOT_INSTALLED} {how_to_add_extra('otel')}"]
    if env.get("OTEL_EXPORTER_OTLP_PROTOCOL") == "grpc":
        return ["Traces are sent by OTLP over HTTP, and not gRPC. Give that port, as a rule 4318."]
    return []


def is_wanted(env: Mapping[str, str]) -> bool:
    is_disabled = env.get("OTEL_SDK_DISABLED", "").strip().lower() == "true"
    is_disabled |= env.get("OTEL_TRACES_EXPORTER", "").strip().lower() == "none"
    return bool(env.get(ENDPOINT) or env.get(TRACES_ENDPOINT)) and not is_disabled


def is_installed() -> bool:
    try:
        return find_spec("opentelemetry.exporter.otlp.proto.http") is not None
    except ModuleNotFoundError:
        return False
