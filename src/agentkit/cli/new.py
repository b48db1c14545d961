"""agentkit new"""

import shlex
import shutil
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument

from agentkit.installation.installers import Installer, find_installer
from agentkit.installation.origin import git_url
from agentkit.installation.requirements import Requirement
from agentkit.onboarding.scaffold import write_plugin
from agentkit.project.plugins.entry_points import plugin_entry_points
from agentkit.terminal.screen import Screen


def new(name: Annotated[str, Argument(help="The agent's name, such as shop.")]) -> None:
    """Write agentkit-NAME/: a plugin with a config field, a tool, a prompt, a test and its CI."""
    installer = find_installer()
    host_url = git_url(installer.host)
    folder = write_plugin(name, Path(), host_url)
    screen = Screen(sys.stdout)
    screen.say(f"Wrote {folder}/. Install it, test it and talk to it:")
    for command in _next_steps(folder, installer):
        screen.say(f"  {command}", "accent")
    if folder.name in dict(plugin_entry_points()):
        screen.say(f"That would replace the {folder.name} that is installed now.", "warning")
    if host_url is None:
        screen.say("For its CI, set the GitHub variable AGENTKIT_SOURCE, as its README says.")


def _next_steps(folder: Path, installer: Installer) -> list[str]:
    plugin = Requirement(folder.name, f"./{folder}", is_editable=True)
    return [
        installer.command([plugin, Requirement("pytest")]),
        shlex.join([sys.executable, "-m", "pytest", str(folder)]),
        shlex.join([_this_program(), "chat", folder.name.removeprefix("agentkit-")]),
    ]


def _this_program() -> str:
    """`agentkit`, or its full path if the PATH leads to another or to none."""
    beside_python = Path(sys.executable).with_name("agentkit")
    on_path = shutil.which("agentkit")
    if not beside_python.exists() or (on_path and beside_python.samefile(on_path)):
        return "agentkit"
    return str(beside_python)
