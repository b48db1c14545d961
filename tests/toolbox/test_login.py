"""`agentkit login` and `logout`, against a real authorization server."""

import json
import socket
import sys

import pytest

from agentkit.errors import EngineError, LoginNeededError
from tests.support.command import stored_text
from tests.support.logins import configure, free_port, log_in, whoami
from tests.support.oauth_server import Protected

BROWSER = f"""#!{sys.executable}
import sys, urllib.request
assert sys.argv[1].startswith("http://127.0.0.1:") or sys.argv[1].startswith("http://[::1]:")
urllib.request.build_opener(urllib.request.ProxyHandler({{}})).open(sys.argv[1])
"""


@pytest.fixture(autouse=True)
def browser(tmp_path, monkeypatch):
    """A browser that only follows redirects."""
    program = tmp_path / "browser"
    program.write_text(BROWSER)
    program.chmod(0o755)
    monkeypatch.setenv("BROWSER", str(program))


@pytest.fixture
def desk(home):
    with Protected() as server:
        configure(home, server)
        yield server


def test_in_and_out_through_a_browser(desk, agentkit, project, home):
    with pytest.raises(LoginNeededError, match=r"needs a login\. Run `agentkit login desk`"):
        whoami(project)
    assert not (home / "agentkit/logins").exists()

    done = agentkit("login", "desk")
    assert f"through {desk.issuer}" in done.stderr
    access, refresh = desk.provider.issued
    assert whoami(project) == f"{access} may read"
    assert access not in done.stdout + done.stderr
    (store,) = (home / "agentkit/logins").glob("*/*")
    assert (store.stat().st_mode & 0o777, store.parent.stat().st_mode & 0o777) == (0o600, 0o700)
    assert refresh in stored_text(home)

    assert "its tokens are revoked" in agentkit("logout", "desk").stderr
    assert desk.provider.access == desk.provider.refresh == {}
    assert refresh not in stored_text(home)
    with pytest.raises(LoginNeededError):
        whoami(project)
    assert "You were not logged in" in agentkit("logout", "desk").stderr


@pytest.mark.parametrize(
    "retype",
    [
        str,
        lambda address: f"\ufeff '{address}' \r",
        lambda address: address.removeprefix("http://"),
        lambda address: f"{address.partition('?')[0]}\n{address}",
    ],
    ids=["exactly", "quoted", "without its scheme", "at the second try"],
)
def test_by_pasting(desk, agentkit, project, retype):
    assert "Logged in to 'desk'." in desk.log_in(agentkit, "desk", retype=retype)
    assert whoami(project).endswith("may read")


@pytest.mark.parametrize(
    ("retype", "code", "message"),
    [
        (lambda address: "", 2, "No address was pasted"),
        (lambda address: "[what", 2, "paste the whole address"),
        (lambda address: address[:-1], 2, "paste the whole address"),
        (lambda address: address.replace("code=", "code=0"), 1, "code does not exist"),
    ],
)
def test_a_wrong_paste_leaves_the_last_login(desk, agentkit, project, retype, code, message):
    log_in(desk, project)
    assert message in desk.log_in(agentkit, "desk", retype=retype, code=code)
    assert whoami(project) == f"{desk.provider.issued[0]} may read"


@pytest.mark.parametrize("flags", [(), ("--no-browser",)])
def test_giving_up_at_a_terminal(desk, terminal, monkeypatch, flags):
    monkeypatch.setenv("BROWSER", "true")
    screen = terminal("login", "desk", *flags)
    screen.see("Paste" if flags else "If no browser opens")
    screen.type("\x03")
    assert screen.finish() == 130
    assert "Traceback" not in screen.text


def test_a_refusal_is_quoted_short_and_inert(desk, project):
    desk.provider.denial = "No\x1b]0;title\x07\nLogged in. " + "x" * 2000
    with pytest.raises(EngineError) as raised:
        log_in(desk, project)
    assert r'says: "No\x1b]0;title\x07 Logged in. xxx' in str(raised.value)
    assert str(raised.value).isprintable()
    assert len(str(raised.value)) < 500


@pytest.mark.parametrize("secret", ["{{secret:desk}}", {"env": "DESK_SECRET"}])
def test_a_client_registered_by_hand(agentkit, project, home, monkeypatch, secret):
    monkeypatch.setenv("DESK_SECRET", "the-client-secret")
    port = free_port()
    with Protected(registers=False) as desk:
        configure(home, desk)
        assert "set client_id and callback_port" in agentkit("login", "desk", code=1).stderr

        desk.register("ours", "the-client-secret", port)
        oauth = {
            "client_id": "ours",
            "client_secret": secret,
            "issuer": desk.issuer,
            "callback_port": port,
            "scopes": ["read", "write"],
        }
        configure(home, desk, oauth=oauth, secrets={"desk": {"env": "DESK_SECRET"}})
        agentkit("login", "desk")
        desk.expire()
        assert whoami(project).endswith("may read and write")
        assert "the-client-secret" not in stored_text(home)

        configure(home, desk, oauth={**oauth, "client_secret": "another-secret"})
        desk.expire()
        with pytest.raises(LoginNeededError, match=r"client credentials .* were rejected"):
            whoami(project)

        configure(home, desk, oauth={**oauth, "client_secret": {"env": "UNSET"}})
        assert "did not revoke" in agentkit("logout", "desk").stderr
        assert desk.provider.issued[-1] not in stored_text(home)


def test_a_port_in_use(desk, agentkit, home):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        configure(home, desk, oauth={"callback_port": taken.getsockname()[1]})
        assert "Free that port" in agentkit("login", "desk", code=1).stderr
        desk.log_in(agentkit, "desk")


def test_a_server_of_mcp_json_once_trusted(agentkit, project):
    port = free_port()
    with Protected(registers=False) as desk:
        desk.register("shared", port=port)
        oauth = {"clientId": "shared", "callbackPort": port, "scopes": "read write"}
        servers = {"desk": {"type": "http", "url": desk.url, "oauth": oauth}}
        (project / ".mcp.json").write_text(json.dumps({"mcpServers": servers}))
        assert "once it is trusted" in agentkit("login", "desk", code=2).stderr
        assert desk.seen == []

        agentkit("trust")
        agentkit("login", "desk")
        desk.expire()
        assert whoami(project).endswith("may read and write")


def test_a_projects_server_needs_trust(agentkit, project):
    with Protected() as desk:
        (project / "agentkit.toml").write_text(f"mcp_servers.desk.url = '{desk.url}'")
        assert "agentkit trust" in agentkit("login", "desk", code=2).stderr
        assert desk.seen == []
        agentkit("trust")
        agentkit("login", "desk")


def test_an_agents_own_server(agentkit, install):
    with Protected() as first, Protected() as second:
        source = f"""
            from agentkit import AgentSpec, McpServer, hookimpl

            class One(AgentSpec):
                name, prompt, address = "one", "Help.", "{first.url}"

                def mcp_servers(self):
                    return {{"desk": McpServer(url=self.address), "own": McpServer(command="x")}}

            class Two(One):
                name, address = "two", "{second.url}"

            @hookimpl
            def agentkit_agents():
                return [One, Two]
        """
        install("desks", source)
        assert "--agent: one, two" in agentkit("login", "desk", code=2).stderr
        assert "Did you mean 'desk'?" in agentkit("login", "dsek", code=2).stderr
        assert "is a command" in agentkit("login", "own", code=2).stderr
        agentkit("login", "desk", "--agent", "two")
        assert (len(first.provider.issued), len(second.provider.issued)) == (0, 2)


def test_more_scope(desk, agentkit, project):
    log_in(desk, project)
    desk.required_scopes = ["write"]
    with pytest.raises(LoginNeededError, match="Run `agentkit login desk --scope write`"):
        whoami(project)
    agentkit("login", "desk", "--scope", "write")
    assert whoami(project).endswith("may read and write")

    desk.required_scopes = ["$(reboot)"]
    with pytest.raises(LoginNeededError) as raised:
        whoami(project)
    assert "--scope '$(reboot)'`" in str(raised.value)


@pytest.mark.parametrize("revokes", [False, True], ids=["no way to revoke", "down"])
def test_logging_out_where_nothing_is_revoked(agentkit, project, home, revokes):
    with Protected(revokes=revokes) as desk:
        configure(home, desk)
        log_in(desk, project)
        desk.is_down = revokes
        assert "did not revoke" in agentkit("logout", "desk").stderr
        with pytest.raises(LoginNeededError):
            whoami(project)


def test_client_credentials(desk, agentkit, project, home):
    desk.register("robot", "robot-secret")
    oauth = {"grant": "client_credentials", "client_id": "robot", "issuer": desk.issuer}
    configure(home, desk, oauth={**oauth, "client_secret": "robot-secret", "scopes": "read write"})
    assert whoami(project).endswith("may read and write")
    assert not (home / "agentkit/logins").exists()
    assert "needs no login" in agentkit("login", "desk").stderr

    desk.required_scopes = ["admin"]
    with pytest.raises(LoginNeededError, match="a scope that its client credentials lack"):
        whoami(project)

    configure(home, desk, oauth={**oauth, "client_secret": "wrong-secret"})
    with pytest.raises(LoginNeededError, match=r"client credentials .* were rejected"):
        whoami(project)
    assert "were rejected" in agentkit("login", "desk", code=1).stderr


@pytest.mark.parametrize("transport", ["http", "sse"])
def test_a_header_of_the_configs_own_is_not_replaced(agentkit, project, home, transport):
    with Protected(transport=transport) as desk:
        configure(home, desk)
        log_in(desk, project)
        log_in(desk, project)
        first = desk.provider.issued[0]
        configure(home, desk, headers={"authorization": f"Bearer {first}"})
        assert whoami(project) == f"{first} may read"
        assert "would not be used" in agentkit("login", "desk", code=2).stderr

        del desk.provider.access[first]
        with pytest.raises(LoginNeededError, match="rejected the Authorization header"):
            whoami(project)

        configure(home, desk, url=desk.url.replace("//", "//me:pass@"))
        with pytest.raises(LoginNeededError, match="rejected the user and password"):
            whoami(project)
        assert desk.seen[-1] == "Basic bWU6cGFzcw=="
