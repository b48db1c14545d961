"""What the Messages API refuses. Every scripted model in these tests refuses it too.

The engine retries a refused request in other forms, so a refusal also fails the test by itself.
"""

import hashlib
import json
import re
from dataclasses import replace
from functools import cache

import pytest
from jsonschema import Draft202012Validator, SchemaError

from agentkit.testing import ScriptedModel, failure, thinking, wire
from agentkit.testing.script import Thinking

INVALID_SIGNATURE = "Invalid `signature` in `thinking` block"
UNBOUND = f"{INVALID_SIGNATURE}. The block is bound to a different conversation."


class ApiRules:
    def __init__(self):
        self.refusals = []
        self.unbound = []
        """Requests whose thinking followed a changed prefix. The engine recovers from those."""
        self._prefixes = {}

    def refusal_of(self, request):
        for problem in (*tool_problems(request), *call_problems(request), *altered(request)):
            self.refusals.append(problem)
            return problem
        for place, index, block in thinking_blocks(request):
            bound_to = self._prefixes.get(block.get("signature") or block["data"])
            if bound_to not in (None, prefix(request, index)):
                self.unbound.append(request)
                return f"{place}: {UNBOUND}"
        return None

    def bind(self, message, request):
        for block in message["content"]:
            if "thinking" in block["type"]:
                signature = block.get("signature") or block["data"]
                self._prefixes[signature] = prefix(request, len(request["messages"]))


@pytest.fixture(autouse=True)
def api_rules(monkeypatch):
    """Has the scripted models refuse what the API would, and think whenever they are asked to."""
    rules = ApiRules()
    take_step = ScriptedModel._take_step
    message_for = ScriptedModel._message_for

    def check_first(model, request):
        problem = rules.refusal_of(request)
        return failure(400, problem) if problem else take_step(model, request)

    def think_first(model, step, request):
        is_asked = request.get("thinking", {}).get("type") in ("adaptive", "enabled")
        if is_asked and step.parts and not isinstance(step.parts[0], Thinking):
            step = replace(step, parts=(thinking(""), *step.parts))
        message = message_for(model, step, request)
        rules.bind(message, request)
        return message

    monkeypatch.setattr(ScriptedModel, "_take_step", check_first)
    monkeypatch.setattr(ScriptedModel, "_message_for", think_first)
    yield rules
    assert rules.refusals == [], rules.refusals


def tool_problems(request):
    names = [tool["name"] for tool in request.get("tools", ())]
    if len(set(names)) < len(names):
        yield "tools: Tool names must be unique."
    for number, tool in enumerate(request.get("tools", ())):
        if not re.fullmatch(r"[a-zA-Z0-9_-]{1,128}", tool["name"]):
            yield f"tools.{number}.name: {tool['name']} does not match the pattern"
        if "input_schema" in tool:
            for problem in schema_problems(tool["input_schema"]):
                yield f"tools.{number}.input_schema: {problem}"


def schema_problems(schema):
    if schema.get("type") != "object":
        yield "type should be 'object'"
    if schema.keys() & {"anyOf", "oneOf", "allOf"}:
        yield "does not support oneOf, allOf, or anyOf at the top level"
    for name in schema.get("properties", ()):
        if not re.fullmatch(r"[a-zA-Z0-9_.-]{1,64}", name):
            yield f"the property key {name} does not match the pattern"
    if mistake := schema_mistake(json.dumps(schema)):
        yield f"must match JSON Schema draft 2020-12: {mistake}"


@cache
def schema_mistake(text):
    """Checking a schema is slow, and every request repeats the same few."""
    try:
        Draft202012Validator.check_schema(json.loads(text))
    except SchemaError as error:
        return error.message
    return None


def call_problems(request):
    """Each call has its result in the next message, and each result its call in the last."""
    open_calls = set()
    for number, message in enumerate(request["messages"]):
        if message["role"] == "system":
            continue
        results = {block["tool_use_id"] for block in blocks(message, "tool_result")}
        if results != open_calls:
            yield f"messages.{number}: `tool_use` and `tool_result` ids do not match"
        open_calls = {block["id"] for block in blocks(message, "tool_use")}
    if open_calls:
        yield "messages: `tool_use` ids were found without `tool_result` blocks"


def altered(request):
    for place, _index, block in thinking_blocks(request):
        if block["type"] == "thinking":
            nonce = block["signature"].partition(".")[0]
            if block["signature"] != wire.signature(block["thinking"], nonce):
                yield f"{place}: {INVALID_SIGNATURE}"


def thinking_blocks(request):
    for index, message in enumerate(request["messages"]):
        for block in blocks(message, "thinking", "redacted_thinking"):
            yield f"messages.{index}.content.{message['content'].index(block)}", index, block


def prefix(request, length):
    """A digest of all that comes before a message, but for cache marks, billing and thinking."""
    system = blocks({"content": request.get("system", "")}, "text")
    parts = [block for block in system if not block["text"].startswith("x-anthropic-billing")]
    parts += request.get("tools", ())
    for message in request["messages"][:length]:
        parts += blocks(message, "text", "image", "document", "tool_use", "tool_result")
    unmarked = [{**part, "cache_control": None} for part in parts]
    return hashlib.sha256(json.dumps(unmarked, sort_keys=True).encode()).hexdigest()


def blocks(message, *types):
    content = message["content"]
    if isinstance(content, str):
        content = [{"type": "text", "text": content}]
    return [block for block in content if block["type"] in types]
