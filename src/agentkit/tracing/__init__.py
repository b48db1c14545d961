"""Traces for OpenTelemetry. Its libraries are loaded only when an endpoint is set."""
