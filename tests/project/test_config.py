import re
import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentkit import AgentSpec, Config, Secret, UsageError
from agentkit.errors import NotConfiguredError
from agentkit.project.config.assignments import parse_assignments
from agentkit.project.config.layers import make_layer
from agentkit.project.files.workspace import Workspace
from agentkit.spec.settings import Options
from tests.support.command import REPO
from tests.support.sessions import Plain, setup_of
from tests.support.shop import Shop


@pytest.fixture
def user_file(home):
    (home / "agentkit").mkdir()
    return home / "agentkit/agentkit.toml"


def test_each_layer_beats_the_one_below(project, user_file, monkeypatch):
    agent = type("WithDefault", (Shop,), {"model": "default"})
    file = project / "agentkit.toml"

    def chosen(**flags):
        return setup_of(agent, project, **flags).settings.model

    assert chosen() == "default"
    user_file.write_text('model = "user"')
    assert chosen() == "user"
    file.write_text('model = "top"\n[agents.other]\nmodel = "other"')
    assert chosen() == "top"
    file.write_text('model = "top"\n[agents.shop]\nmodel = "own"')
    assert chosen() == "own"
    monkeypatch.setenv("AGENTKIT_MODEL", "variable")
    assert chosen() == "variable"
    assert chosen(model="flag") == "flag"


def test_denials_only_add_up(project, user_file):
    user_file.write_text('denied_paths = ["a"]\nweb_domains = ["x.org"]\nrules.deny = ["b"]')
    (project / "agentkit.toml").write_text(
        'denied_paths = []\nweb_domains = ["docs.x.org", "y.org"]\nrules.deny = ["c"]'
    )
    settings = setup_of(Plain, project, denied_paths="d").settings
    assert settings.denied_paths == ("a", "d")
    assert settings.rules.deny == ("b", "c")
    assert settings.web_domains == ("docs.x.org",)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("denied_path = []", "denied_path: unknown key. Did you mean 'denied_paths'?"),
        ("[rules]\ndney = []", "rules.dney: unknown key. Did you mean 'deny'?"),
        ("[agents.x]\nmodell = 'a'", "agents.x.modell: unknown key. Did you mean 'model'?"),
        (
            "[mcp_servers.a]\ncomand = 'a'",
            "mcp_servers.a.comand: unknown key. Did you mean 'command'?",
        ),
        (
            "[agents.shop.config]\nstor = 'a'",
            "agents.shop.config.stor: unknown key. Did you mean 'store'?",
        ),
        (
            "[agents.shop.config]\ntoken = { evn = 'A' }",
            "token.evn: unknown key. Did you mean 'env'?",
        ),
        ("mode = 'auto'", "mode: should be 'interactive', 'guided', 'autonomous' or 'plan'"),
        ("max_budget_usd = -1", "max_budget_usd: should be greater than 0"),
        ("denied_paths = ['!a']", "denials only add up"),
        ("denied_paths = ['pay\\roll']", "Use / on every system"),
        ("denied_paths = ['a[b']", "not a valid pattern"),
        ("denied_paths = ['[[:digit:]]']", "List its characters"),
        ("mode = ", "not valid TOML"),
        ('mode =\N{NO-BREAK SPACE}"plan"', "non-breaking space"),
        ("[config]\na = 1", "go under [agents.NAME.config]"),
    ],
)
def test_a_mistake_names_the_file_the_key_and_the_fix(project, text, message):
    (project / "agentkit.toml").write_text(text)
    with pytest.raises(UsageError, match=re.escape(message)) as caught:
        setup_of(Shop, project)
    assert str(project / "agentkit.toml") in str(caught.value)


def test_a_file_as_windows_saves_it(project):
    text = "[agents.shop.config]\r\nstore = 'Café'\r\n"
    (project / "agentkit.toml").write_bytes(text.encode("utf-8-sig"))
    assert setup_of(Shop, project).agent.config.store == "Café"
    (project / "agentkit.toml").write_bytes(text.encode("utf-16"))
    with pytest.raises(UsageError, match="Save it as UTF-8"):
        setup_of(Shop, project)


class Needs(Config):
    token: Secret
    """The supplier's token."""
    spare: Secret | None = None


class Needy(AgentSpec[Needs]):
    name = "needy"
    prompt = "Help."


def test_a_missing_field_is_asked_for_in_its_own_words(project):
    with pytest.raises(NotConfiguredError, match=r"token: The supplier's token\."):
        setup_of(Needy, project)


def test_a_secret_comes_from_a_literal_a_variable_or_a_file(project, monkeypatch):
    monkeypatch.setenv("MY_TOKEN", "from-variable")
    (project / "t").write_bytes(b"\xef\xbb\xbffrom-file\r\n")
    config = {"token": {"env": "MY_TOKEN"}, "spare": {"file": "t"}}
    setup = setup_of(Needy, project, config=config, secrets={"pin": 123456})
    assert setup.vault.values == {"token": "from-variable", "spare": "from-file", "pin": "123456"}
    assert setup.agent.config.spare.get_secret_value() == "from-file"
    assert "from-" not in repr(setup.agent.config)
    monkeypatch.setenv("AGENTKIT_CONFIG__TOKEN", "literal")
    assert setup_of(Needy, project).vault.values == {"token": "literal"}


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ({"env": "ABSENT"}, "Set the variable ABSENT"),
        ({"file": "absent"}, "No such file"),
        ({"keyring": "a"}, "no keychain"),
        ("abc", "must have 4 to"),
    ],
)
def test_a_secret_that_cannot_be_had_says_what_to_do(project, source, message):
    with pytest.raises(UsageError, match=message):
        setup_of(Needy, project, config={"token": source})


def test_the_project_is_the_config_folder_else_the_git_root_else_here(project, monkeypatch):
    deep = project / "a/b"
    deep.mkdir(parents=True)
    monkeypatch.chdir(deep)
    assert Workspace.find().root == deep
    (project / "a/.git").mkdir()
    assert Workspace.find().root == project / "a"
    (project / "agentkit.toml").touch()
    assert Workspace.find().root == project


def test_the_example_loads_with_every_line_switched_on_and_names_every_key(project, monkeypatch):
    example = (REPO / "agentkit.toml.example").read_text()
    for name in ("AGENTKIT_TRUST", "SITE_PASSWORD", "OPENAI_API_KEY", "SHOP_TOKEN"):
        monkeypatch.setenv(name, "1" if name == "AGENTKIT_TRUST" else f"value of {name}")
    for text in (example, switched_on := re.sub(r"(?m)^#(?=\S)", "", example)):
        (project / "agentkit.toml").write_text(text)
        assert "*.pem" in setup_of(Shop, project).settings.denied_paths
    assert set(tomllib.loads(switched_on)) == {*Options.model_fields, "agents"}


def test_assignments():
    pairs = ["a=1", "config.b=x=y", 'config.c=["d"]', 'e={ env = "F" }']
    table = {"a": "1", "config": {"b": "x=y", "c": ["d"]}, "e": {"env": "F"}}
    assert parse_assignments(pairs) == table


VALUES = st.recursive(
    st.booleans() | st.integers() | st.floats() | st.text(),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["env", "deny", "command", "a"]), inner, max_size=3)
    ),
)


@given(st.sampled_from([*Options.model_fields, "config"]), VALUES)
def test_any_value_is_taken_or_refused_by_name(key, value):
    message = f"here: {key}"
    try:
        make_layer("project", "here", {key: value})
    except UsageError as error:
        message = str(error)
    assert message.startswith(f"here: {key}")


def test_a_word_from_a_fixed_list_may_be_in_any_case():
    def table(spelt):
        return {
            "mode": spelt("Guided"),
            "on_ask": spelt("WAIT"),
            "effort": spelt("High"),
            "theme": {spelt("Accent"): "blue"},
            "provider": {"kind": spelt("OpenAI")},
            "notify": {"on": spelt("Done")},
            "tokens": {"ci": {"secret": "ci-token", "can": [spelt("Read")]}},
            "mcp_servers": {
                "Docs": {
                    "url": "http://docs.example",
                    "transport": spelt("SSE"),
                    "effects": {"Find": spelt("Read")},
                }
            },
        }

    options = Options.model_validate(table(str))
    assert options == Options.model_validate(table(str.lower))
    assert options.mcp_servers["Docs"].effects == {"Find": "read"}
