"""An installed agent as a subagent."""

import json

import pytest

from agentkit import AgentSpec, Answer, Config, Secret, Session, Subagent, hookimpl, tool
from agentkit.errors import NotConfiguredError, PluginError, UsageError
from agentkit.gates.judge import judge
from agentkit.gates.policy import Call, Permissions
from agentkit.testing import call, delegate, rehearse, reply
from agentkit.toolbox.assembly import assemble
from agentkit.toolbox.mcp.oauth.account import Account
from agentkit.toolbox.tool import Tool
from tests.support.sessions import finish, in_loop, setup_of, statuses

CONFIG = """
[agents.courier.config]
town = "Leeds"
token = "couriers-token"

[agents.boss.config]
token = "the-bosses-token"
"""


class CourierConfig(Config):
    town: str
    token: Secret


class Courier(AgentSpec[CourierConfig]):
    """Sends parcels."""

    name = "courier"
    prompt = "You deliver in {{town}}."
    builtin_tools = ("Read",)
    denied_paths = ("routes.txt",)

    def on_open(self):
        self.log = ["open"]

    def close(self):
        (self.settings.project / "log.json").write_text(json.dumps([*self.log, "close"]))

    def on_event(self, event):
        self.log.append(event.type)

    def context(self):
        return "The van is full."

    def guard(self, call):
        return "Too heavy." if call.arguments.get("item") == "piano" else None

    def guard_prompt(self, text):
        return "Not abroad." if "Paris" in text else None

    def guard_answer(self, text, data):
        return "Be exact." if "soon" in text else None

    @tool
    def send(self, item: str) -> str:
        return f"Sent {item} with {self.config.token.get_secret_value()}."


class BossConfig(Config):
    token: Secret


class Boss(AgentSpec[BossConfig]):
    name = "boss"
    prompt = "You give orders."
    subagents = ("courier",)

    def guard(self, call):
        return "Not the cat." if call.arguments.get("item") == "cat" else None

    @tool(effect="read")
    def payroll(self) -> str:
        return "Private."


@hookimpl
def agentkit_agents():
    return [Courier, Boss]


@pytest.fixture(autouse=True)
def installed(install, project, monkeypatch):
    install("courier", f"from {__name__} import agentkit_agents")
    monkeypatch.setenv("AGENTKIT_TRUST", "1")
    (project / "agentkit.toml").write_text(CONFIG)


def configure(project, text):
    (project / "agentkit.toml").write_text(f"{text}\n{CONFIG}")


def test_it_has_its_own_config_and_tools_under_both_guards(project):
    inside = [
        call("send", item="piano"),
        call("send", item="cat"),
        call("mcp__boss__payroll"),
        call("Read", file_path="routes.txt"),
        call("send", item="tea"),
        "It comes soon.",
        "It comes at noon.",
    ]
    script = [
        call("mcp__courier__send", item="tea"),
        delegate("courier", "Go to Paris.", []),
        delegate("courier", "Send tea.", inside),
        "Done.",
    ]
    run = rehearse("boss", "Go.", script=script, project=project, answers=["yes"], strict=True)
    assert run.result.status == "done"
    assert statuses(run) == ["denied", "denied", "ok", *["denied"] * 4, "ok"]
    texts = [made.text for made in run.calls]
    assert "Not abroad." in texts[1]
    assert "at noon" in texts[2]
    assert texts[3:5] == ["Too heavy.", "Not the cat."]
    assert texts[-1] == "Sent tea with [secret:courier.token]."
    for expected in ("You deliver in Leeds.", "Sends parcels.", "The van is full.", "Be exact."):
        assert expected in run.sent
    log = json.loads((project / "log.json").read_text())
    assert (log[0], log.count("tool_call"), log[-1]) == ("open", 5, "close")


def test_the_turn_fails_if_its_guard_refuses_every_answer(project):
    script = [delegate("courier", "Send tea.", ["It comes soon."] * 4)]
    run = rehearse("boss", "Go.", script=script, project=project, strict=True)
    assert run.result.status == "failed"
    assert "courier gave no acceptable answer" in run.result.error


@pytest.mark.parametrize(("words", "is_passed_on"), [("At noon.", True), ("Quite soon.", False)])
def test_its_last_words_are_judged_when_it_runs_out_of_turns(project, words, is_passed_on):
    configure(project, "[agents.courier]\nmax_turns = 1")
    cut_short = reply(words, call("Read", file_path="map.txt"))
    script = [delegate("courier", "Send tea.", [cut_short]), "Done."]
    run = rehearse("boss", "Go.", script=script, project=project, strict=True)
    assert run.result.status == "done"
    assert (words in run.sent) == is_passed_on
    assert ("without an acceptable answer: Be exact." in run.sent) != is_passed_on


@in_loop
async def test_its_question_parks_the_run_and_is_answered_later(project, model):
    model.add(delegate("courier", "Send tea.", [call("send", item="tea"), "Not yet; soon."]))
    async with Session.open("boss", project=project) as session:
        parked = await finish(session.send("Go."))
    assert (parked.status, parked.question.tool) == ("parked", "send")
    model.add("Done.")
    async with Session.resume(parked.run, project=project) as session:
        assert (await finish(session.answer(Answer("yes")))).status == "done"
    assert "Sent tea with [secret:courier.token]." in model.sent


def test_it_has_its_own_extensions_beside_the_agents(project):
    configure(project, 'extensions = ["memory", "clock"]')
    toolbox = assemble(setup_of("boss", project))
    granted = toolbox.policy.granted
    assert "mcp__courier-memory__remember" in granted["courier"] - granted[None]
    assert "mcp__memory__remember" in granted[None] - granted["courier"]
    assert toolbox.find("remember").name == "mcp__memory__remember"
    assert toolbox.find("remember", "courier").name == "mcp__courier-memory__remember"


def verdict_on(project, tool_name, served=None, **arguments):
    policy = assemble(setup_of("boss", project), served).policy
    made = Call("1", tool_name, arguments, "courier")
    return judge(made, policy, Permissions(policy.settings.mode)).action


@pytest.mark.parametrize(
    ("boss", "courier", "expected"),
    [
        ("", "", "ask"),
        ("", 'mode = "autonomous"', "ask"),
        ("", 'rules.allow = ["send"]', "ask"),
        ('rules.allow = ["send"]', "", "allow"),
        ('mode = "autonomous"', "", "allow"),
        ('mode = "autonomous"', 'rules.ask = ["send"]', "ask"),
        ('rules.allow = ["send"]', 'rules.deny = ["send"]', "deny"),
        ('rules.deny = ["send"]', 'rules.allow = ["send"]', "deny"),
        ('disallowed_tools = ["send"]', "", "deny"),
        ("", 'disallowed_tools = ["send"]', "deny"),
        ('mode = "plan"', "", "deny"),
    ],
)
def test_its_settings_can_only_tighten_the_runs(project, boss, courier, expected):
    configure(project, f"[agents.boss]\n{boss}\n[agents.courier]\n{courier}")
    assert verdict_on(project, "mcp__courier__send", item="tea") == expected


@pytest.mark.parametrize(
    ("boss", "courier", "allowed"),
    [
        ('["out"]', '["out/labels"]', ["out/labels/a"]),
        ('["out/labels"]', '["."]', ["out/labels/a"]),
        ('["out"]', '["out"]', ["out/a", "out/labels/a"]),
        ('["out"]', "[]", []),
        ("[]", '["out"]', []),
    ],
)
def test_it_writes_only_where_both_may(project, boss, courier, allowed):
    tables = f"[agents.boss]\nwritable_dirs = {boss}\n[agents.courier]\nwritable_dirs = {courier}"
    configure(project, tables)
    paths = ["a", "out/a", "out/labels/a"]
    assert [
        path for path in paths if verdict_on(project, "Write", file_path=path) == "allow"
    ] == allowed


@pytest.mark.parametrize(
    ("text", "model"),
    [
        ("", None),
        ('model = "opus"', None),
        ('[agents.courier]\nmodel = "haiku"', "haiku"),
        ('[agents.courier]\nmodel = "qwen3"\nprovider.base_url = "http://127.0.0.1:9"', None),
    ],
)
def test_it_keeps_a_model_of_its_own_if_the_runs_provider_has_it(project, text, model):
    configure(project, text)
    setup = setup_of("boss", project)
    assert setup.subagents[0].model == model
    assert any("provider and model" in warning for warning in setup.warnings) == ("qwen3" in text)


def configure_each(project, boss, courier):
    configure(project, f"[agents.boss]\n{boss}\n[agents.courier]\n{courier}")


@pytest.mark.parametrize(
    ("boss", "courier", "has_bash"),
    [
        ('["."]', "[]", False),
        ('["out"]', '["out/labels"]', False),
        ('["out", "logs"]', '["out"]', False),
        ('["out", "out/labels"]', '["out"]', True),
        ('["out"]', '["."]', True),
        ("[]", "[]", True),
    ],
)
def test_it_has_no_bash_that_could_write_where_it_may_not(
    project, monkeypatch, boss, courier, has_bash
):
    monkeypatch.setattr(Courier, "builtin_tools", ("Bash",))
    configure_each(project, f"writable_dirs = {boss}", f"writable_dirs = {courier}")
    toolbox = assemble(setup_of("boss", project))
    assert ("Bash" in toolbox.policy.granted["courier"]) == has_bash
    assert any("has no Bash" in warning for warning in toolbox.warnings) != has_bash


def test_its_tools_and_extensions_keep_to_the_limits_of_both(project):
    configure_each(
        project,
        'web_domains = ["tea.example"]\nwritable_dirs = ["."]',
        'sources_dir = "papers"\nwritable_dirs = ["out"]',
    )
    courier = setup_of("boss", project).delegates["courier"]
    for member in (courier.agent, courier.extensions.on["sources"]):
        assert member.settings.web_domains == ("tea.example",)
        assert member.files.writable == (project / "out",)


def test_its_server_is_sent_its_own_client_secret(project):
    courier = """
        secrets.client = "couriers-secret"
        [agents.courier.mcp_servers.depot]
        url = "http://127.0.0.1:9/mcp"
        oauth.client_id = "courier"
        oauth.issuer = "http://127.0.0.1:9"
        oauth.client_secret = "{{secret:client}}"
    """
    configure_each(project, 'secrets.client = "the-bosses-secret"', courier)
    setup = setup_of("boss", project)
    client = Account("depot", setup.servers["depot"], setup.vault).client("http://127.0.0.1:9")
    assert client.client_secret == "couriers-secret"
    assert setup.scrubber()("couriers-secret") == "[secret:courier.client]"


@pytest.mark.parametrize("owner", ["boss", "courier"])
@pytest.mark.parametrize(
    ("limit", "expected"),
    [
        ('rules.deny = ["mcp__memory__*"]', "deny"),
        ('rules.ask = ["mcp__memory__remember"]', "ask"),
        ('disallowed_tools = ["mcp__memory__*"]', "deny"),
        ('rules.deny = ["mcp__courier-memory__*"]', "deny"),
        ('rules.deny = ["mcp__clock__*"]', "allow"),
    ],
)
def test_a_limit_on_an_extension_covers_its_copy(project, owner, limit, expected):
    configure(project, f'extensions = ["memory"]\n[agents.{owner}]\n{limit}')
    assert verdict_on(project, "mcp__courier-memory__remember", quote="tea") == expected


@pytest.mark.parametrize(
    ("table", "declared", "boss", "courier", "expected"),
    [
        ("mcp_servers", "read", "destructive", None, "ask"),
        ("mcp_servers", "read", "destructive", "read", "ask"),
        ("mcp_servers", "destructive", None, "read", "ask"),
        ("mcp_servers", "read", None, "destructive", "ask"),
        ("mcp_servers", "destructive", "read", "read", "allow"),
        ("agents.courier.mcp_servers", "destructive", "destructive", "read", "allow"),
        ("agents.courier.mcp_servers", "destructive", "read", None, "ask"),
    ],
)
def test_a_shared_tool_has_the_weightier_effect(
    project, monkeypatch, table, declared, boss, courier, expected
):
    monkeypatch.setattr(Boss, "effect_of", lambda self, call: boss)
    monkeypatch.setattr(Courier, "effect_of", lambda self, call: courier)
    configure(project, f'[{table}.depot]\ncommand = "depot"')
    served = [Tool("mcp__depot__clear", declared, server="depot")]
    assert verdict_on(project, "mcp__depot__clear", served) == expected


def test_the_subagents_that_it_loses_are_named(project, monkeypatch):
    loader = Subagent("loader", description="Loads.", prompt="Load.")
    monkeypatch.setattr(Courier, "subagents", (loader, "assistant"))
    (warning,) = setup_of("boss", project).warnings
    assert warning.endswith("'courier' goes without its own subagents: loader, assistant.")


def test_a_wildcard_in_another_subagent_does_not_take_its_tools(project):
    class Wide(Boss):
        subagents = ("courier", Subagent("all", description="All.", prompt="Do.", tools=["*"]))

    granted = assemble(setup_of(Wide, project)).policy.granted
    assert "mcp__boss__payroll" in granted["all"]
    assert "mcp__courier__send" not in granted["all"]


def test_a_subagent_can_inherit_the_agents_tools_less_some(project):
    class Parent(Boss):
        builtin_tools = ("Read", "Grep")
        subagents = (
            Subagent(
                "heir",
                description="Heir.",
                prompt="Do.",
                inherits_tools=True,
                disallowed_tools=["Grep"],
            ),
        )

    granted = assemble(setup_of(Parent, project)).policy.granted
    assert granted[None] - granted["heir"] == {"Agent", "Grep", "mcp__agentkit__present_plan"}
    assert granted["heir"] < granted[None]


@pytest.mark.parametrize(
    ("subagents", "error", "message"),
    [
        (("corier",), UsageError, "Did you mean 'courier'"),
        (("boss",), PluginError, "its own name"),
        (("courier", "courier"), PluginError, "another subagent's"),
        ("courier", PluginError, "a list or a tuple"),
        ((Courier,), PluginError, "Courier'> among its subagents. Give a Subagent, or the name"),
    ],
)
def test_a_wrong_name_is_a_clear_error(project, subagents, error, message):
    with pytest.raises(error, match=message):
        setup_of(type("Wrong", (Boss,), {"subagents": subagents}), project)


def test_its_missing_config_is_named_and_not_taken_from_the_agents_flags(project):
    (project / "agentkit.toml").unlink()
    message = r"(?s)'courier' is not configured.*token.*wizard courier.*\[agents.courier.config\]"
    with pytest.raises(NotConfiguredError, match=message):
        setup_of("boss", project, config={"token": "the-bosses-token"})


def test_check_accounts_for_its_tools(project, agentkit, model):
    tables = """
        agent_files = ["agents/*.md"]
        mode = "autonomous"
        disallowed_tools = ["payroll"]
        [agents.courier]
        rules.ask = ["send"]
    """
    configure(project, tables)
    report = json.loads(agentkit("check", "boss", "--output", "json").stdout)
    (boss,) = report["agents"]
    (send,) = [one for one in boss["tools"] if one["name"] == "send"]
    assert (send["only_for"], send["verdict"]) == ("courier", "ask")
    said = "\n".join(found["message"] for found in report["findings"] + boss["findings"])
    assert "since disallowed_tools names them: payroll." in said
    assert "has nobody to ask: request_approval, ask_human, present_plan." in said
    assert "'agents/*.md' matches no file" in said
