"""The public names are cheap to import. tests/release/ checks that they keep working."""

import subprocess
import sys

import agentkit

MODULES = ["agentkit", *(f"agentkit.{name}" for name in agentkit._MODULES)]


def test_no_public_name_loads_the_sdk_or_terminal_code():
    imports = "; ".join(f"from {name} import *" for name in MODULES)
    code = f"{imports}; import sys; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "agentkit.session" in loaded
    assert not {"claude_agent_sdk", "mcp", "rich", "typer", "prompt_toolkit"} & set(loaded)
