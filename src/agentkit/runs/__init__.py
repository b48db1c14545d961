"""Past and present runs, read from their folders. Nothing here starts an engine."""

from agentkit.runs.reading import Message, Run, find_run, list_runs

__all__ = ["Message", "Run", "find_run", "list_runs"]
