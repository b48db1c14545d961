"""However a server splits a reply, it comes out the same. Whatever is cut short is an error."""

import asyncio
import json
from itertools import pairwise

import httpx2
import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentkit.translator.calls import server_name
from agentkit.translator.chat import translate_response
from agentkit.translator.reply import ReplyTranslator, whole_message
from agentkit.translator.request import chat_request
from agentkit.translator.upstream import UpstreamError
from tests.support.chat_server import DONE, chunk, encoded, fragment

TOOLS = ["Read", "mcp__shop__stock", f"mcp__{'long' * 20}__name"]

texts = st.text(min_size=1, max_size=30).filter(str.strip)
arguments = st.dictionaries(st.text(max_size=4), st.integers() | st.text(max_size=8), max_size=3)
calls = st.lists(st.tuples(st.sampled_from(TOOLS), arguments), max_size=3)


def split(data, whole):
    cuts = data.draw(st.lists(st.integers(0, len(whole)), max_size=6))
    return [whole[start:end] for start, end in pairwise([0, *sorted(cuts), len(whole)])]


def chunks_for(data, reasoning, text, made):
    """One of the ways in which servers stream this reply, but for its finish reason."""
    chunks = [chunk(role="assistant", content="")]
    chunks += [chunk(reasoning_content=piece) for piece in split(data, reasoning)]
    chunks += [chunk(content=piece) for piece in split(data, text)]
    numbering = data.draw(st.sampled_from(["counted", "interleaved", "all zero", "none"]))
    queues = []
    for number, (tool, values) in enumerate(made):
        index = {"all zero": 0, "none": None}.get(numbering, number)
        first, *rest = split(data, json.dumps(values, ensure_ascii=False))
        opening = fragment(index, f"call_{number}", server_name(tool), first)
        queues.append([opening, *(fragment(index, arguments=piece) for piece in rest)])
    if numbering == "interleaved":
        chunks += [queue.pop(0) for queue in queues]
    while queues := [queue for queue in queues if queue]:
        place = data.draw(st.integers(0, len(queues) - 1)) if numbering == "interleaved" else 0
        chunks.append(queues[place].pop(0))
    return chunks


def translated(pieces, events, content_type="text/event-stream"):
    """Add the events for a body that arrives in these pieces."""

    async def body():
        for piece in pieces:
            yield piece

    async def read():
        headers = {"content-type": content_type}
        request = httpx2.Request("POST", "http://127.0.0.1")
        response = httpx2.Response(200, headers=headers, content=body(), request=request)
        async for batch in translate_response(response, ReplyTranslator("m", TOOLS, 1)):
            events.extend(batch)

    asyncio.run(read())
    return events


@given(st.data(), texts, texts, calls)
def test_any_split_gives_the_same_message(data, reasoning, text, made):
    finish_reason = data.draw(st.sampled_from(["stop", "tool_calls"] if made else ["stop"]))
    body = encoded([*chunks_for(data, reasoning, text, made), chunk(finish_reason), DONE])
    body = body.replace(b"\n", data.draw(st.sampled_from([b"\n", b"\r\n"])))
    message = whole_message(translated(split(data, body), []))
    thought, said, *uses = message["content"]
    assert (thought["thinking"], said["text"]) == (reasoning, text)
    assert [(use["name"], use["input"]) for use in uses] == made
    assert len({use["id"] for use in uses}) == len(made)
    assert message["stop_reason"] == ("tool_use" if made else "end_turn")


@given(st.data(), texts, calls)
def test_a_stream_cut_before_its_finish_reason_is_an_error_with_no_call(data, text, made):
    body = encoded([*chunks_for(data, "", text, made), chunk("stop")])
    cut = data.draw(st.integers(0, len(body) - 3))
    events = []
    with pytest.raises(UpstreamError):
        translated(split(data, body[:cut]), events)
    assert "message_stop" not in [event["type"] for event in events]
    assert "tool_use" not in [event.get("content_block", {}).get("type") for event in events]


@given(st.data(), texts, calls)
def test_a_garbled_chunk_is_an_error_wherever_it_falls(data, text, made):
    chunks = [*chunks_for(data, "", text, made), chunk("stop")]
    place = data.draw(st.integers(0, len(chunks) - 1))
    whole = json.dumps(chunks[place])
    chunks[place] = whole[: data.draw(st.integers(1, len(whole) - 1))]
    with pytest.raises(UpstreamError):
        translated([encoded([*chunks, DONE])], [])


@pytest.mark.parametrize("charset", ["utf-16", "latin-1"])
def test_a_stream_is_utf_8_whatever_its_header_says(charset):
    body = encoded([chunk("stop", content="Thé")])
    events = translated([body], [], f"text/event-stream; charset={charset}")
    assert whole_message(events)["content"] == [{"type": "text", "text": "Thé"}]


@pytest.mark.parametrize("written", ["[1]", "null", '"x"', '{"a": NaN}', '{"a": 1e999}'])
def test_a_whole_message_has_only_arguments_that_are_a_json_object(written):
    events = translated([encoded([fragment(0, "a", "Read", written), chunk("stop")])], [])
    with pytest.raises(UpstreamError, match="arguments for Read"):
        whole_message(events)


def test_thousands_of_calls_with_one_index_stay_apart():
    made = [fragment(0, f"call_{n}", "Read", json.dumps({"n": n})) for n in range(3000)]
    message = whole_message(translated([encoded([*made, chunk("stop")])], []))
    assert [use["input"]["n"] for use in message["content"]] == list(range(3000))


def test_the_first_format_of_stored_reasoning_is_still_read():
    state = (
        'agentkit-1:{"extra_content": {"toolu_0123456789abcdef_a": {"google": 1}}, '
        '"reasoning_details": [{"type": "reasoning.encrypted"}]}'
    )
    stored = [
        {"type": "thinking", "thinking": "Hm.", "signature": "agentkit-1:reasoning"},
        {"type": "redacted_thinking", "data": state},
        {"type": "tool_use", "id": "toolu_0123456789abcdef_a", "name": "Read", "input": {}},
    ]
    request = {"model": "m", "messages": [{"role": "assistant", "content": stored}]}
    (message,) = chat_request(request)["messages"]
    (made,) = message["tool_calls"]
    assert message["reasoning"] == "Hm."
    assert message["reasoning_details"] == [{"type": "reasoning.encrypted"}]
    assert (made["id"], made["extra_content"]) == ("a", {"google": 1})
