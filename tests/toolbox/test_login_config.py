"""The `oauth` table of an MCP server."""

import jwt
import pytest
import tomli_w
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec

from agentkit import McpServer
from agentkit.errors import UntrustedError, UsageError
from agentkit.extending import prepare
from agentkit.project.config import trust
from agentkit.project.files.workspace import Workspace
from agentkit.project.project import Project
from agentkit.project.secrets.detection import literal_secrets
from agentkit.spec.config import Config
from tests.support.logins import account_of
from tests.support.sessions import Plain, in_loop

URL = "https://desk.example/mcp"
ISSUER = "https://login.example/tenant"
CLIENT = {"client_id": "ours", "issuer": ISSUER}


def write_config(project, oauth):
    table = {"mcp_servers": {"desk": {"url": URL, "oauth": oauth}}}
    (project / "agentkit.toml").write_text(tomli_w.dumps(table))


@pytest.mark.parametrize(
    "metadata",
    [
        "https://login.example/.well-known/oauth-authorization-server/tenant",
        "https://login.example/tenant/.well-known/openid-configuration",
    ],
)
def test_the_keys_of_mcp_json(metadata):
    theirs = {
        "clientId": "ours",
        "callbackPort": 8123,
        "scopes": "read  write",
        "authServerMetadataUrl": metadata,
    }
    ours = {**CLIENT, "callback_port": 8123, "scopes": ["read", "write"]}
    assert McpServer(url=URL, oauth=theirs) == McpServer(url=URL, oauth=ours)


@pytest.mark.parametrize(
    ("oauth", "message"),
    [
        ({"client": "ours"}, "oauth.client: unknown key. Did you mean 'client_id'?"),
        ({"client_id": "a", "clientId": "b"}, "client_id is given twice"),
        ({"client_id": "ours", "client_secret": "hush-hush"}, "needs client_id, and issuer"),
        ({**CLIENT, "grant": "client_credentials"}, "need a client_secret or a private_key"),
        ({**CLIENT, "client_secret": "hush-hush", "private_key": "hush-hush"}, "not both"),
        ({**CLIENT, "client_secret": {}}, "oauth.client_secret: give exactly one of env"),
        ({**CLIENT, "private_key": {"file": "key.pem"}}, "name the file in [secrets]"),
        ({"issuer": "https://me:hush-hush@login.example"}, "oauth.issuer: give an address"),
        ({"callback_port": 0}, "oauth.callback_port: should be greater"),
        ({"scopes": 7.5}, "oauth.scopes: should be a list"),
    ],
)
def test_a_mistake_is_named(project, oauth, message):
    write_config(project, oauth)
    with pytest.raises(UsageError) as raised:
        prepare(Plain, project=project)
    assert message in str(raised.value)
    assert "hush-hush" not in str(raised.value)


@pytest.mark.parametrize(
    "change", [{"issuer": "https://other.example"}, {"client_secret": "{{secret:other}}"}]
)
def test_trust_covers_which_secret_goes_where(project, change):
    oauth = {**CLIENT, "client_secret": "{{secret:desk}}"}
    write_config(project, oauth)
    workspace = Workspace.find(project)
    trust.accept(Project.load(workspace).risky_settings(), workspace)
    prepare(Plain, project=project, secrets={"desk": "the-client-secret"})

    write_config(project, {**oauth, **change})
    with pytest.raises(UntrustedError):
        prepare(Plain, project=project)


@pytest.mark.parametrize(
    ("secret", "is_literal"),
    [
        ("hush-hush", True),
        ({"value": "hush-hush"}, True),
        ("{{secret:desk}}", False),
        ({"env": "DESK_SECRET"}, False),
    ],
)
def test_a_secret_written_out_is_not_for_storing(secret, is_literal):
    settings = {"mcp_servers": {"desk": {"oauth": {**CLIENT, "client_secret": secret}}}}
    assert bool(list(literal_secrets(settings, Config()))) == is_literal


@in_loop
async def test_a_private_key_signs_for_its_issuer(project, monkeypatch):
    monkeypatch.setenv("AGENTKIT_TRUST", "1")
    key = ec.generate_private_key(ec.SECP256R1())
    pem = key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    ).decode()

    write_config(project, {**CLIENT, "private_key": pem, "algorithm": "ES256"})
    account = account_of(project)
    assertion = await account.client(ISSUER).assertion_provider(ISSUER)
    claims = jwt.decode(assertion, key.public_key(), ["ES256"], audience=ISSUER)
    assert claims["iss"] == claims["sub"] == "ours"
    assert account.vault.scrub(pem.splitlines()[1]) == "[secret:desk.private_key]"

    for wrong in ({"private_key": pem}, {"private_key": "not a key", "algorithm": "ES256"}):
        write_config(project, {**CLIENT, **wrong})
        with pytest.raises(UsageError, match="private_key cannot sign with"):
            account_of(project).auth()
