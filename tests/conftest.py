import os
import textwrap
from contextlib import ExitStack, closing

import pytest
from hypothesis import HealthCheck, settings

from agentkit.testing import ScriptedModel
from tests.support.command import REPO, Command
from tests.support.server import TOKEN, start_server
from tests.support.terminal import Terminal

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--all-faults", action="store_true", help="the fault harness in full")


@pytest.fixture(autouse=True)
def home(request, tmp_path, monkeypatch):
    """No test sees the developer's own keys, settings or home folder."""
    if request.node.get_closest_marker("live") or request.node.get_closest_marker("packaging"):
        return None
    for name in list(os.environ):
        if name.startswith(("AGENTKIT_", "ANTHROPIC_", "CLAUDE", "AWS_", "XDG_", "LC_", "LANG")):
            monkeypatch.delenv(name)
    folder = tmp_path / "home"
    folder.mkdir()
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.setenv("LANG", "C.UTF-8")
    monkeypatch.setenv("AGENTKIT_HOME", str(folder / "agentkit"))
    monkeypatch.setenv("PYTHON_KEYRING_BACKEND", "keyring.backends.fail.Keyring")
    return folder


@pytest.fixture
def project(tmp_path):
    folder = tmp_path / "my projéct [1]"
    folder.mkdir()
    return folder


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    """The temporary folder of this test's processes alone."""
    folder = tmp_path / "scratch"
    folder.mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    monkeypatch.setattr("tempfile.tempdir", str(folder))
    return folder


@pytest.fixture
def model(monkeypatch):
    with ScriptedModel() as scripted:
        for name, value in scripted.env.items():
            monkeypatch.setenv(name, value)
        monkeypatch.setenv("AGENTKIT_PROVIDER__MAX_RETRIES", "1")
        yield scripted


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Install a package with one entry point, for this process and the commands that it starts."""
    site = tmp_path / "site"
    site.mkdir()
    monkeypatch.syspath_prepend(site)
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join([str(site), str(REPO)]))

    def install(name, source):
        module = f"plugin_{name}_{os.urandom(4).hex()}"
        (site / f"{module}.py").write_text(textwrap.dedent(source).replace("MODULE", module))
        info = site / f"agentkit_{name}-1.dist-info"
        info.mkdir()
        (info / "METADATA").write_text(f"Name: agentkit-{name}\nVersion: 1\n")
        (info / "entry_points.txt").write_text(f"[agentkit]\n{name} = {module}\n")
        monkeypatch.syspath_prepend(site)  # Drops the import system's listing of the folder.

    return install


@pytest.fixture
def agentkit(project, install):
    """The real command, in the project, with the shop agent installed."""
    install("shop", "from tests.support.shop import agentkit_agents")
    command = Command(project)
    yield command
    command.close()


@pytest.fixture
def terminal(agentkit):
    """Starts the real command on an 80 by 24 terminal."""
    with ExitStack() as stack:
        yield lambda *args, **options: stack.enter_context(
            closing(Terminal(agentkit.cwd, args, **options))
        )


@pytest.fixture
def serve(agentkit, model, monkeypatch):
    """Starts the real `agentkit serve`, with these arguments."""
    monkeypatch.setenv("AGENTKIT_TOKEN", TOKEN)
    return lambda *args: start_server(agentkit, args, os.environ["AGENTKIT_TOKEN"])
