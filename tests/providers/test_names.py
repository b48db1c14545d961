"""Names and schemas that the API refuses are mapped there and back."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from jsonschema import Draft202012Validator

from agentkit import AgentSpec, Answer, tool
from agentkit.engine.names import aliases
from agentkit.engine.schema import parameters_of, tool_schema
from agentkit.testing import call
from tests.support.api_rules import schema_problems
from tests.support.sessions import Plain, one_turn

TEXT = {"type": "string"}
CAT = {"properties": {"lives": {"type": "integer"}}, "required": ["lives"]}
DOG = {"properties": {"good boy": {"type": "boolean"}}, "required": ["good boy"]}


class Archive(AgentSpec):
    name = "archive"
    prompt = "Look things up."

    @tool(effect="external")
    def buscar(self, año: int, ano: str = "-") -> str:
        return f"{año} {ano}"


def test_a_tool_gets_its_own_names_and_so_does_the_person(project, any_model):
    class Corrector:
        async def ask(self, question):
            assert question.arguments == {"año": 1999, "ano": "x"}
            return Answer("yes", arguments={"año": 2001})

    any_model.add(call("buscar", ano_2=1999, ano="x"), "Found.")
    turn = one_turn(Archive, project, asker=Corrector())
    assert [event.text for event in turn.events if event.type == "tool_result"] == ["2001 x"]
    assert "This is 'año'." in any_model.sent


@pytest.mark.parametrize(
    ("schema", "wrong", "right", "data"),
    [
        (
            {"properties": {"first name": TEXT}, "required": ["first name"]},
            {},
            {"first_name": "Ada"},
            {"first name": "Ada"},
        ),
        ({"anyOf": [CAT, DOG]}, {}, {"good_boy": True}, {"good boy": True}),
        (
            {"oneOf": [{"$ref": "#/$defs/cat"}, DOG], "$defs": {"cat": CAT}},
            {"lives": 9, "good_boy": True},
            {"lives": 9},
            {"lives": 9},
        ),
        (
            {"allOf": [CAT, DOG]},
            {"lives": 9},
            {"lives": 9, "good_boy": False},
            {"lives": 9, "good boy": False},
        ),
        (
            {"properties": {"名前": TEXT, "child": {"$ref": "#"}}, "required": ["名前"]},
            {"field": "a", "child": {"field": "b"}},
            {"field": "a", "child": {"名前": "b"}},
            {"名前": "a", "child": {"名前": "b"}},
        ),
    ],
    ids=["space", "anyOf", "oneOf", "allOf", "recursive"],
)
def test_a_result_follows_the_real_schema(project, model, schema, wrong, right, data):
    model.add(call("StructuredOutput", **wrong), call("StructuredOutput", **right))
    assert one_turn(Plain, project, schema=schema).result.data == data


def test_a_schema_of_draft_4_is_brought_up_to_date():
    size = {"type": "number", "minimum": 0, "exclusiveMinimum": True, "required": True}
    pair = {"type": "array", "items": [TEXT, size]}
    old = {
        "$schema": "http://json-schema.org/draft-04/schema#",
        "properties": {"size": size, "pair": pair},
    }
    assert list(schema_problems(old))
    assert list(schema_problems(tool_schema(old, {}))) == []


@given(st.lists(st.text("aá_ 2名", max_size=3) | st.text(max_size=80), unique=True))
def test_any_names_get_legal_aliases_that_differ(names):
    found = aliases(names)
    schema = tool_schema({"properties": {name: {} for name in names}, "required": names}, found)
    assert list(schema_problems(schema)) == []
    assert len(schema["properties"]) == len(names)
    Draft202012Validator(schema).validate({found.get(name, name): 1 for name in names})


@pytest.mark.parametrize("keyword", ["properties", "$defs", "anyOf", "required", "enum"])
@pytest.mark.parametrize("value", [None, "", [], {}, True])
def test_a_keyword_of_the_wrong_kind_does_no_harm(keyword, value):
    schema = {keyword: value, "allOf": [{"properties": {"año": {keyword: value}}}]}
    mended = tool_schema(schema, aliases(parameters_of(schema)))
    assert list(mended["properties"]) == ["ano"]
    if (keyword, value) != ("anyOf", []):  # The engine drops that tool, with a notice.
        assert list(schema_problems(mended)) == []
