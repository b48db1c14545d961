import pytest

SECOND_SHOP = """
from agentkit import AgentSpec, hookimpl

class Other(AgentSpec):
    name, prompt = "shop", "Help."

agentkit_agents = hookimpl(lambda: [Other])
"""


@pytest.mark.parametrize(
    "source",
    [
        "raise RuntimeError('broken on import')",
        "import sys; print('noise'); sys.exit(1)",
        "from agentkit import hookimpl\nagentkit_agents = hookimpl(lambda: 1 / 0)",
        "from agentkit import hookimpl\nagentkit_agents = hookimpl(lambda: ['not a class'])",
        "from agentkit import hookimpl\nagentkit_agent = hookimpl(lambda: [])",
    ],
)
def test_a_broken_plugin_harms_only_itself(agentkit, install, model, source):
    install("broken", source)
    listed = agentkit("list")
    assert {"assistant", "shop"} <= {line.split()[0] for line in listed.stdout.splitlines()}
    assert "agentkit-broken" in listed.stderr
    assert "agentkit-broken" in agentkit("run", "broken", "Hi.", code=1).stderr


def test_beside_a_broken_plugin_help_and_other_agents_work_and_check_fails(
    agentkit, install, model
):
    install("broken", "raise RuntimeError('broken on import')")
    model.add("Hi.")
    assert "resume" in agentkit("--help").stdout
    assert agentkit("run", "shop", "Hi.").stdout == "Hi.\n"
    assert "agentkit-broken could not be loaded" in agentkit("check", code=1).stdout


def test_neither_of_two_agents_with_one_name_wins(agentkit, install, model):
    install("rival", SECOND_SHOP)
    both = "agentkit-rival and by agentkit-shop"
    assert both in agentkit("run", "shop", "Hi.", code=2).stderr
    assert both in agentkit("check", code=1).stdout


def test_a_plugins_command_loads_only_when_it_runs(agentkit, install):
    install(
        "extra",
        """
        from agentkit import Command, hookimpl

        def greet(name: str):
            print("Hello,", name)

        @hookimpl
        def agentkit_commands():
            return [Command("greet", "Say hello.", "MODULE:greet"), Command("lost", "", "absent:x")]
        """,
    )
    assert "Say hello." in agentkit("--help").stdout
    assert agentkit("greet", "you").stdout == "Hello, you\n"
    assert "absent" in agentkit("lost", code=1).stderr


@pytest.mark.parametrize("args", [["--help"], ["list"], ["run", "--help"], ["runs", "list"]])
def test_these_never_import_the_sdk(agentkit, args):
    imports = agentkit(*args, env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    assert " typer\n" in imports
    assert "claude_agent_sdk" not in imports
    assert " mcp\n" not in imports
