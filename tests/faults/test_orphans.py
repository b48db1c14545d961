"""An engine whose host has gone sends the model whatever its tools found, unscrubbed."""

import os
import signal
import time

from agentkit.testing import call
from tests.faults.story import SECRET_START, children_of, processes_using
from tests.support.command import wait_for
from tests.support.shop import TOKEN

FAILING = """
import asyncio, time
from agentkit import hookimpl
from tests.support.shop import Shop

class Failing(Shop):
    name = "failing"

    def guard(self, call):
        asyncio.get_running_loop().call_soon(self.stall, 20)

    def stall(self, turns_of_the_loop):
        '''Once the verdict has gone out, and before the result can be scrubbed.'''
        if turns_of_the_loop:
            return asyncio.get_running_loop().call_soon(self.stall, turns_of_the_loop - 1)
        (self.settings.project / "stalled").touch()
        time.sleep(60)

@hookimpl
def agentkit_agents():
    return [Failing]
"""


def test_it_cannot_while_the_watchdog_is_slow(agentkit, install, project, scratch, model):
    install("failing", FAILING)
    (project / "app.ini").write_text(TOKEN)
    model.add(call("Read", file_path="app.ini"), "Read.")
    host = agentkit.start("run", "failing", "Go.")
    wait_for((project / "stalled").exists)
    (watchdog,) = (pid for pid, name in children_of(host.pid).items() if name == "sh")
    os.kill(watchdog, signal.SIGSTOP)
    host.kill()
    time.sleep(1.5)
    os.kill(watchdog, signal.SIGCONT)
    wait_for(lambda: not processes_using(scratch))
    assert (len(model.requests), SECRET_START in model.sent) == (1, False)
