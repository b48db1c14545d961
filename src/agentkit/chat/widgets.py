"""The fixed parts of a chat: its header, a person's message, the status line and a past run."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass

from rich.console import Console, ConsoleOptions, Group, RenderableType, RenderResult
from rich.segment import Segment
from rich.table import Table
from rich.text import Text

from agentkit import events
from agentkit.backends.choice import AnySession
from agentkit.i18n import _
from agentkit.runs import Run
from agentkit.spec.agent import Header, description_of
from agentkit.spec.extension import SessionStatus
from agentkit.terminal.drawing import call_line, markdown, marked
from agentkit.terminal.theme import Look
from agentkit.terminal.wording import money

_ECHOED_LINES = 12
_ECHOED_CHARACTERS = 2000
_REDRAWN_ENTRIES = 300


def header(session: AnySession, look: Look) -> RenderableType:
    """The agent's title, description and fields, beside its logo or else a bar."""
    agent = session.agent
    declared = agent.header or Header(agent.name)

    def shown(text: object) -> str:
        return look.words(session.scrub(str(text)))

    project = str(agent.settings.project).replace(str(agent.files.home), "~", 1)
    fields = {**declared.fields, look.words(_("Project")): project}
    lines = [Text(shown(declared.title), "bold")]
    if about := description_of(type(agent)):
        lines.append(Text(shown(about)))
    for name, value in fields.items():
        lines.append(Text.assemble((f"{shown(name)}  ", "muted"), shown(value), overflow="fold"))
    lines.append(Text(look.words(_("/help lists the commands and keys.")), "muted"))
    if not declared.logo:
        return _WithLeftBar(Group(*lines))
    grid = Table.grid(padding=(0, 2))
    grid.add_column(no_wrap=True)
    grid.add_row(Text(shown(declared.logo.strip("\n")), "accent"), Group(*lines))
    return grid


@dataclass(frozen=True)
class _WithLeftBar:
    """A drawing with a bar down its left side."""

    body: RenderableType

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        narrower = options.update_width(options.max_width - 2)
        for line in console.render_lines(self.body, narrower, pad=False, new_lines=True):
            yield Segment("▌ ", console.get_style("accent"))
            yield from line


def said_by_person(text: str, look: Look) -> RenderableType:
    """The echo of a person's message, cut short if it is long."""
    lines = look.words(text.strip()).split("\n")
    echoed = "\n".join(lines[:_ECHOED_LINES])
    body = Text(echoed[:_ECHOED_CHARACTERS], "person", overflow="fold")
    if len(lines) > _ECHOED_LINES:
        more = _("… and {count} more lines", count=len(lines) - _ECHOED_LINES)
        body.append(f"\n{look.words(more)}", "muted")
    return marked("❯", "accent", body)


def mode_name(mode: str) -> str:
    """A mode's name, as a translatable phrase."""
    names = {"plan": _("plan"), "interactive": _("interactive"), "guided": _("guided")}
    return names.get(mode, _("autonomous"))


def status_line(status: SessionStatus, look: Look) -> Text:
    """The mode, the model, the tokens and cost so far, and how full the context is."""
    usage = status.usage
    tokens = usage.input_tokens + usage.output_tokens
    parts = [
        status.model,
        _("{count} tokens", count=_short_count(tokens)),
        money(usage.cost_usd),
    ]
    if status.context_window:
        percent = 100 * status.context_tokens // status.context_window
        parts.append(_("context {percent}%", percent=percent))
    rest = "".join(f" · {look.words(part)}" for part in parts)
    role = "warning" if status.mode == "autonomous" else "accent"
    return Text.assemble(
        (look.words(mode_name(status.mode)), role),
        (rest, "muted"),
        no_wrap=True,
        overflow="ellipsis",
    )


def _short_count(count: int) -> str:
    """`950` for 950, and `1.2k` for 1,234."""
    if count < 1000:
        return str(count)
    return f"{count / 1000:.1f}k"


def redrawn(run: Run, look: Look) -> Iterator[tuple[RenderableType, str]]:
    """Drawings of the latest part of a run, each with its kind for `Transcript.add`."""
    entries = deque(run.transcript(), maxlen=_REDRAWN_ENTRIES)
    if len(entries) == _REDRAWN_ENTRIES:
        hint = _("For what came before: agentkit runs show {run}", run=run.id)
        yield Text(look.words(hint), "muted"), ""
    calls = {}
    for entry in entries:
        match entry:
            case {"type": "prompt", "text": text}:
                yield said_by_person(text, look), ""
            case {"type": "reply", "text": text} if "subagent" not in entry:
                yield markdown(text), ""
            case {"type": "call", "id": id, "tool": tool, "label": label}:
                calls[id] = events.ToolCall(
                    id=id, tool=tool, arguments={}, label=label, subagent=entry.get("subagent")
                )
            case {"type": "result", "id": id, "status": status, "summary": summary} if id in calls:
                result = events.ToolResult(id=id, tool="", status=status, text="", summary=summary)
                yield call_line(calls[id], result, look), "call"
