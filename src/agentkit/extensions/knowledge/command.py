"""agentkit knowledge: inspect the wiki without calling the model."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option, Typer

from agentkit import ToolError, UsageError
from agentkit.extending import inert, prepare
from agentkit.extensions.knowledge import Knowledge

app = Typer(no_args_is_help=True)

_Agent = Annotated[
    str, Option(metavar="NAME", help="Whose wiki, if it has a folder or types of its own.")
]
_Project = Annotated[Path | None, Option(metavar="DIR", help="The project's folder.")]
_Page = Annotated[str, Argument(help="An id, such as concept/tea.")]


@app.command()
def search(
    words: list[str],
    limit: Annotated[int, Option(min=1, help="How many pages at most.")] = 10,
    agent: _Agent = "assistant",
    project: _Project = None,
) -> None:
    """Find pages, best first."""
    query = " ".join(words)
    _run(lambda knowledge: knowledge.knowledge_search(query, limit), agent, project)


@app.command()
def show(page: _Page, agent: _Agent = "assistant", project: _Project = None) -> None:
    """Print a page, with its fields and the pages that link to it."""
    _run(lambda knowledge: knowledge.knowledge_read(page), agent, project)


@app.command()
def check(agent: _Agent = "assistant", project: _Project = None) -> None:
    """List what is wrong in the wiki, and exit 1 if anything is."""
    problems = _run(lambda knowledge: "\n".join(knowledge.problems()), agent, project)
    if problems:
        raise Exit(1)


@app.command()
def restore(page: _Page, agent: _Agent = "assistant", project: _Project = None) -> None:
    """Bring back a retired or superseded page."""
    _run(lambda knowledge: knowledge.wiki.restore(page), agent, project)


def _run(action: Callable[[Knowledge], str | None], agent: str, project: Path | None) -> str | None:
    """Call `action` with the agent's knowledge extension. Print its text, and return it."""
    _agent, extensions = prepare(agent, project=project, extensions=["knowledge", "sources"])
    knowledge = extensions.get("knowledge")
    if not isinstance(knowledge, Knowledge):
        raise UsageError(f"The knowledge extension is off. `agentkit check {agent}` says why.")
    try:
        text = action(knowledge)
    except ToolError as error:
        raise UsageError(str(error)) from None
    if text:
        print(inert(text))
    return text
