"""The real exporter, read by a loopback collector."""

import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.sdk.trace import TracerProvider

import agentkit as library
from agentkit.testing import call, delegate
from tests.support.command import wait_for
from tests.support.receiver import Receiver
from tests.support.sessions import Plain, one_turn
from tests.support.shop import TOKEN, Shop

TRACE = "4bf92f3577b34da6a3ce929d0e0e4736"
PARENT = "00f067aa0ba902b7"
TRACEPARENT = f"00-{TRACE}-{PARENT}-01"


@pytest.fixture
def collector(monkeypatch):
    with Receiver() as receiver:
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", receiver.url)
        yield receiver


def spans(collector, name=""):
    found = []
    for body in collector.bodies:
        for resource in ExportTraceServiceRequest.FromString(body).resource_spans:
            found += [span for scope in resource.scope_spans for span in scope.spans]
    return [span for span in found if span.name.startswith(name)]


def attribute(span, key):
    (value,) = [pair.value for pair in span.attributes if pair.key == key]
    return getattr(value, value.WhichOneof("value"))


def test_a_turn_has_its_requests_and_calls_with_cost_and_verdicts_and_no_words(
    project, priced, collector
):
    priced.add(
        call("leak", how="crash"),
        call("Read", file_path="private-name/.env"),
        delegate("scout", "Private brief.", [call("stock", item="private item"), "Private."]),
        call("order"),
    )
    result = library.run(Shop, "Private prompt.", project=project)
    (turn,) = spans(collector, "invoke_agent shop")
    assert attribute(turn, "gen_ai.conversation.id") == result.run
    assert attribute(turn, "agentkit.status") == "parked"
    assert attribute(turn, "agentkit.cost_usd") == result.usage.cost_usd
    requests = spans(collector, "chat ")
    assert len(requests) == len(priced.requests)
    assert sum(attribute(span, "gen_ai.usage.input_tokens") for span in requests) == 600
    calls = {span.name.split()[1]: span for span in spans(collector, "execute_tool ")}
    verdicts = {name: attribute(span, "agentkit.verdict") for name, span in calls.items()}
    assert verdicts == {
        "leak": "allow",
        "Read": "deny",
        "Agent": "allow",
        "stock": "allow",
        "order": "park",
    }
    assert attribute(calls["leak"], "error.type") == "tool_error"
    assert calls["stock"].parent_span_id == calls["Agent"].span_id
    assert calls["Agent"].parent_span_id == turn.span_id
    assert b"rivate" not in b"".join(collector.bodies)


def test_words_are_sent_when_asked_for_and_scrubbed(project, model, collector, monkeypatch):
    monkeypatch.setenv("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT", "true")
    model.add(call("leak"), "Seen.")
    library.run(Shop, f"Use {TOKEN}.", project=project)
    (turn,) = spans(collector, "invoke_agent")
    (leak,) = spans(collector, "execute_tool")
    assert "Use [secret:token]." in attribute(turn, "gen_ai.input.messages")
    assert attribute(leak, "gen_ai.tool.call.result") == "the token is [secret:token]"
    assert b"s3cret" not in b"".join(collector.bodies)


def test_it_continues_the_variables_trace_or_the_programs_own(
    project, model, collector, monkeypatch
):
    monkeypatch.setenv("TRACEPARENT", TRACEPARENT)
    model.add("One.", "Two.")
    library.run(Shop, "Go.", project=project)
    with TracerProvider().get_tracer("program").start_as_current_span("work") as own:
        library.run(Shop, "Go.", project=project)
    first, second = spans(collector, "invoke_agent")
    assert (first.trace_id.hex(), first.parent_span_id.hex()) == (TRACE, PARENT)
    assert int.from_bytes(second.parent_span_id) == own.get_span_context().span_id


def test_a_server_continues_each_requests_trace(model, collector, serve, monkeypatch):
    client = serve().client
    model.add("One.", "Two.")
    monkeypatch.setenv("TRACEPARENT", TRACEPARENT)
    *_, result = client.start("shop", "Go.")
    monkeypatch.delenv("TRACEPARENT")
    list(client.send(result.run, "More."))
    client.request("POST", "runs", result.run, "release")
    wait_for(lambda: len(spans(collector, "invoke_agent")) == 2)
    assert [span.trace_id.hex() == TRACE for span in spans(collector, "invoke_")] == [True, False]


def test_a_collector_that_hangs_changes_nothing(agentkit, model, collector):
    collector.is_answering.clear()
    model.add("Fine.")
    done = agentkit("run", "shop", "Go.", "--quiet")
    assert (done.stdout, done.stderr, collector.bodies) == ("Fine.\n", "", [])


def test_it_can_be_turned_off_and_warns_of_grpc(project, model, collector, monkeypatch):
    model.add("One.", "Two.")
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc")
    monkeypatch.setenv("OTEL_SDK_DISABLED", "True")
    assert (one_turn(Plain, project).notices("warning"), collector.bodies) == ([], [])
    monkeypatch.delenv("OTEL_SDK_DISABLED")
    assert "gRPC" in one_turn(Plain, project).notices("warning")[0]


def test_a_wrong_variable_costs_only_the_trace(project, model, collector, monkeypatch):
    monkeypatch.setenv("OTEL_BSP_MAX_QUEUE_SIZE", "100")
    model.add("Fine.")
    turn = one_turn(Plain, project)
    assert turn.result.status == "done"
    assert "No trace is sent" in turn.notices("warning")[0]
