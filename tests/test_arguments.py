import json

import jsonschema
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import BaseModel

from agentkit import Question, UsageError
from agentkit.arguments import check_changes, parse_changes, with_defaults


class Line(BaseModel):
    item: str
    units: int = 1


class Gift(BaseModel):
    to: str
    wrapped: bool = True


class Order(BaseModel):
    lines: list[Line | Gift] = []
    spare: Line | None = None
    by_shop: dict[str, Line] = {}
    note: str | None = None
    count: int = 3


SCHEMA = Order.model_json_schema()
QUESTION = Question("?", tool="order", arguments=with_defaults({}, SCHEMA), schema=SCHEMA)

lines = st.fixed_dictionaries({"item": st.text()}, optional={"units": st.integers()})
gifts = st.fixed_dictionaries({"to": st.text()}, optional={"wrapped": st.booleans()})
orders = st.fixed_dictionaries(
    {},
    optional={
        "lines": st.lists(lines | gifts),
        "spare": st.none() | lines,
        "by_shop": st.dictionaries(st.text(), lines),
        "count": st.integers(),
    },
)


@given(orders)
def test_what_is_shown_is_what_the_tool_gets(arguments):
    assert with_defaults(arguments, SCHEMA) == Order.model_validate(arguments).model_dump()


@pytest.mark.parametrize(
    ("pair", "value"),
    [
        ("count=7", 7),
        (" count = 7", 7),
        ("note=7", "7"),
        ("note=a=b é", "a=b é"),
        ("note=", ""),
        ("note=null", None),
        ('spare={"item": "tea"}', {"item": "tea"}),
    ],
)
def test_a_value_is_read_as_its_argument_needs(pair, value):
    assert list(parse_changes(QUESTION, [pair]).values()) == [value]


@given(st.sampled_from(list(Order.model_fields)), st.text() | st.floats().map(json.dumps))
def test_a_change_is_valid_or_refused(key, text):
    try:
        changes = parse_changes(QUESTION, [f"{key}={text}"])
    except UsageError:
        return
    jsonschema.validate(changes, SCHEMA)
    json.dumps(changes, allow_nan=False)


def test_a_schemas_reference_is_never_fetched(tmp_path):
    (tmp_path / "any.json").write_text("{}")
    schema = {"properties": {"a": {"$ref": (tmp_path / "any.json").as_uri()}}}
    with pytest.raises(UsageError, match="schema cannot be used"):
        check_changes(Question("?", arguments={"a": 1}, schema=schema), {"a": 2})


def test_defaults_are_found_though_the_tool_must_convert_a_value():
    given = {"lines": [{"to": 7}], "spare": {"item": 7}}
    shown = with_defaults(given, SCHEMA)
    assert shown["lines"] == [{"to": 7, "wrapped": True}]
    assert shown["spare"] == {"item": 7, "units": 1}
