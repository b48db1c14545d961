"""What public_api.txt lists is promised: a line may be added or gain an option, and none may go."""

import importlib
import inspect
import subprocess
import sys
from pathlib import Path

import agentkit

MODULES = ["agentkit", *(f"agentkit.{name}" for name in agentkit._MODULES)]
MADE_BY_THE_HOST = ("FileScope", "Session")
HOSTS_OWN = ("FileScope.denied", "FileScope.read_only")


def outline(name, function):
    parameters = [
        p.replace(annotation=p.empty, default=p.empty if p.default is p.empty else ...)
        for p in inspect.signature(function).parameters.values()
        if p.name not in ("self", "cls")
    ]
    return name + str(inspect.Signature(parameters)).replace("Ellipsis", "")


def members(name, kind):
    ours = [base for base in kind.__mro__ if base.__module__.startswith("agentkit")]
    is_made = kind.__name__ not in MADE_BY_THE_HOST and not getattr(kind, "_is_protocol", False)
    has_init = is_made and any("__init__" in vars(base) for base in ours)
    yield outline(name, kind.__init__) if has_init else name
    found = {key for base in ours for key in (*vars(base), *inspect.get_annotations(base))}
    for key in sorted(found):
        if not key.startswith(("_", "model_")) and f"{kind.__name__}.{key}" not in HOSTS_OWN:
            member = getattr(kind, key, None)
            yield outline(f"{name}.{key}", member) if inspect.isroutine(member) else f"{name}.{key}"


def surface():
    for module in map(importlib.import_module, MODULES):
        for export in module.__all__:
            name, value = f"{module.__name__}.{export}", getattr(module, export)
            if inspect.isclass(value):
                yield from members(name, value)
            else:
                yield outline(name, value) if inspect.isfunction(value) else name


def test_the_exports_and_their_members():
    assert list(surface()) == Path(__file__).with_name("public_api.txt").read_text().splitlines()


def test_no_public_name_loads_the_sdk_or_terminal_code():
    imports = "; ".join(f"from {name} import *" for name in MODULES)
    code = f"{imports}; import sys; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "agentkit.session" in loaded
    assert not {"claude_agent_sdk", "mcp", "rich", "typer", "prompt_toolkit"} & set(loaded)
