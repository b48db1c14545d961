import base64

import openai
import pytest
from pydantic import BaseModel

from agentkit.testing import call, failure, reply
from tests.engine.test_isolation import noise_png
from tests.support.command import wait_for

HELLO = [{"role": "user", "content": "Hello."}]


@pytest.fixture
def client(serve):
    return openai.OpenAI(base_url=f"{serve().url}/v1", api_key="test-token")


class Count(BaseModel):
    units: int


def test_models_history_images_streaming_usage_and_a_schema(client, model):
    assert {"shop", "assistant"} <= {listed.id for listed in client.models.list()}
    model.add("Two tins.", reply("Looking.", call("stock")), reply("Two tins.", chunk_size=3))
    image = {"url": f"data:image/png;base64,{base64.b64encode(noise_png(4)).decode()}"}
    messages = [
        {"role": "system", "content": "Be brief."},
        {"role": "user", "content": "Tea?"},
        {"role": "assistant", "content": "Green."},
        {
            "role": "user",
            "content": [
                {"type": "text", "text": "How many?"},
                {"type": "image_url", "image_url": image},
            ],
        },
    ]
    whole = client.chat.completions.create(model="shop", messages=messages, temperature=0)
    assert (whole.choices[0].message.content, whole.usage.total_tokens) == ("Two tins.", 120)
    assert all(text in model.sent for text in ("Be brief.", "Green.", "How many?", "image/png"))

    *chunks, last = client.chat.completions.create(
        model="shop", messages=HELLO, stream=True, stream_options={"include_usage": True}
    )
    assert (
        "".join(chunk.choices[0].delta.content or "" for chunk in chunks) == "Looking.\n\nTwo tins."
    )
    assert (chunks[-1].choices[0].finish_reason, last.usage.completion_tokens) == ("stop", 40)

    model.add(*[reply("Here:", call("StructuredOutput", units=2))] * 2)
    parsed = client.chat.completions.parse(model="shop", messages=HELLO, response_format=Count)
    with client.chat.completions.stream(
        model="shop", messages=HELLO, response_format=Count
    ) as stream:
        streamed = stream.get_final_completion()
    assert parsed.choices[0].message.parsed == streamed.choices[0].message.parsed == Count(units=2)


def test_a_parked_run_names_itself_and_errors_have_the_apis_shape(client, model, agentkit):
    model.add(call("order"), reply("Never.", delay=100), failure(400, "Refused upstream."))
    parked = client.chat.completions.create(model="shop", messages=HELLO)
    assert f"The run {parked.agentkit['run']} is parked" in parked.choices[0].message.content

    stream = client.chat.completions.create(model="shop", messages=HELLO, stream=True)
    wait_for(lambda: len(model.requests) == 2)
    stream.close()
    wait_for(lambda: agentkit.json("runs", "list")[0]["status"] == "interrupted")

    with pytest.raises(openai.NotFoundError) as unknown:
        client.chat.completions.create(model="other", messages=HELLO)
    assert unknown.value.code == "model_not_found"
    with pytest.raises(openai.BadRequestError, match="messages"):
        client.chat.completions.create(model="shop", messages=[])
    with pytest.raises(openai.InternalServerError, match="Refused upstream"):
        client.chat.completions.create(model="shop", messages=HELLO)
    assert len(agentkit.json("runs", "list")) == 3  # The client did not try again by itself.
    with pytest.raises(openai.APIError, match="Refused upstream"):
        list(client.chat.completions.create(model="shop", messages=HELLO, stream=True))


def test_history_with_tools_files_and_a_late_system_message(client, model):
    assert client.models.retrieve("shop").id == "shop"
    with pytest.raises(openai.NotFoundError):
        client.models.retrieve("other")

    def file(name, data):
        return {"type": "file", "file": {"filename": name, "file_data": data}}

    text = base64.b64encode(b"Oolong: 4").decode()
    image = f"data:image/png;base64,{base64.b64encode(noise_png(4)).decode()}"
    parts = [{"type": "text", "text": "Enough?"}, file("a.txt", text), file("scan", image)]
    function = {"name": "count", "arguments": '{"shelf": "top"}'}
    messages = [
        {"role": "user", "content": parts},
        {
            "role": "assistant",
            "tool_calls": [{"id": "c1", "type": "function", "function": function}],
        },
        {"role": "tool", "tool_call_id": "c1", "content": "Nine tins."},
        {"role": "system", "content": "Be brief."},
    ]
    model.add("Yes.")
    answer = client.chat.completions.create(model="shop", messages=messages)
    assert answer.choices[0].message.content == "Yes."
    for sent in ("Enough?", "Oolong: 4", "image/png", "shelf", "Nine tins.", "Be brief."):
        assert sent in model.sent

    by_id = {"role": "user", "content": [{"type": "file", "file": {"file_id": "file-1"}}]}
    for wrong, why in (([by_id], "file_data"), (messages[-1:], "must be the user's")):
        with pytest.raises(openai.BadRequestError, match=why):
            client.chat.completions.create(model="shop", messages=wrong)
