import tomllib

import pytest

from agentkit.onboarding.document import ConfigFile
from agentkit.testing import ScriptedModel
from tests.support.command import stored_text
from tests.support.keychain import ENV

DOWN, CLEAR = "\x1b[B", "\x15"

CAFE = '''
from typing import Literal
from agentkit import AgentSpec, Config, Secret, hookimpl, wizard

class CafeConfig(Config):
    store: str
    """What is the café called?"""
    token: Secret
    """The supplier's token"""
    seats: int = 10
    """How many seats?"""
    size: Literal["small", "large"] = "small"
    teas: list[str] = []
    courier: str = ""

class Cafe(AgentSpec[CafeConfig]):
    name, prompt = "cafe", "Help at {{store}}."

    def wizard_steps(self):
        yield wizard.confirm("delivers", "Do you deliver?")
        yield wizard.select("courier", "By what?", ["bike", "van"], when=lambda a: a["delivers"])

agentkit_agents = hookimpl(lambda: [Cafe])
'''

WRITTEN = """\
# My own notes.
denied_paths = [
    "payroll/",  # Wages.
]
max_turns = 5  # Enough.

[mcp_servers.stranger]  # Not mine.
command = "true"

[agents.cafe.config]
# The name on the door.
store = "Old"  # For now.
"""


@pytest.fixture(autouse=True)
def cafe(install):
    install("cafe", CAFE)


def converse(screen, *exchanges):
    for question, keys in exchanges:
        screen.see(question)
        screen.type(keys)


def saved(project):
    return tomllib.loads((project / "agentkit.toml").read_text("utf-8-sig"))


def test_from_nothing_to_a_checked_project_and_then_again(terminal, project, home):
    (project / "server.pem").touch()
    screen = terminal("wizard", env=ENV)
    screen.see("Which agent?")
    screen.wait(lambda: "cafe" in screen.text)
    while "› cafe" not in screen.visible:
        screen.type(DOWN)
    converse(
        screen,
        ("Which agent?", "\r"),
        ("How will you reach", "\r"),
        ("Your API key", "\r"),
        ("The value:", "sk-typed-key\r"),
        ("Do you deliver?", DOWN + "\r"),
        ("By what?", DOWN + "\r"),
        ("called?", "\r"),
        ("A value is needed", "Léaf\r"),
        ("supplier's token", "\r"),
        ("token Type it now", "typed-token\r"),
        ("How many seats?", CLEAR + "many\r"),
        ("valid integer", CLEAR + "12\r"),
        ("? size", "\r"),
        ("? teas", "green, black\r"),
        ("*.pem", "\r"),
        ("no limit): 5", "\r"),
        ("before it acts?", "\r"),
        ("Save that", "\r"),
    )
    assert screen.finish() == 0
    assert "The engine works" in screen.text
    config = saved(project)
    assert (config["denied_paths"], config["max_budget_usd"]) == (["*.pem"], 5)
    assert set(config["agents"]["cafe"]["config"].pop("token")) == {"keyring"}
    own = {"courier": "van", "store": "Léaf", "seats": 12, "teas": ["green", "black"]}
    assert config["agents"]["cafe"]["config"] == own
    assert "typed-" not in screen.text + stored_text(project)
    assert "typed-token" in (home / "keychain.json").read_text()

    before = (project / "agentkit.toml").read_text()
    screen = terminal("wizard", "cafe", env=ENV)
    current = [
        "Keep using",
        "deliver?",
        "called? Léaf",
        "Keep what",
        "seats? 12",
        "? size",
        "green, black",
    ]
    converse(
        screen, *((shown, "\r") for shown in [*current, "More paths", "limit): 5", "it acts?"])
    )
    assert (screen.finish(), "By what?" in screen.text) == (0, False)
    assert (project / "agentkit.toml").read_text() == before


def test_set_with_stdin_closed_saves_and_names_what_is_missing(terminal, project, model):
    screen = terminal(
        "wizard", "cafe", "--set", "config.store=Leaf", "--max-turns", "3", before="exec <&-;"
    )
    assert screen.finish() == 1
    assert "token: The supplier's token" in screen.text
    assert saved(project) == {"max_turns": 3, "agents": {"cafe": {"config": {"store": "Leaf"}}}}


def test_it_loses_nothing_and_trusts_only_what_it_was_told(agentkit, project, model):
    (project / "agentkit.toml").write_bytes(WRITTEN.replace("\n", "\r\n").encode("utf-8-sig"))
    sets = [
        "config.store=New",
        'config.token={env="HOME"}',
        "mode=autonomous",
        "denied_paths=a",
    ]
    done = agentkit("wizard", "cafe", *(f"--set={pair}" for pair in sets), code=1)
    assert '+store = "New"  # For now.' in done.stderr
    content = (project / "agentkit.toml").read_bytes()
    assert content.startswith(b"\xef\xbb\xbf# My own notes.\r\n")
    assert content.count(b"\n") == content.count(b"\r\n")
    assert content.count(b"#") == WRITTEN.count("#")
    assert (saved(project)["mode"], saved(project)["denied_paths"]) == (
        "autonomous",
        ["payroll/", "a"],
    )
    untrusted = done.stdout.partition("not trusted:")[2]
    assert [key in untrusted for key in ("stranger", "autonomous", "token")] == [True, False, False]


def test_a_secret_never_goes_in_the_file_and_a_wrong_value_changes_nothing(
    agentkit, project, model
):
    assert (
        "Did you mean 'seats'"
        in agentkit("wizard", "cafe", "--set", "config.seat=1", code=2).stderr
    )
    assert "valid integer" in agentkit("wizard", "cafe", "--set", "config.seats=x", code=2).stderr
    assert not (project / "agentkit.toml").exists()
    args = "wizard", "cafe", "--set", "config.store=A", "--set", "config.token=literal-token"
    assert "was not saved" in agentkit(*args, code=1).stderr
    agentkit(*args, env=ENV)
    assert "literal-token" not in stored_text(project)


@pytest.mark.parametrize(
    "text",
    [
        "agents.cafe.config.store = 'a'\n",
        "[agents]\ncafe = { config = { store = 'a' } }",
        "[agents.cafe.config]\nstore = 'a'\n[rules]\n[agents.other]\n",
        "# Only a comment",
    ],
)
def test_any_layout_can_be_edited(project, text):
    (project / "agentkit.toml").write_text(text)
    changes = {
        ("agents", "cafe", "config", "token"): {"env": "T"},
        ("provider", "kind"): "vertex",
        ("model",): "m",
    }
    table = tomllib.loads(ConfigFile(project / "agentkit.toml").with_changes(changes))
    assert (table["agents"]["cafe"]["config"]["token"], table["model"]) == ({"env": "T"}, "m")


def test_a_chat_that_lacks_credentials_offers_the_wizard(terminal):
    with ScriptedModel(["Hello."]) as model:
        screen = terminal("chat", "assistant")
        converse(
            screen,
            ("Set that up now?", "\r"),
            ("How will you reach", DOWN * 5 + "\r"),
            ("address:", f"{model.url}\r"),
            ("Which protocol", DOWN + "\r"),
            ("server's key", DOWN + "\r"),
            ("What now?", DOWN * 3 + "\r"),
            ("name there:", "tiny\r"),
            ("More paths", "\r"),
            ("limit):", "\r"),
            ("before it acts?", "\r"),
            ("Save that", "\r"),
            ("guided · tiny", "Hi.\r"),
        )
        screen.see("Hello.")
