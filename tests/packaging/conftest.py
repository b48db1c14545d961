import shutil

import pytest

from agentkit.testing import ScriptedModel
from tests.packaging.machine import Index, Machine


def pytest_addoption(parser):
    parser.addoption("--all-installs", action="store_true", help="every way to install")


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--all-installs"):
        left_out = [item for item in items if item.get_closest_marker("all_installs")]
        config.hook.pytest_deselected(items=left_out)
        items[:] = [item for item in items if item not in left_out]


@pytest.fixture
def index():
    with Index() as server:
        yield server
        server.shutdown()


@pytest.fixture
def machine(tmp_path, index):
    """A test that uses it fails if any installer asks an index for one of our names."""
    root = tmp_path / "machine"
    root.mkdir()
    yield Machine(root, index)
    shutil.rmtree(root)  # Each environment holds a copy of the engine.
    assert index.our_names == []
    assert "pluggy" in index.names, "The installer did not use the index that watches it."


@pytest.fixture
def scripted(machine):
    """A scripted model, which the machine's commands reach."""
    with ScriptedModel() as model:
        machine.env.update(model.env)
        yield model
