"""A run that this process holds, and its record as it changes."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any, get_args

from agentkit.errors import UsageError, nearest
from agentkit.gates.policy import Permissions
from agentkit.i18n import _, translate
from agentkit.project.config import trust
from agentkit.project.files.text import MAX_TEXT_BYTES
from agentkit.project.plugins.installed import Plugins
from agentkit.project.secrets.scrub import Scrubber
from agentkit.project.setup import Setup
from agentkit.runs.journal import Journal, shorten
from agentkit.runs.mailbox import Mailbox
from agentkit.runs.record import Record
from agentkit.runs.spending import Charge, SpendingLog
from agentkit.runs.tracebacks import log_traceback
from agentkit.runs.undo.recording import UndoLog
from agentkit.runs.undo.restoring import undo_latest
from agentkit.runs.undo.turns import describe_left_out
from agentkit.spec.rules import Rule
from agentkit.spec.settings import Mode
from agentkit.supervision.exposure import TranscriptAddresses

CLOSED = "This session is closed. Use Session.resume to go on."
NO_TURN = "No turn is under way here, so there is none to steer. Send a message."

_MODE_NOTES: dict[Mode, str] = {
    "plan": "You are in plan mode: look, change nothing, and then call present_plan.",
    "interactive": "The mode is now interactive: the person approves each call.",
    "guided": "The mode is now guided: reading and local changes run unasked.",
    "autonomous": "The mode is now autonomous: there is nobody to ask.",
}


@dataclass
class RunState:
    """What a session knows from turn to turn. `record` is the part that is saved."""

    setup: Setup
    record: Record
    scrub: Scrubber
    plugins: Plugins
    spending: SpendingLog | None
    """Where what it spends is recorded. None if the run source that owns it does that."""
    is_owned: bool = False
    """Whether it belongs to a run source, which alone can resume it."""
    is_open: bool = True
    """False once the run has been let go. Another process may then have it."""
    asker_has_answered: bool = False
    """From then on, an answer.txt with no id could be a late one to an earlier question."""
    is_in_turn: bool = False
    _charged_cost: float = field(init=False)

    def __post_init__(self) -> None:
        self._charged_cost = self.record.usage.cost_usd

    @property
    def folder(self) -> Path:
        return self.setup.agent.run.folder

    @property
    def permissions(self) -> Permissions:
        record = self.record
        return Permissions(
            mode=self.setup.settings.mode,
            approved=frozenset(record.approved),
            approved_rules=[Rule.model_validate(rule) for rule in record.approved_rules],
            rule_uses=dict(record.rule_uses),
            untrusted=record.untrusted,
            has_met_address=self.addresses.has_met,
        )

    @cached_property
    def addresses(self) -> TranscriptAddresses:
        prompts = [self.setup.prompt, *(str(one.prompt) for one in self.setup.subagents)]
        return TranscriptAddresses(self.folder, prompts)

    def save(self, *, durably: bool = True) -> None:
        self.require_open()
        self.charge()
        self.record.save(self.folder, durably=durably)

    @property
    def uncharged_cost(self) -> float:
        return round(self.record.usage.cost_usd - self._charged_cost, 8)

    def charge(self) -> None:
        """Add what the run has spent since it was last charged to the project's spending."""
        if self.spending and self.uncharged_cost:
            now = datetime.now(UTC)
            self.spending.add(Charge(now, self.folder.name, self.record.agent, self.uncharged_cost))
        self._charged_cost = self.record.usage.cost_usd

    def record_fault(self, culprit: str, error: BaseException) -> None:
        """Keep the traceback of an exception that nobody meant to raise."""
        log_traceback(self.folder, culprit, error, self.scrub)

    def require_open(self) -> None:
        if not self.is_open:
            raise UsageError(CLOSED)

    @cached_property
    def mailbox(self) -> Mailbox:
        return Mailbox(self.folder, self.scrub)

    @cached_property
    def undo(self) -> UndoLog:
        return UndoLog(self.folder, self.setup.files, self.setup.vault.values)

    def undo_changes(self) -> tuple[list[str], list[str]]:
        """Go one turn back. Returns the restored paths, and sentences on what was left out."""
        restored, left_out = undo_latest(self.folder, self.setup.files, self.setup.vault.values)
        self.undo.begin_turn()
        language = self.setup.settings.language
        journal = Journal(self.folder, self.scrub)
        if restored:
            names = shorten(", ".join(restored))
            notice = translate(_("Restored {path}", path=names), language)
            journal.write("notice", text=notice, level="info", restored=restored)
            self.tell_model(f"The person undid your latest changes to: {names}")
        warnings = []
        for sentence in describe_left_out(left_out):
            warnings.append(self.scrub(translate(sentence, language)))
            journal.write("notice", text=warnings[-1], level="warning")
        return restored, warnings

    def tell_model(self, note: str) -> None:
        """Keep a note that goes to the model with the next message."""
        self.record.notes.append(self.scrub(note))
        self.save()

    def add_steering(self, text: str) -> None:
        if not self.is_in_turn:
            raise UsageError(NO_TURN)
        if not text.strip() or len(text) > MAX_TEXT_BYTES:
            raise UsageError("A message must hold some text, and at most 8 MiB of it.")
        self.record.steering.append(self.scrub(text))
        self.save()

    def approve_for_run(self, tool: str) -> None:
        self.record.approved.append(tool)
        self.reseal()
        self.save()

    def approve_rule(self, rule: Mapping[str, Any]) -> None:
        self.record.approved_rules.append(dict(rule))
        self.reseal()
        self.save()

    def count_use(self, rule_key: str) -> None:
        """Saved before the call runs, so that a crash may lose a use but never adds one."""
        self.record.rule_uses[rule_key] = self.record.rule_uses.get(rule_key, 0) + 1
        self.save()

    def mark_untrusted(self, source: str) -> None:
        """Note, before the model can see it, that the run gets a stranger's text."""
        if self.record.untrusted is None:
            self.record.untrusted = self.scrub(source)
            self.save()

    def change(self, **settings: str) -> None:
        """Apply settings that can change live, and remember them for a resume."""
        agent = self.setup.agent
        agent.settings = agent.settings.model_copy(update=settings)
        self.record.options |= settings
        self.reseal()
        self.save()

    def reseal(self) -> None:
        """Mark the options and approvals as this user's own."""
        record = self.record
        record.seal = trust.seal(record.sealed, self.setup.workspace)

    def set_mode(self, mode: Mode) -> None:
        current = self.setup.settings.mode
        if mode not in get_args(Mode):
            raise UsageError(f"There is no mode '{mode}'. {nearest(mode, get_args(Mode))}")
        if mode != current and "autonomous" in (mode, current):
            raise UsageError(_("Autonomous mode is neither entered nor left within a session."))
        self.note_mode(current, mode)
        self.change(mode=mode)

    def leave_plan_mode(self) -> Mode:
        """For `present_plan`, whose result tells the model at once."""
        if self.setup.settings.mode == "plan":
            earlier = self.record.planned_from or self.setup.usual_mode
            self.change(mode="interactive" if earlier == "interactive" else "guided")
        return self.setup.settings.mode

    def note_mode(self, old: str | None, new: Mode) -> None:
        """Have the model told of a new mode, in place of any that it has yet to be told of."""
        if new != old and (old or new == "plan"):
            others = [note for note in self.record.notes if note not in _MODE_NOTES.values()]
            self.record.notes = [*others, _MODE_NOTES[new]]
            self.record.planned_from = old if new == "plan" else None
