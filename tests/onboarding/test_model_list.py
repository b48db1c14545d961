import socket

import pytest

from agentkit.onboarding.answers import check_address
from agentkit.onboarding.provider.endpoint import Endpoint
from agentkit.onboarding.provider.listing import list_models


def models_of(server, key=None):
    return list_models(Endpoint("openai", f"{server.url}/v1"), key)


def test_only_plain_names_and_usable_sizes_are_taken(listing):
    server = listing(
        {"id": "vllm", "max_model_len": 8192},
        {"id": "router", "context_length": 200_000},
        {"id": "llama", "meta": {"n_ctx": 4096, "n_ctx_train": 131_072}},
        {"id": "models/gemini", "owned_by": "google"},
        {"id": "models/file.gguf", "context_length": "large"},
        {"id": "embedder", "context_length": 512},
        *["\x1b[2Jclear", "two\nlines", "\u202eturned", "x" * 201, " ", {"id": 5}, {}, 7],
    )
    assert models_of(server).models == {
        "vllm": 8192,
        "router": 200_000,
        "llama": 4096,
        "gemini": None,
        "models/file.gguf": None,
        "embedder": None,
    }


@pytest.mark.parametrize(
    ("status", "body", "problem"),
    [
        (401, b"Wrong key: my-secret-key", "Check the key"),
        (500, b"", "HTTP 500"),
        (200, b"<html>", "not a list"),
        (200, b'{"data": 5}', "not a list"),
        (200, b"null", "not a list"),
        pytest.param(200, b"[" * 200_000, "not a list", id="deep"),
        pytest.param(200, b" " * 9 * 2**20, "too large", id="large"),
    ],
)
def test_a_bad_answer_gives_a_reason_and_is_not_quoted(listing, status, body, problem):
    found = models_of(listing(reply=(status, {}, body)), "my-secret-key")
    assert found.models == {}
    assert problem in found.problem
    assert "secret" not in found.problem


def test_the_key_does_not_follow_a_redirect(listing):
    other = listing("tiny")
    server = listing(reply=(307, {"Location": f"{other.url}/v1/models"}, b""))
    assert "redirects" in models_of(server, "my-secret-key").problem
    assert other.requests == []


def test_a_server_that_is_down_or_silent(monkeypatch):
    monkeypatch.setattr("agentkit.onboarding.provider.listing._TIMEOUT", 1)
    with socket.socket() as port:
        port.bind(("127.0.0.1", 0))
        endpoint = Endpoint("openai", f"http://127.0.0.1:{port.getsockname()[1]}/v1")
        assert "cannot be reached" in list_models(endpoint, None).problem
        port.listen()
        assert "did not answer" in list_models(endpoint, None).problem


def test_v1_is_added_only_to_an_address_with_no_version(listing):
    server = listing("tiny", key="right-key")
    for key in ("right-key", "wrong-key"):
        assert list_models(Endpoint("openai", server.url), key).endpoint.base_url.endswith("/v1")
    server.requests.clear()
    versioned = Endpoint("openai", f"{server.url}/v1beta/openai")
    assert list_models(versioned, None).endpoint == versioned
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    ("host", "is_local"),
    [
        ("localhost", True),
        ("[::1]", True),
        ("192.168.1.5", True),
        ("100.64.0.5", True),
        ("host.docker.internal", True),
        ("localhost.example.com", False),
        ("8.8.8.8", False),
    ],
)
def test_which_addresses_are_local(host, is_local):
    assert Endpoint("openai", f"http://{host}:8000/v1").is_local == is_local


@pytest.mark.parametrize(
    "address",
    [
        "",
        "box:8000",
        "http://:8000",
        "http://box:80a",
        "http://box:70000",
        "http://[::1",
        "http://box:1http://box:2",
        "http://box:1/v1http://box:2",
        "http://box/v1 and more",
        "http://me:password@box",
        "http://box/v1?key=secret",
        "http://box/\x1b[2J",
    ],
)
def test_a_wrong_address_is_refused(address):
    assert check_address(address)


@pytest.mark.parametrize("address", ["http://[::1]:8000", "https://my_box.example/api/v1/"])
def test_a_right_address_is_accepted(address):
    assert check_address(address) is None
