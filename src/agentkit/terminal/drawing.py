"""Markdown, calls and questions, as things that rich can draw."""

from typing import ClassVar

from markdown_it import MarkdownIt
from rich import box
from rich.console import Console, ConsoleOptions, Group, RenderableType, RenderResult
from rich.markdown import CodeBlock, Heading, Markdown, MarkdownElement
from rich.padding import Padding
from rich.panel import Panel
from rich.syntax import Syntax
from rich.table import Table
from rich.text import Text

from agentkit.asking import Question
from agentkit.events import ToolCall, ToolResult
from agentkit.inert import inert
from agentkit.terminal.theme import Look

_MARKS = {"ok": ("✓", "success"), "error": ("✗", "error"), "denied": ("⊘", "warning")}
_DIFF_ROLES = {"+": "success", "-": "error", "@": "muted"}


class _Heading(Heading):
    """A heading that is left-aligned at every level."""

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        yield self.text


class _Code(CodeBlock):
    """A code block in the terminal's own colours."""

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        code = str(self.text).rstrip("\n")
        yield Syntax(code, self.lexer_name, theme="ansi_light", word_wrap=True, padding=(0, 2))


class _Markdown(Markdown):
    """Rich's markdown, with the headings and code blocks above."""

    elements: ClassVar[dict[str, type[MarkdownElement]]] = {
        **Markdown.elements,
        "heading_open": _Heading,
        "fence": _Code,
        "code_block": _Code,
    }


def markdown(text: str) -> RenderableType:
    """Markdown as a drawing, with its control characters made harmless."""
    drawn = _Markdown("", hyperlinks=False)
    # With HTML on, rich would silently drop `<b>` or `List<int>`.
    parser = MarkdownIt("commonmark", {"html": False}).enable(["strikethrough", "table"])
    drawn.parsed = parser.parse(inert(text))
    return drawn


def marked(mark: str, role: str, body: RenderableType) -> RenderableType:
    """A mark in the margin, with text that wraps beside it."""
    grid = Table.grid(padding=(0, 1))
    grid.add_column(no_wrap=True)
    grid.add_column(overflow="fold")
    grid.add_row(Text(mark, role), body)
    return grid


def call_line(call: ToolCall, result: ToolResult, look: Look) -> RenderableType:
    """A finished tool call: a mark for its status, its label, and a summary of its result."""
    mark, role = _MARKS[result.status]
    line = Text(look.words(call.label))
    if result.summary:
        summary = look.words(result.summary)
        if result.status == "ok":
            line.append(f"  {summary}", "muted")
        else:
            line.append(f"\n{summary}", role)
    indent = 2 if call.subagent else 0
    return Padding(marked(mark, role, line), (0, 0, 0, indent), expand=False)


def question_panel(question: Question, look: Look) -> RenderableType:
    """The whole question, however long: it goes in the scrollback, above the prompt."""
    title = look.words(question.title)
    if question.subagent:
        title += f" ({look.words(question.subagent)})"
    parts: list[RenderableType] = [Text(title, "bold", overflow="fold")]
    if question.detail:
        parts.append(Text())
        if question.kind == "plan":
            parts.append(markdown(question.detail))
        else:
            parts.append(coloured_diff(question.detail))
    return Panel(Group(*parts), box.ROUNDED, border_style="accent")


def coloured_diff(detail: str) -> Text:
    """The text, with its hunks coloured as a diff."""
    text = Text(overflow="fold")
    in_hunk = False
    for line in inert(detail).split("\n"):
        role = None
        if line.startswith("diff --git "):
            in_hunk = False
            role = "accent"
        elif line.startswith("@@ "):
            in_hunk = True
        if in_hunk:
            role = _DIFF_ROLES.get(line[:1])
        text.append(line + "\n", role)
    text.rstrip()
    return text
