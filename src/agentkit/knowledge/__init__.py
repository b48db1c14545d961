"""What an agent needs to add kinds of page, or to keep its knowledge somewhere else."""

from agentkit.knowledge.conformance import check_store
from agentkit.knowledge.files import FileStore
from agentkit.knowledge.model import USUAL_TYPES, ConflictError, Hit, KnowledgeStore, Page, PageType

__all__ = [
    "USUAL_TYPES",
    "ConflictError",
    "FileStore",
    "Hit",
    "KnowledgeStore",
    "Page",
    "PageType",
    "check_store",
]
