"""Each kind of process, or none, that a question can wait in.

A holder starts a run of the shop agent in which the model makes the given calls, one by one.
"""

from agentkit.testing import delegate


def parked(site, calls):
    site.model.add(*calls, "Done.")
    site.agentkit("run", "shop", "Go.", code=5)


def waiting(site, calls):
    site.model.add(*calls, "Done.")
    site.agentkit.start("run", "shop", "Go.", "--on-ask", "wait")


def served(site, calls):
    site.model.add(*calls, "Done.")
    site.server.client.start("shop", "Go.", settings={"on_ask": "wait"})


def job(site, calls):
    site.model.add(*calls, "Done.")
    site.agentkit("jobs", "submit", "shop", "Go.")
    site.agentkit.start("jobs", "worker")


def subagent(site, calls):
    delegations = [
        delegate("scout", f"Task {n}.", [call, "Stopped."]) for n, call in enumerate(calls)
    ]
    site.model.add(*delegations, "Done.")
    site.agentkit("run", "shop", "Go.", code=5)


HOLDERS = [parked, waiting, served, job, subagent]
