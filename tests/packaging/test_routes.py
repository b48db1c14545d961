"""Each way to install in docs/install.md, by its own commands, and by those that errors name."""

import re
import shutil

import pytest

from agentkit.testing import call
from tests.packaging.machine import Route
from tests.support.repository import commit

pytestmark = [pytest.mark.packaging, pytest.mark.timeout(900)]

# Each has a heading in docs/install.md, and the program that pipx installs with.
ROUTES = {
    "uv-clone": ("uv, from a clone", "uv"),
    "uv-git": ("uv, from a git address", "uv"),
    "pipx-clone": ("pipx, from a clone", "uv"),
    "pipx-git": ("pipx, from a git address", "uv"),
    "pipx_on_pip-clone": ("pipx, from a clone", "pip"),
    "pipx_on_pip-git": ("pipx, from a git address", "pip"),
    "pip-clone": ("pip, from a clone", "uv"),
    "pip-git": ("pip, from a git address", "uv"),
}
CHANGED = {
    "agentkit": "src/agentkit/__init__.py",
    "agentkit_review": "plugins/agentkit-review/src/agentkit_review/__init__.py",
}


def each_route(*, always):
    """All the routes under --all-installs, and otherwise only those in `always`."""
    routes = []
    for name in ROUTES:
        routes.append(pytest.param(name, marks=() if name in always else pytest.mark.all_installs))
    return pytest.mark.parametrize("route", routes, indirect=True)


@pytest.fixture
def route(request, machine):
    heading, backend = ROUTES[request.param]
    machine.env["PIPX_DEFAULT_BACKEND"] = backend
    return Route(machine, heading)


def run_the_command_in(machine, message):
    (command,) = re.findall(r"To add it, run:\n +(.*)", message)
    machine.run(command)


def python(machine, code):
    return machine.run(f"'{machine.python}' -", stdin=code)


@each_route(always=["pipx-git"])
def test_an_upgrade_brings_a_new_commit_and_keeps_plugins_and_extras(machine, route):
    route.do("Install")
    route.do("Add a plugin")
    route.do("Add an extra")

    files = {path: (machine.origin / path).read_text() + "NEW = 1\n" for path in CHANGED.values()}
    commit(machine.origin, files)
    route.do("Upgrade")
    for module in CHANGED:
        python(machine, f"from {module} import NEW")
    assert "agentkit-review" in machine.run("agentkit list")

    route.do("Remove the plugin")
    assert "agentkit-review" not in machine.run("agentkit list")
    python(machine, "import pypdf")

    route.do("Uninstall")
    assert shutil.which("agentkit", path=machine.env["PATH"]) is None


@each_route(always=["uv-clone"])
def test_the_command_that_a_message_names_adds_what_is_missing(machine, route, scripted):
    route.do("Install")

    run_the_command_in(machine, machine.run("agentkit run review", stdin="+x = 1", code=2))

    run_the_command_in(machine, machine.run("agentkit eval", code=2))

    check = "OTEL_EXPORTER_OTLP_ENDPOINT=http://127.0.0.1:9 agentkit check"
    run_the_command_in(machine, machine.run(check))

    (machine.project / "a.xlsx").write_text("Not read yet.")
    read = "agentkit run assistant Read. --set sources_dir=sources"
    scripted.add(call("extract_text", path="a.xlsx"), "I could not.")
    machine.run(read)
    run_the_command_in(machine, last_tool_result(scripted))

    _wrote, install, test, chat = machine.run("agentkit new tea").splitlines()
    machine.run(install)
    assert "1 passed" in machine.run(test)
    assert chat == "  agentkit chat tea"

    # Each works now, so no later command took away what an earlier one added.
    assert re.search(r"^tea +agentkit-tea", machine.run("agentkit list"), re.MULTILINE)
    scripted.add(call("StructuredOutput", summary="Looks right.", findings=[]))
    assert "Looks right." in machine.run("agentkit run review", stdin="+x = 1")
    assert "Usage: agentkit eval" in machine.run("agentkit eval --help")
    assert "no trace is sent" not in machine.run(check)
    python(
        machine,
        "import openpyxl; b = openpyxl.Workbook(); b.active['A1'] = 'Assam'; b.save('a.xlsx')",
    )
    scripted.add(call("extract_text", path="a.xlsx"), "Read.")
    machine.run(read)
    assert "Assam" in last_tool_result(scripted)


def last_tool_result(scripted):
    blocks = scripted.requests[-1]["messages"][-1]["content"]
    (content,) = [block["content"] for block in blocks if block["type"] == "tool_result"]
    return content if isinstance(content, str) else content[0]["text"]
