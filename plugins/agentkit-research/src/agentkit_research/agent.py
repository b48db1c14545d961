"""The agent, and the subagent that searches for it."""

from pathlib import Path

from agentkit import AgentSpec, Subagent


class Researcher(AgentSpec):
    """Keeps your files and web pages, builds a wiki from them, and answers with citations."""

    name = "research"
    prompt = Path("prompt.md")
    extensions = ("sources", "knowledge", "intake")
    builtin_tools = ("Read", "Grep", "Glob")
    subagents = (
        # It reads pages that nobody chose, so it can neither see the project nor change the wiki.
        Subagent(
            "searcher",
            description="Searches the web for one question, and reports the addresses to keep.",
            prompt=Path("searcher.md"),
            tools=("WebSearch", "WebFetch"),
        ),
    )
