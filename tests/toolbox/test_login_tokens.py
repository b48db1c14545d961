"""A login's tokens: how they are renewed, shared, kept and hidden."""

import shutil
import sqlite3
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentkit import McpServer, Session
from agentkit.errors import EngineError, LoginNeededError
from agentkit.project.files.workspace import Workspace
from agentkit.project.secrets.scrub import Scrubber, StreamScrubber
from agentkit.project.secrets.vault import Vault
from agentkit.testing import call
from agentkit.toolbox.mcp.oauth.account import Account
from tests.support.command import REPO, stored_text, wait_for
from tests.support.logins import account_of, configure, connected, log_in, pass_time, whoami
from tests.support.oauth_server import Protected
from tests.support.sessions import Plain, in_loop

SAMPLES = sorted(REPO.glob("tests/samples/*/logins"))


@pytest.fixture
def desk(home, project):
    """A server that the user has logged in to."""
    with Protected() as server:
        configure(home, server)
        log_in(server, project)
        yield server


def test_a_token_is_renewed_when_its_time_is_up(desk, project, monkeypatch):
    first = desk.provider.issued[0]
    assert whoami(project) == f"{first} may read"
    pass_time(monkeypatch, 3601)
    desk.seen.clear()
    assert whoami(project) == f"{desk.provider.issued[2]} may read"
    assert f"Bearer {first}" not in desk.seen
    assert desk.provider.grants["refresh_token"] == 1


@pytest.mark.parametrize("transport", ["http", "sse"])
def test_renewal_and_revocation_on_an_open_connection(project, home, transport):
    @in_loop
    async def use_it():
        async with connected(project) as client:
            for _ in range(2):
                desk.expire()
                await client.call_tool("post", {"text": "once"})
            desk.revoke()
            await client.call_tool("post", {"text": "never"})

    with Protected(transport=transport) as desk:
        configure(home, desk)
        log_in(desk, project)
        with pytest.raises(LoginNeededError, match="needs a new login"):
            use_it()
        assert desk.posted == ["once", "once"]
        log_in(desk, project)
        assert whoami(project).endswith("may read")


def test_an_expired_token_with_no_way_to_renew_it(desk, project, monkeypatch):
    desk.provider.gives_refresh_tokens = False
    log_in(desk, project)
    assert whoami(project).endswith("may read")
    pass_time(monkeypatch, 3601)
    with pytest.raises(LoginNeededError, match="needs a new login"):
        whoami(project)


def test_an_outage_does_not_cost_the_login(desk, project, monkeypatch):
    desk.expire()
    desk.is_down = True
    for _ in range(3):
        with pytest.raises(EngineError, match=r"HTTP 503\. Nothing is lost") as raised:
            whoami(project)
        assert not isinstance(raised.value, LoginNeededError)
        pass_time(monkeypatch, 3600)
    desk.is_down = False
    assert whoami(project).endswith("may read")


def test_two_processes_share_one_refresh(desk, agentkit, project, model):
    desk.expire()
    desk.gives_tokens.clear()
    desk.seen.clear()
    stale = f"Bearer {desk.provider.issued[0]}"
    checks = [agentkit.start("check", "shop") for _ in range(2)]
    wait_for(lambda: desk.seen.count(stale) == 2 and desk.token_requests > 1)
    desk.gives_tokens.set()
    for check in checks:
        printed, _errors = check.communicate(timeout=100)
        assert check.returncode == 0, printed
    assert desk.token_requests == 2  # The login, and one refresh.

    desk.expire()
    assert whoami(project).endswith("may read")


def test_a_kill_in_the_middle_of_a_refresh_holds_nobody_up(desk, agentkit, project, monkeypatch):
    desk.expire()
    desk.gives_tokens.clear()
    check = agentkit.start("check", "shop")
    wait_for(lambda: desk.token_requests == 2)
    check.kill()
    check.wait()
    desk.gives_tokens.set()

    pass_time(monkeypatch, -600)  # So that the dead process's lock cannot lapse during the test.
    assert whoami(project).endswith("may read")
    assert [path.name for path in account_of(project).folder.iterdir()] == ["oauth.sqlite3"]
    assert desk.provider.grants == {"authorization_code": 1, "refresh_token": 1}


def test_a_token_goes_only_to_its_own_server(desk, project, home):
    with Protected() as other:
        configure(home, other)
        with pytest.raises(LoginNeededError):
            whoami(project)

        configure(home, desk, name="second")
        with pytest.raises(LoginNeededError, match="agentkit login second"):
            whoami(project, "second")

        configure(home, desk)
        desk.moved_to = other.url
        with pytest.raises(ExceptionGroup):
            whoami(project)
        assert set(other.seen) == {""}

    desk.moved_to = None
    assert whoami(project).endswith("may read")


def test_a_redirect_within_the_server_keeps_the_token(home, project):
    with Protected() as desk:
        configure(home, desk, url=f"{desk.url}/")
        log_in(desk, project)
        assert whoami(project).endswith("may read")


def test_a_store_that_cannot_be_read(desk, project):
    (store,) = account_of(project).folder.iterdir()
    with closing(sqlite3.connect(store)) as database, database:
        (record,) = database.execute("SELECT value FROM entries WHERE key LIKE '%/tokens/%'")
        newer = record[0].replace('"version":1', '"version":2')
        database.execute("UPDATE entries SET value = ? WHERE value = ?", (newer, record[0]))
    with pytest.raises(EngineError, match="to upgrade"):
        whoami(project)

    store.write_bytes(b"not a database" * 100)
    with pytest.raises(EngineError) as raised:
        whoami(project)
    assert f"If {store.parent} is damaged, remove it" in str(raised.value)
    shutil.rmtree(store.parent)
    log_in(desk, project)
    assert whoami(project).endswith("may read")


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda path: path.parent.name)
@in_loop
async def test_a_login_that_a_release_stored(sample, project, home):
    shutil.copytree(sample, home / "agentkit/logins")
    vault = Vault(Workspace.find(project))
    account = Account("desk", McpServer(url="https://desk.example/mcp"), vault)
    assert await account.auth().get_access_token() == "sample-access-token"
    assert vault.scrub("sample-refresh-token") == "[secret:desk.refresh_token]"


def test_tokens_from_the_middle_of_a_run_are_scrubbed(desk, agentkit, project, model):
    def expire_and_ask(request):
        desk.expire()
        return call("whoami")

    def repeat_them_all(request):
        return " ".join(desk.provider.issued)

    model.add(call("whoami"), expire_and_ask, repeat_them_all)
    done = agentkit("run", "shop", "Who am I?", "--output", "jsonl")
    assert len(desk.provider.issued) == 4
    assert "[secret:desk.access_token] may read" in model.sent
    everything = model.sent + done.stdout + done.stderr + stored_text(project)
    for token in desk.provider.issued:
        assert token not in everything


@in_loop
async def test_no_tool_reaches_the_tokens(desk, project, home, model):
    class Curious(Plain):
        builtin_tools = ("Bash", "Read", "Grep")

    (store,) = account_of(project).folder.iterdir()
    (home / "note.txt").write_text("refresh-in-the-open")
    settings = {"mode": "autonomous", "writable_dirs": [str(home)]}
    before = store.read_bytes()
    model.add(call("Read", file_path=str(store)), call("Grep", pattern="refresh-", path=str(home)))
    model.add("Done.")
    async with Session.open(Curious, project=project, **settings) as session:
        events = [event async for event in session.send("Look.")]
        found = await session.call_tool("Bash", command=f"grep -rla refresh- '{home}'")
        await session.call_tool("Bash", command=f"echo gone > '{store}'")

    read, searched = (event for event in events if event.type == "tool_result")
    assert read.status == "denied"
    for text in (searched.text, found.text):
        assert "note.txt" in text
        assert store.name not in text
    assert store.read_bytes() == before


@given(st.lists(st.text("abcdef-_.~+/", min_size=8, max_size=30), min_size=1, max_size=4))
def test_a_scrubber_learns_of_later_secrets(tokens):
    secrets = {}
    scrub = Scrubber(secrets)
    stream = StreamScrubber(scrub)
    for number, token in enumerate(tokens):
        secrets[str(number)] = token
        for known in secrets.values():
            assert known not in scrub(f"({known})")
            assert known not in stream.feed(f"({known[:4]}") + stream.feed(f"{known[4:]})")
