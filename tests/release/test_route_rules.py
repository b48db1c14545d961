"""Which changes to the HTTP API are breaks. Each case replaces some text in one small API."""

import pytest

from tests.release.compare import find_breaks
from tests.release.routes import describe_openapi

SOURCE = """
from typing import Literal
from pydantic import BaseModel

class Attachment(BaseModel):
    name: str
class Limits(BaseModel):
    mode: Literal["plan", "guided"] | None = None
class NewRun(BaseModel):
    agent: str
    fork: bool = False
    limits: Limits
    attachments: list[Attachment] = []

body = NewRun.model_json_schema(ref_template="#/components/schemas/{model}")
operation = {
    "parameters": [{"name": "after", "in": "query", "schema": {"type": "integer"}}],
    "requestBody": {"content": {"application/json": {"schema": body}}},
}
document = {"paths": {"/runs/{run}": {"post": operation}}, "components": {"schemas": body["$defs"]}}
"""

BREAKS = {
    "route moved": ("/runs/", "/tasks/", "POST /runs/{}: is gone"),
    "method changed": ('"post"', '"put"', "POST /runs/{}: is gone"),
    "query renamed": ('"after"', '"since"', "query after: is gone"),
    "query type": ('"integer"', '"boolean"', "query after: `accepts`"),
    "query required": ('"query",', '"query", "required": True,', "query after: is now required"),
    "field renamed": ("fork:", "copies:", "body fork: is gone"),
    "field type": ("agent: str", "agent: int", "body agent: `accepts`"),
    "field default": ("= False", "= True", "body fork: `default`"),
    "field made required": (" = False", "", "body fork: is now required"),
    "required field": ("agent: str", "agent: str; key: str", "body key: is new and required"),
    "null refused": (" | None", "", "limits > mode: `accepts`"),
    "choice removed": ('"plan", ', "", "limits > mode: `accepts`"),
    "field in a list": ("name: str", "path: str", "attachments > name: is gone"),
    "others refused": ("NewRun(BaseModel", "NewRun(BaseModel, extra='forbid'", "field): is gone"),
}
ADDITIONS = {
    "route": ('"paths": {', '"paths": {"/new": {"post": operation}, '),
    "method": ('{"post"', '{"get": {}, "post"'),
    "path parameter renamed": ("{run}", "{id}"),
    "query": ('"parameters": [', '"parameters": [{"name": "n", "in": "query", "schema": {}}, '),
    "optional field": ("agent: str", "agent: str; key: str = ''"),
    "made optional": ("agent: str", "agent: str | None = None"),
    "table made optional": ("limits: Limits", "limits: Limits | None = None"),
    "widened to a table": ("agent: str", "agent: str | Attachment"),
    "choice": ('"plan", ', '"plan", "auto", '),
    "component renamed": ("Limits", "Overrides"),
}


def describe(source):
    names = {}
    exec(source, names)
    return describe_openapi(names["document"])


def breaks_after(old, new):
    assert old in SOURCE
    return find_breaks(describe(SOURCE), describe(SOURCE.replace(old, new)))


@pytest.mark.parametrize(("old", "new", "message"), BREAKS.values(), ids=BREAKS)
def test_a_break_fails(old, new, message):
    assert message in "\n".join(breaks_after(old, new))


@pytest.mark.parametrize(("old", "new"), ADDITIONS.values(), ids=ADDITIONS)
def test_an_addition_passes(old, new):
    assert breaks_after(old, new) == []
