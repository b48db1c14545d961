import pytest

from agentkit import UsageError
from agentkit.spec.markdown import load_markdown_agent
from agentkit.testing import rehearse
from agentkit.toolbox.assembly import assemble
from tests.support.sessions import setup_of

CLEAN = """---
name: critic
description: Reads closely
tools: Read, Grep
model: haiku
---
Be kind, café.
"""


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        "\n" + CLEAN.replace("---\n", "---  \n"),
        CLEAN.replace("Read, Grep", "\n  - Read\n  - Grep"),
        CLEAN.replace("Read, Grep", "[Read, Grep]\ncolor: red\ncontent: x\nhandler: y"),
        CLEAN.replace("model:", "hint: Use when: [a] [b]\nmodel:"),
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(project, text):
    (project / "a.md").write_bytes(text.encode())
    spec = load_markdown_agent(project / "a.md")
    assert (spec.name, spec.__doc__, spec.model) == ("critic", "Reads closely", "haiku")
    assert (spec.builtin_tools, spec.prompt) == (("Read", "Grep"), "Be kind, café.")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.encode("utf-16"), "not UTF-8"),
        (b"---\nname: a\n", "never ends"),
        (b"---\nname: a\n---\n", "no prompt"),
    ],
)
def test_a_file_that_cannot_be_read_says_why(project, content, message):
    (project / "a.md").write_bytes(content)
    with pytest.raises(UsageError, match=message):
        load_markdown_agent(project / "a.md")


def tool_names(run):
    return {t["name"] for t in run.requests[0]["tools"] if not t["name"].startswith("mcp__")}


def test_one_that_lists_no_tools_can_read(project):
    (project / "bare.md").write_text("---\nmodel: inherit\n---\nKeep {{braces}}.")
    run = rehearse(project / "bare.md", "Hi.", script=["Hi."])
    assert tool_names(run) == {"Read", "Grep", "Glob"}
    assert "sonnet" in run.requests[0]["model"]
    assert "Keep {{braces}}." in run.sent


def test_a_tool_that_is_not_here_is_a_warning_and_a_narrowed_one_is_not_widened():
    files = {"agents/a.md": "---\nname: mine\ntools: Read, LS, Bash(git diff:*)\n---\nHelp."}
    run = rehearse("mine", "Hi.", script=["Hi."], files=files, agent_files=["agents/*.md"])
    assert tool_names(run) == {"Read"}
    warnings = [e.text for e in run.events if e.type == "notice"]
    assert "'LS'" in warnings[0]
    assert "'Bash(git diff:*)'" in warnings[1]


def test_many_tools_that_are_not_here_are_one_warning(project):
    (project / "a.md").write_text("---\ntools: A, B, C, D\n---\nHelp.")
    (warning,) = assemble(setup_of(project / "a.md", project)).warnings
    assert warning.endswith("'A', 'B', 'C', 'D'.")
