from tests.support.keychain import ENV


def test_a_secret_is_stored_used_listed_and_deleted(agentkit, model):
    agentkit("secrets", "set", "shop", input="from-the-keychain\n", env=ENV)
    assert agentkit("secrets", "list", env=ENV).stdout == "shop\n"
    model.add("Ok.")
    agentkit(
        "run", "shop", "Is from-the-keychain it?", "--set", 'config.token={keyring="shop"}', env=ENV
    )
    assert "Is [secret:token] it?" in model.sent
    agentkit("secrets", "delete", "shop", env=ENV)
    assert agentkit("secrets", "list", env=ENV).stdout == ""
    assert "secrets set shop" in agentkit("resume", "last", "Hi.", env=ENV, code=2).stderr


def test_a_machine_with_no_keychain_says_what_to_do(agentkit):
    assert '{ env = "NAME" }' in agentkit("secrets", "set", "shop", input="a-value", code=2).stderr
