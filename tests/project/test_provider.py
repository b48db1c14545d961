import pytest

import agentkit
from agentkit.testing import ScriptedModel
from tests.support.sessions import Plain, setup_of


def test_with_no_credentials_nothing_starts(project):
    result = agentkit.run(Plain, "Hi.", project=project)
    assert (result.status, result.exit_code, result.run) == ("provider_error", 3, None)
    assert "ANTHROPIC_API_KEY" in result.error
    assert not list(project.glob(".agentkit/runs/*"))


def test_a_local_server_needs_no_key_and_gets_its_own_model_name(project):
    with ScriptedModel(["Hello."]) as model:
        result = agentkit.run(
            Plain, "Hi.", project=project, provider={"base_url": model.url}, model="tiny"
        )
    assert (result.text, model.requests[0]["model"]) == ("Hello.", "tiny")


def test_the_engines_own_login_counts_but_never_goes_to_another_server(project, home):
    (home / ".claude").mkdir()
    (home / ".claude/.credentials.json").write_text("{}")
    assert setup_of(Plain, project).credentials.description == "the engine's own login"
    own_server = setup_of(Plain, project, provider={"base_url": "http://localhost:1"})
    assert own_server.credentials.env["ANTHROPIC_API_KEY"] == "none"


@pytest.mark.parametrize("cloud", ["bedrock", "vertex", "foundry"])
def test_a_cloud_is_chosen_by_config_or_by_its_variable(project, monkeypatch, cloud):
    switch = f"CLAUDE_CODE_USE_{cloud.upper()}"
    assert setup_of(Plain, project, provider={"kind": cloud}).credentials.env == {switch: "1"}
    monkeypatch.setenv(switch, "1")
    assert setup_of(Plain, project).credentials.description == cloud.title()


def test_credentials_are_secrets_but_a_short_stand_in_is_not(project, monkeypatch):
    monkeypatch.setenv("CLAUDE_CODE_OAUTH_TOKEN", "a-login-token")
    monkeypatch.setenv("ANTHROPIC_API_KEY", "test")
    assert list(setup_of(Plain, project).vault.values.values()) == ["a-login-token"]
