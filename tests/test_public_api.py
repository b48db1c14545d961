"""What is listed here is promised: a name may be added, and none may go."""

import importlib
import subprocess
import sys

import pytest

EXPORTS = {
    "agentkit": """AgentSpec AgentkitError Answer Asker Command Config FileScope Finding Header
        McpServer ProviderError Question Secret Session Subagent ToolError UsageError
        hookimpl run tool""",
    "agentkit.client": "Client",
    "agentkit.events": """Denial Event Notice Question Result Start Text ToolCall ToolResult
        Usage to_dict""",
    "agentkit.extending": """Document Extension Folders SlashCommand inert prepare read_document
        read_json tool_names write_atomically write_json""",
    "agentkit.knowledge": """USUAL_TYPES ConflictError FileStore Hit KnowledgeStore Page PageType
        check_store""",
    "agentkit.runs": "Message Run find_run list_runs",
    "agentkit.testing": "Rehearsal ScriptedModel call delegate failure rehearse reply",
    "agentkit.wizard": "Step confirm password select text",
}


@pytest.mark.parametrize("name", EXPORTS)
def test_the_exports(name):
    module = importlib.import_module(name)
    assert sorted(module.__all__) == sorted(EXPORTS[name].split())
    assert all(getattr(module, export) for export in module.__all__)


def test_no_public_name_loads_the_sdk_or_terminal_code():
    imports = "; ".join(f"from {name} import *" for name in EXPORTS)
    code = f"{imports}; import sys; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "agentkit.session" in loaded
    assert not {"claude_agent_sdk", "mcp", "rich", "typer", "prompt_toolkit"} & set(loaded)
