import json
from typing import Literal

import pytest
from pydantic import BaseModel, Field

from agentkit import UsageError
from agentkit.supervision.schema import check_schema
from agentkit.testing import call, rehearse
from tests.support.sessions import Plain, statuses


@pytest.mark.parametrize(
    ("schema", "said"),
    [
        ({"type": "array"}, "needs"),
        ({"$schema": 5}, "must be an address"),
        ({"properties": {"a": {"$ref": "#/nope"}}}, "which it lacks"),
        ({"properties": {"a": {"$ref": "other.json"}}}, "which it lacks"),
        ({"properties": {"a": {"type": "text"}}}, "invalid at"),
        ({"label": "string"}, "not a JSON Schema"),
        ({"properties": {"a": {"requird": []}}}, "Did you mean 'required'"),
        ({"const": json.loads("[" * 64 + "]" * 64)}, "over 64 deep"),
        ({"description": "x" * 100_000}, "over 100 KB"),
    ],
)
def test_a_bad_schema_is_refused(schema, said):
    with pytest.raises(UsageError, match=said):
        check_schema(schema)


def test_a_schema_with_references_of_its_own_passes():
    schema = {
        "properties": {"a": {"$ref": "#/$defs/a~1b"}},
        "$defs": {"a/b": {"title": "x" * 99_000, "example": 1, "x-order": 1}},
        "const": json.loads("[" * 63 + "]" * 63),
    }
    assert check_schema(schema) == {"type": "object", **schema}


class Cat(BaseModel):
    kind: Literal["cat"]


class Dog(BaseModel):
    kind: Literal["dog"]


class Sighting(BaseModel):
    place: tuple[int, str]
    animal: Cat | Dog = Field(discriminator="kind")


class Spotter(Plain):
    output = Sighting


@pytest.mark.parametrize(
    ("agent", "schema"), [(Spotter, None), (Plain, Sighting.model_json_schema())]
)
def test_keywords_that_the_engine_lacks_are_still_shown_and_enforced(agent, schema):
    wrong, right = ({"place": place, "animal": {"kind": "cat"}} for place in (["a", 1], [1, "a"]))
    script = [call("StructuredOutput", **wrong), call("StructuredOutput", **right), "Done."]
    run = rehearse(agent, "Look.", script=script, schema=schema)
    assert (statuses(run), run.result.data) == (["error", "ok"], right)
    assert "prefixItems" in run.sent
