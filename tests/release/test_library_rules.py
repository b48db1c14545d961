"""Which changes to Python code are breaks. Each case replaces some text in one small module."""

import importlib.util
import sys

import pytest

from tests.release.compare import find_breaks
from tests.release.library import describe_library, find_hooks

SOURCE = """
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal, Protocol

import pluggy
from pydantic import BaseModel, Field

__all__ = ["Asker", "BaseError", "Event", "Mode", "Session", "Text", "UsageError", "run"]
__all__ += ["open_trial"]
Mode = Literal["plan", "guided"]

class BaseError(Exception):
    exit_code = 1
class UsageError(BaseError): ...

@dataclass
class Text:
    text: str
    count: int = 0
    tags: list[str] = field(default_factory=list)
class Start: ...
class Stop: ...
Event = Text | Start

class Provider(BaseModel):
    retries: int = 5
class Settings(BaseModel):
    provider: Provider = Field(default_factory=Provider)

class Asker(Protocol):
    def ask(self, question: str) -> str: ...
class LiveSession(Protocol):
    def status(self) -> Mode: ...

class Session:
    settings: "Settings"
    live: LiveSession
    def __init__(self, rig):
        self.address = rig
    def __enter__(self): ...
    @classmethod
    def open(cls, hear: Callable[[str], None]) -> Iterable[Event]: ...
    async def undo(self) -> bool: ...
    @property
    def id(self) -> str: ...

class Trial(Session): ...
def open_trial() -> Trial: ...

def run(agent: str, prompt: str, *, attach: Sequence[str] = (), **settings) -> Text: ...

@pluggy.HookspecMarker("agentkit")
def agentkit_agents(project: str) -> list[str]: ...
"""

BREAKS = {
    "export removed": (', "run"]', "]", "run: is gone"),
    "method renamed": ("def undo", "def revert", "undo: is gone"),
    "instance attribute removed": ("self.address", "self._address", "address: is gone"),
    "context manager removed": ("__enter__", "_enter", "__enter__: is gone"),
    "parameter renamed": ("prompt: str", "task: str", "prompt: is gone"),
    "parameters swapped": ("agent: str, prompt: str", "prompt: str, agent: str", "`position`"),
    "keyword only": ("prompt: str, *,", "*, prompt: str,", "prompt: `passed_by`"),
    "positional only": ("agent: str,", "agent: str, /,", "agent: `passed_by`"),
    "keywords removed": (", **settings", "", "**: is gone"),
    "required parameter": ("*, attach", "*, key: str, attach", "key: is new and required"),
    "default changed": ("= (),", "= ('a',),", "attach: `default`"),
    "default removed": (" = (),", ",", "attach: is now required"),
    "parameter type changed": ("prompt: str", "prompt: bytes", "prompt: `accepts`"),
    "parameter type narrowed": ("Sequence[str]", "list[str]", "attach: `accepts`"),
    "callback given more": ("[[str], None]", "[[str | int], None]", "hear: `accepts`"),
    "return type changed": ("-> bool", "-> int", "undo: `gives` was bool, and is int"),
    "return type optional": ("-> Text", "-> Text | None", "run: `gives`"),
    "return type a union": ("-> Text", "-> Text | Stop", "run: `gives`"),
    "property type": ("id(self) -> str", "id(self) -> int", "id: `gives`"),
    "property to method": ("@property", "", "id: `is_attribute`"),
    "class method to method": ("@classmethod", "", "open: `is_called_on_the_class`"),
    "made sync": ("async def", "def", "undo: `is_async`"),
    "made async": ("def run", "async def run", "run: `is_async`"),
    "field type": ("text: str", "text: str | None", "Text > text: `gives`"),
    "field default": ("int = 0", "int = 1", "count: `default`"),
    "field factory": ("factory=list", "factory=tuple", "tags: `default`"),
    "field inserted": ("text: str", "text: str; level: int = 0", "count: `position`"),
    "frozen": ("@dataclass", "@dataclass(frozen=True)", "text: `is_writable`"),
    "class attribute": ("exit_code = 1", "exit_code = 2", "UsageError > exit_code: `default`"),
    "base class": ("UsageError(BaseError)", "UsageError(Exception)", "UsageError: `bases`"),
    "protocol member": ("def ask", "def end(self): ...\n    def ask", "end: is new and required"),
    "protocol parameter": ("question: str", "question: str, at=0", "at: is new and required"),
    "literal value": ('"plan", ', "", "Mode: `gives`"),
    "event removed": ("Text | Start", "Text | Stop", "Event: `gives`"),
    "reached type renamed": ("Settings", "Options", "Settings: is gone"),
    "nested table": ("int = 5", "int = 3", "Provider > retries: `default`"),
    "required setting": ("provider: P", "key: str; provider: P", "key: is new and required"),
    "host's protocol": ("def status", "def state", "LiveSession > status: is gone"),
    "hook renamed": ("agentkit_agents", "agentkit_specs", "hook agentkit_agents: is gone"),
    "hook argument": ("(project: str)", "()", "project: is gone"),
}
ADDITIONS = {
    "only the module moved": ("", ""),
    "export": ('"run"]', '"run", "Stop"]'),
    "reached type exported": ('"run"]', '"run", "Settings"]'),
    "method": ("async def", "def redo(self, steps: int): ...\n    async def"),
    "optional parameter": ("prompt: str,", "prompt: str, limit: int = 0,"),
    "keyword before settings": ("**settings", "limit: int = 0, **settings"),
    "keywords renamed": ("**settings", "**options"),
    "keyword also positional": ("*, attach", "attach"),
    "default gained": ("prompt: str", "prompt: str = ''"),
    "parameter widened": ("prompt: str", "prompt: str | None"),
    "items widened": ("Sequence[str]", "Iterable[str | bytes]"),
    "optional field": ("factory=list)", "factory=list); level: int = 0"),
    "optional setting": ("retries: int", "url: str = ''; retries: int"),
    "base class": ("class UsageError(BaseError)", "class UsageError(BaseError, ValueError)"),
    "private base": ("class Session:", "class Base: ...\nclass Session(Base):"),
    "literal value": ('"plan", ', '"plan", "auto", '),
    "event": ("Text | Start", "Text | Start | Stop"),
    "host's protocol": ("def status", "def end(self): ...\n    def status"),
    "host's constructor": ("self, rig)", "self, rig, lock)"),
    "hook argument": ("(project: str)", "(user: str, project: str)"),
}


@pytest.fixture
def breaks_after(tmp_path, monkeypatch):
    def describe(source, home):
        path = tmp_path / f"{home}.py"
        path.write_text(source)
        spec = importlib.util.spec_from_file_location(f"agentkit.{home}", path)
        module = importlib.util.module_from_spec(spec)
        monkeypatch.setitem(sys.modules, spec.name, module)
        spec.loader.exec_module(module)
        module.__name__ = "agentkit"
        return describe_library([module], find_hooks([module]))

    def breaks_after(old, new):
        assert old in SOURCE
        return find_breaks(describe(SOURCE, "before"), describe(SOURCE.replace(old, new), "after"))

    return breaks_after


@pytest.mark.parametrize(("old", "new", "message"), BREAKS.values(), ids=BREAKS)
def test_a_break_fails(breaks_after, old, new, message):
    assert message in "\n".join(breaks_after(old, new))


@pytest.mark.parametrize(("old", "new"), ADDITIONS.values(), ids=ADDITIONS)
def test_an_addition_passes(breaks_after, old, new):
    assert breaks_after(old, new) == []
