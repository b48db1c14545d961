"""What notifications say."""

import hashlib
import shlex
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from agentkit.asking import answer_command
from agentkit.events import Result, to_dict
from agentkit.i18n import _, translate
from agentkit.notify.message import MAX_BODY_LENGTH, Notification, one_line, quoted

_NAME_LENGTH = 60
_TASK_LENGTH = 70
_MIN_QUOTE_LENGTH = 200
_RUNS_IN_A_SUMMARY = 6
_SUMMARY_LINE_LENGTH = 90


@dataclass(frozen=True)
class Wording:
    """Words the notifications of one project."""

    project: Path
    language: str
    link: str | None
    """Where `agentkit serve` is reached."""

    def ending(self, result: Result, task: str) -> Notification:
        """How a turn ended, and what the person can do about it. `task` is the run's title."""
        command = self._next_command(result)
        link = self.link_to(f"runs/{result.run}") if result.run else None
        heading = [quoted(one_line(f"“{task}”", _TASK_LENGTH))] if task else []
        steps = self._steps(result, command, link)
        room = MAX_BODY_LENGTH - len("\n".join([*heading, *steps])) - 1
        lines = [*heading, self._fitted(self._what_to_quote(result), room), *steps]
        fields = to_dict(result)
        details = {key: fields[key] for key in ("run", "agent", "status", "question", "error")}
        details["cost_usd"] = result.usage.cost_usd
        details |= {"project": str(self.project), "command": command, "link": link}
        body = "\n".join(filter(None, lines))
        return Notification(
            event=result.status, title=self._title(result), body=body, details=details
        )

    def summary(self, held: Sequence[Notification]) -> Notification:
        """One notification in place of many."""
        counts = Counter(notification.event for notification in held)
        lines = [" · ".join(f"{count} {event}" for event, count in counts.most_common())]
        for notification in held[:_RUNS_IN_A_SUMMARY]:
            lines.append(quoted(one_line(_gist_of(notification), _SUMMARY_LINE_LENGTH)))
        if len(held) > _RUNS_IN_A_SUMMARY:
            lines.append("…")
        command = self.command("report")
        link = self.link_to("inbox")
        lines += [self._say(_("To see them all: {command}", command=command)), link or ""]
        ids = " ".join(sorted(notification.id for notification in held))
        return Notification(
            id=f"n-{hashlib.sha256(ids.encode()).hexdigest()[:16]}",
            event="summary",
            title=self.titled(_("{count} more notifications", count=len(held))),
            body="\n".join(lines).strip(),
            details={
                "project": str(self.project),
                "command": command,
                "link": link,
                "notifications": [notification.as_json() for notification in held],
            },
        )

    def trial(self) -> Notification:
        return Notification(
            event="test",
            title=self.titled(_("This is a test")),
            body=self._say(_("agentkit can reach you here.")),
            details={"project": str(self.project)},
        )

    def titled(self, news: str) -> str:
        """A title that says which project it is from."""
        return f"{self._say(news)} ({one_line(self.project.name, _NAME_LENGTH)})"

    def command(self, words: str) -> str:
        return self._in_project(f"agentkit {words}")

    def _title(self, result: Result) -> str:
        agent = one_line(result.agent or "agentkit", _NAME_LENGTH)
        news = {
            "parked": _("{agent} is waiting for you", agent=agent),
            "failed": _("{agent} failed", agent=agent),
            "provider_error": _("{agent} failed: no answer from its model", agent=agent),
            "limit": _("{agent} reached a limit", agent=agent),
            "refused": _("{agent} was refused something that needed you", agent=agent),
            "done": _("{agent} is done", agent=agent),
        }
        return self.titled(news[result.status])

    def _what_to_quote(self, result: Result) -> str:
        question = result.question
        if question is None:
            reasons = [f"{denial.tool}: {denial.reason}" for denial in result.denials]
            if result.status == "refused" and reasons and not result.error:
                return "\n".join(dict.fromkeys(reasons))
            return result.error or result.text
        lines = [result.error, question.title, question.detail]
        if question.kind == "choice":
            lines += [f"{number}. {label}" for number, label in enumerate(question.options, 1)]
        return "\n".join(filter(None, lines))

    def _fitted(self, text: str, room: int) -> str:
        """The text as a quotation. If it must be cut, that is said: a yes covers all of it."""
        room = max(room, _MIN_QUOTE_LENGTH)
        quotation = quoted(text[: room + 1]) if text else ""
        if len(quotation) <= room:
            return quotation
        warning = self._say(_("There is more. Read all of it before you act."))
        return f"{quotation[: room - len(warning) - 2]}…\n{warning}"

    def _steps(self, result: Result, command: str, link: str | None) -> list[str]:
        steps: list[str] = []
        if result.question:
            if expires := result.question.expires:
                time = f"{expires.astimezone():%Y-%m-%d %H:%M %Z}"
                steps.append(_("The question expires at {time}.", time=time))
            steps.append(_("To answer: {command}", command=command))
        else:
            steps.append(_("To see more: {command}", command=command))
        if link:
            steps.append(link)
        return [self._say(step) for step in steps]

    def _next_command(self, result: Result) -> str:
        if result.run is None:
            return self.command("report" if result.status == "limit" else "check")
        if result.question:
            return self._in_project(answer_command(result.run, result.question))
        return self.command(f"runs show {result.run}")

    def _in_project(self, command: str) -> str:
        return f"{command} --project {shlex.quote(str(self.project))}"

    def link_to(self, place: str) -> str | None:
        if self.link is None:
            return None
        return f"{self.link.rstrip('/')}/#/{place}"

    def _say(self, text: str) -> str:
        return translate(text, self.language)


def _gist_of(notification: Notification) -> str:
    """Which agent, what became of it, and why."""
    details = notification.details
    question = details.get("question") or {}
    parts = [details.get("agent"), f"{notification.event}:", details.get("error")]
    parts += [question.get("title"), question.get("detail")]
    return " ".join(filter(None, parts)).removesuffix(":")
