"""A host for agents that you can leave running.

The names below are public, with those of the modules in `_MODULES`.
Each loads on first use, so that importing a plugin stays cheap.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from agentkit.asking import Answer, Asker, Question
    from agentkit.errors import (
        AgentkitError,
        ProviderError,
        RunBusyError,
        StaleQuestionError,
        ToolError,
        UntrustedError,
        UsageError,
    )
    from agentkit.session import Session, run
    from agentkit.spec.agent import AgentSpec, Finding, Header, Subagent
    from agentkit.spec.config import Config, Secret
    from agentkit.spec.extension import SessionStatus
    from agentkit.spec.files import FileScope
    from agentkit.spec.hooks import Command, hookimpl
    from agentkit.spec.member import RunInfo
    from agentkit.spec.results import Image
    from agentkit.spec.settings import McpServer, Mode, Settings
    from agentkit.spec.tools import Effect, Progress, tool

__all__ = [
    "AgentSpec",
    "AgentkitError",
    "Answer",
    "Asker",
    "Command",
    "Config",
    "Effect",
    "FileScope",
    "Finding",
    "Header",
    "Image",
    "McpServer",
    "Mode",
    "Progress",
    "ProviderError",
    "Question",
    "RunBusyError",
    "RunInfo",
    "Secret",
    "Session",
    "SessionStatus",
    "Settings",
    "StaleQuestionError",
    "Subagent",
    "ToolError",
    "UntrustedError",
    "UsageError",
    "hookimpl",
    "run",
    "tool",
]

_MODULES = (
    "client",
    "events",
    "extending",
    "inbox",
    "knowledge",
    "runs",
    "serve",
    "testing",
    "wizard",
)
_HOMES = {
    "asking": ("Answer", "Asker", "Question"),
    "errors": (
        "AgentkitError",
        "ProviderError",
        "RunBusyError",
        "StaleQuestionError",
        "ToolError",
        "UntrustedError",
        "UsageError",
    ),
    "session": ("Session", "run"),
    "spec.agent": ("AgentSpec", "Finding", "Header", "Subagent"),
    "spec.config": ("Config", "Secret"),
    "spec.extension": ("SessionStatus",),
    "spec.files": ("FileScope",),
    "spec.hooks": ("Command", "hookimpl"),
    "spec.member": ("RunInfo",),
    "spec.results": ("Image",),
    "spec.settings": ("McpServer", "Mode", "Settings"),
    "spec.tools": ("Effect", "Progress", "tool"),
}

if not TYPE_CHECKING:  # A type checker should reject a misspelt name, not assume that it loads.

    def __getattr__(name: str) -> object:
        if name in _MODULES:
            return import_module(f"agentkit.{name}")
        for module, names in _HOMES.items():
            if name in names:
                return getattr(import_module(f"agentkit.{module}"), name)
        raise AttributeError(f"module 'agentkit' has no attribute {name!r}")


def __dir__() -> list[str]:
    return list(__all__)
