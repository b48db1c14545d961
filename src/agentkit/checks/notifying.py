"""Checking where notifications go, and with --live sending a trial one."""

from agentkit.notify.delivery import problem_with
from agentkit.notify.notifier import Notifier
from agentkit.project.setup import Setup
from agentkit.spec.agent import Finding


def notify_findings(setup: Setup, *, is_live: bool) -> list[Finding]:
    """One finding for each destination."""
    notifier = Notifier(setup.workspace, setup.notify)
    if is_live:
        errors = notifier.send_now(notifier.wording.trial())
        success = "A trial notification went to {name}."
    else:
        errors = []
        for destination in notifier.destinations:
            errors.append((destination, problem_with(destination, setup.workspace)))
        success = "Notifications go to {name}. That was not tried: --live does so."
    findings = []
    for destination, error in errors:
        if error:
            findings.append(
                Finding("error", f"No notification reaches {destination.name}. {error}")
            )
        else:
            findings.append(Finding("ok", success.format(name=destination.name)))
    return findings
