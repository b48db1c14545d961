"""Past and present runs, read from their folders. Nothing here starts an engine."""

from agentkit.runs.reading import Message, Run, find_run, list_runs
from agentkit.runs.spending import Charge

__all__ = ["Charge", "Message", "Run", "find_run", "list_runs"]
