import pytest

from agentkit import UsageError
from agentkit.supervision.schema import check_schema


@pytest.mark.parametrize(
    ("schema", "said"),
    [
        ({"type": "array"}, "needs"),
        ({"$schema": 5}, "must be an address"),
        ({"properties": {"a": {"$ref": "#/nope"}}}, "which it lacks"),
        ({"properties": {"a": {"$ref": "other.json"}}}, "which it lacks"),
        ({"properties": {"a": {"type": "text"}}}, "invalid at"),
        ({"description": "x" * 100_000}, "over 100 KB"),
    ],
)
def test_a_bad_schema_is_refused(schema, said):
    with pytest.raises(UsageError, match=said):
        check_schema(schema)


def test_a_schema_with_references_of_its_own_passes():
    schema = {
        "properties": {"a": {"$ref": "#/$defs/a~1b"}},
        "$defs": {"a/b": {"title": "x" * 99_000}},
    }
    assert check_schema(schema) == {"type": "object", **schema}
