"""docs/leave-it-running.md, followed as written."""

import re
import shlex
import subprocess

from agentkit.notify.message import defused
from agentkit.testing import call
from tests.support.command import REPO, wait_for
from tests.support.receiver import Receiver, stop_senders

GUIDE = (REPO / "docs/leave-it-running.md").read_text()


def blocks(language):
    return re.findall(rf"^```{language}\n(.*?)^```", GUIDE, re.DOTALL | re.MULTILINE)


def test_from_an_empty_folder_to_a_message_on_the_phone(agentkit, project, model, monkeypatch):
    for folder in ("inbox", "filed"):
        (project / folder).mkdir()
    (project / "clerk.md").write_text(*blocks("markdown"))
    (project / "agentkit.toml").write_text(*blocks("toml"))
    set_up, start, drop, answer, report = blocks("sh")
    summary = project / "filed/tea.txt"
    model.add(
        call("echo", word="ready"),
        call("Read", file_path="inbox/tea.txt"),
        call("Write", file_path=str(summary), content="The tea now comes on Mondays."),
        "Filed.",
    )

    def follow(block):
        for line in block.splitlines():
            words = shlex.split(line)[1:]
            done = agentkit.start(*words[:-1]) if words[-1] == "&" else agentkit(*words)
        return done

    with Receiver() as phone:
        monkeypatch.setenv("PHONE_URL", phone.apprise_url)
        follow(set_up + start)
        subprocess.run(["sh", "-c", drop], cwd=project, check=True)
        trial, question = wait_for(lambda: phone.messages[1:] and phone.messages, seconds=90)
        stop_senders(project)
    assert trial.startswith("This is a test")
    (shown,) = blocks("text")
    shown = shown.replace("/home/you/desk", defused(str(project)))
    assert question.splitlines()[2:-1] == shown.splitlines()[2:-1]
    assert not summary.exists()
    follow(answer)
    wait_for(lambda: "filed/tea.txt" in follow(report).stdout and summary.exists())
