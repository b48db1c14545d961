"""The three ways that agentkit is installed, each with its command for adding packages."""

import json
import re
import shlex
import sys
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Protocol

from agentkit.errors import AgentkitError, describe
from agentkit.installation import uv_receipt
from agentkit.installation.requirements import HOST, Requirement, installed_host

_PIPX_METADATA = "pipx_metadata.json"


class Installer(Protocol):
    """The program that manages an environment."""

    host: Requirement
    """The host, as it was installed."""

    def command(self, requirements: Sequence[Requirement]) -> str:
        """The shell command that installs these, and keeps all that is there."""


class UvTool:
    """`uv tool install`. It removes what a command leaves out, so each one lists everything."""

    def __init__(self, environment: Path) -> None:
        self._receipt = uv_receipt.read_receipt(environment)
        packages = {package.name: package for package in self._installed}
        self.host = packages[HOST]

    @property
    def _installed(self) -> list[Requirement]:
        return [self._receipt.tool, *self._receipt.others]

    def command(self, requirements: Sequence[Requirement]) -> str:
        packages = {package.name: package for package in [*self._installed, *requirements]}
        tool, *others = packages.values()
        words = ["uv", "tool", "install", *_arguments(tool)]
        for other in others:
            words += ["--with-editable" if other.is_editable else "--with", str(other)]
        if self._receipt.python:
            words += ["--python", self._receipt.python]
        return shlex.join(words)


class Pipx:
    """`pipx install`. It remembers injected packages, and installs them again on an upgrade."""

    def __init__(self, environment: Path) -> None:
        main = json.loads((environment / _PIPX_METADATA).read_text("utf-8"))["main_package"]
        self._name = environment.name
        self._suffix = main.get("suffix")
        self.host = installed_host()
        if extras := re.search(r"\[([\w, -]+)\](?:$|\s*@)", main["package_or_url"]):
            self.host = self.host.with_extras(*extras[1].replace(",", " ").split())

    def command(self, requirements: Sequence[Requirement]) -> str:
        # One command each, since --editable applies to all that a command names.
        return " && ".join(map(self._command_for, requirements))

    def _command_for(self, requirement: Requirement) -> str:
        if requirement.name != HOST:
            return shlex.join(["pipx", "inject", self._name, *_arguments(requirement)])
        words = ["pipx", "install", "--force", *_arguments(requirement)]
        if self._suffix:
            words.append(f"--suffix={self._suffix}")
        return shlex.join(words)


class Pip:
    """pip, or `uv pip` in a virtual environment that has no pip."""

    def __init__(self) -> None:
        self.host = installed_host()

    def command(self, requirements: Sequence[Requirement]) -> str:
        if find_spec("pip"):
            words = [sys.executable, "-m", "pip", "install"]
        else:
            words = ["uv", "pip", "install", "--python", sys.executable]
        for requirement in requirements:
            words += _arguments(requirement)
        return shlex.join(words)


def find_installer() -> Installer:
    """The installer of the running Python's environment, known by the file that it left there."""
    environment = Path(sys.prefix)
    try:
        if (environment / uv_receipt.FILE_NAME).exists():
            return UvTool(environment)
        if (environment / _PIPX_METADATA).exists():
            return Pipx(environment)
        return Pip()
    except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        raise AgentkitError(
            f"The installer's record in {environment} cannot be read ({describe(error)}). "
            "See docs/install.md in agentkit's repository."
        ) from error


def _arguments(requirement: Requirement) -> list[str]:
    if requirement.is_editable:
        return ["--editable", str(requirement)]
    return [str(requirement)]
