"""Any tool that a server lists is offered, or else named with the reason."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from jsonschema import Draft202012Validator
from jsonschema_specifications import REGISTRY
from mcp import types

from agentkit.engine.schema import tool_schema
from agentkit.project.secrets.scrub import Scrubber
from agentkit.testing import call, rehearse, reply
from agentkit.toolbox.mcp.effects import effect_of, is_open_world
from agentkit.toolbox.mcp.listing import MAX_PAGES, MAX_SCHEMA_DEPTH
from agentkit.toolbox.mcp.names import distinct_names
from agentkit.toolbox.mcp.provided import Provided
from agentkit.toolbox.methods import full_name
from tests.support.mcp_servers import READ, bare, connected, listed
from tests.support.sessions import Plain, Turn, in_loop, statuses

NUMBER = {"type": "number"}
ODD_TOOLS = [
    listed("paged", properties={"page[size]": NUMBER}, required=["page[size]"]),
    listed("files.read"),
    listed("files/read"),
    listed("files_read"),
    listed("repo.list"),
    listed("搜索"),
    listed("x" * 128 + "1"),
    listed("x" * 128 + "2"),
    listed(
        "draft4",
        **{"$schema": "http://json-schema.org/draft-04/schema#", "id": "old"},
        properties={"n": {**NUMBER, "minimum": 0, "exclusiveMinimum": True, "required": True}},
    ),
    listed("referring", **{"$ref": "#/$defs/a", "$defs": {"a": {"properties": {"n": NUMBER}}}}),
    listed("dangling", properties={"n": {"$ref": "#/$defs/gone"}}),
    listed("either", anyOf=[{"properties": {"n": NUMBER}}, {"properties": {"m": NUMBER}}]),
    listed("sloppy", properties={"n": {"type": "int", "description": None}, "m": "integer"}),
    {**listed("verbose"), "description": f"{'Word. ' * 1000}The last word."},
    listed("php", properties=[], required=None),
    {"name": "untyped", "inputSchema": {"properties": {"n": NUMBER}}, "annotations": READ},
    {"name": "unschemed", "annotations": READ},
]


def nested(depth):
    schema = {}
    for _ in range(depth - 1):
        schema = {"not": schema}
    return schema


def test_odd_names_and_schemas_are_offered_and_the_server_gets_its_own_names(tmp_path):
    tools = [*ODD_TOOLS, listed("deep", **nested(MAX_SCHEMA_DEPTH))]

    def call_each(request):
        calls = []
        for tool in request["tools"]:
            if tool["name"].startswith("mcp__odd__"):
                arguments = dict.fromkeys(tool["input_schema"].get("properties", ()), 1)
                calls.append(call(tool["name"], **arguments))
        return reply(*calls)

    servers = {"odd": bare(tmp_path, tools=tools)}
    run = rehearse(Plain, "Go.", script=[call_each, "Done."], mcp_servers=servers)
    assert statuses(run) == ["ok"] * len(tools)
    received = {}
    for made in run.calls:
        said = json.loads(made.text)
        received[said["name"]] = (made.tool, said["arguments"])
    assert received.keys() == {tool["name"] for tool in tools}
    assert received["paged"] == ("paged", {"page[size]": 1})
    assert received["files_read"][0] == "files_read"
    assert received["repo.list"][0] == "repo_list"
    assert received["sloppy"][1] == {"n": 1, "m": 1}
    assert "The last word." in run.sent
    assert Turn(run.events).notices("warning") == []


def test_a_bad_tool_or_optional_server_costs_only_itself(tmp_path):
    tools = [
        {"description": "It has no name."},
        "not even an object",
        {"name": "wordy", "inputSchema": "text"},
        listed("bottomless", **nested(MAX_SCHEMA_DEPTH + 1)),
        listed("telling", properties={"hunter22": NUMBER}),
        listed("good"),
        listed("good", properties={"n": NUMBER}),
    ]
    servers = {
        "a.b": bare(tmp_path, tools=tools, prompts="no list"),
        "a_b": bare(tmp_path, tools=[listed("good"), listed("other")]),
        "gone": {"command": "false", "optional": True},
    }
    script = [call("good"), call("other"), "Done."]
    run = rehearse(Plain, "Go.", script=script, mcp_servers=servers, secrets={"pin": "hunter22"})
    assert statuses(run) == ["ok", "ok"]
    warnings = Turn(run.events).notices("warning")
    expected = [
        "'gone' did not start",
        "'a.b': '?' is left out: name: Field required",
        "'a.b': '?' is left out: Input should be",
        "'wordy' is left out: inputSchema",
        f"'bottomless' is left out: its schema is nested more than {MAX_SCHEMA_DEPTH} deep",
        "Its prompts could not be listed",
        "'good' is left out: an earlier entry has the same name",
        "'telling' is left out: a name or a choice in it holds a secret",
        "mcp__a_b__good is left out",
    ]
    assert len(warnings) == len(expected)
    for warning, words in zip(warnings, expected, strict=True):
        assert words in warning
    assert "hunter22" not in run.sent


@in_loop
async def test_a_list_that_never_ends_is_cut_with_a_warning(project):
    async with connected(project, bare(project, tools=[listed("a")], is_endless=True)) as server:
        provided = Provided(server, Scrubber({}), print)
    assert [tool.name for tool in provided.tools] == ["mcp__s__a"]
    assert provided.warnings == [
        f"The MCP server 's': Its list of tools does not end, so only {MAX_PAGES} pages were read."
    ]


@given(st.lists(st.text("ab._/é", max_size=3) | st.text("ab", min_size=125), unique=True))
def test_names_are_distinct_and_legal_in_any_order(own_names):
    def names_for(these):
        return distinct_names(these, lambda own: full_name("s", own))

    names = names_for(own_names)
    assert names == names_for(own_names[::-1])
    assert len(set(names.values())) == len(own_names)
    for name in names.values():
        assert name.startswith("mcp__s__")
        assert name.isascii()
        assert len("mcp__s__") < len(name) <= 128


def keywords_of_the_draft():
    keywords = set()
    for address in REGISTRY:
        if "2020-12" in address:
            keywords |= REGISTRY.contents(address)["properties"].keys()
    return sorted(keywords)


KEYWORDS = st.sampled_from(keywords_of_the_draft())
ANY_JSON = st.recursive(
    st.sampled_from([None, True, -1, 0, 1.5, 2, "", "string", "#", "#/a#"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYWORDS, inner, max_size=3),
    max_leaves=8,
)


@settings(max_examples=300)
@given(st.dictionaries(KEYWORDS, ANY_JSON, max_size=6))
def test_whatever_a_schema_holds_the_model_gets_a_valid_one(schema):
    Draft202012Validator.check_schema(tool_schema(schema, {}), format_checker=None)


@pytest.mark.parametrize(
    ("annotations", "effect", "is_untrusted"),
    [
        (None, "external", True),
        ({"title": "Only a title"}, "external", True),
        ({"readOnlyHint": False}, "destructive", True),
        ({"openWorldHint": False}, "destructive", False),
        ({"readOnlyHint": False, "destructiveHint": False}, "external", True),
        ({"readOnlyHint": True, "destructiveHint": True}, "read", True),
        ({"readOnlyHint": True, "openWorldHint": False}, "read", False),
    ],
)
def test_annotations_have_the_protocols_defaults(annotations, effect, is_untrusted):
    offered = types.Tool.model_validate(listed("a", annotations))
    assert effect_of(offered, "mcp__s__a", {}) == effect
    assert is_open_world(offered) == is_untrusted


def test_the_config_states_an_effect_and_the_gate_goes_by_it(tmp_path):
    vague = {"readOnlyHint": False}
    tools = [listed("get.one", vague), listed("get.all"), listed("set", vague)]
    server = {**bare(tmp_path, tools=tools), "effects": {"get_all": "destructive", "get.*": "read"}}
    script = [call("get_one"), call("get_all"), call("set"), "Done."]
    run = rehearse(Plain, "Go.", script=script, mcp_servers={"s": server}, mode="autonomous")
    assert statuses(run) == ["ok", "denied", "denied"]


def test_a_servers_tool_can_have_a_stand_in_and_a_misspelt_one_stops_the_rehearsal(tmp_path):
    def attempt(name, *tools):
        servers = {"s": bare(tmp_path, tools=tools)}
        script = [call("look", at="tea"), "Done."]
        stand_ins = {name: lambda at: f"No {at}."}
        return rehearse(Plain, "Go.", script=script, tools=stand_ins, mcp_servers=servers)

    assert attempt("look", listed("look")).calls[0].text == "No tea."
    for run in (attempt("lok", listed("look")), attempt("lok")):
        assert "'lok' is not one of this agent's tools" in run.result.error
        assert run.requests == []
