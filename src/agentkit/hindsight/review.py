"""Going through a project's runs, so that a fault in one costs only that one."""

from collections import Counter
from collections.abc import Iterator

from agentkit.errors import AgentkitError, describe
from agentkit.hindsight.agents import PresentAgents
from agentkit.hindsight.judging import Judged, RunJudge, Unjudged
from agentkit.hindsight.past import PastCall, PastRun
from agentkit.hindsight.reading import read_past_run
from agentkit.runs.folder import run_ids, runs_dir
from agentkit.runs.reading import Run, read_run
from agentkit.runs.selection import RunFilter


class Review:
    """One pass over the runs, and what it had to leave out."""

    def __init__(self, agents: PresentAgents, wanted: RunFilter) -> None:
        self.agents = agents
        self.wanted = wanted
        self.runs = 0
        """How many of the wanted runs have been read."""
        self.unjudged: Counter[str] = Counter()
        """How many of their calls could not be judged, for each reason."""
        self._problems: list[str] = []

    @property
    def problems(self) -> list[str]:
        """A sentence on each damaged run, and on each agent that cannot be set up."""
        return list(dict.fromkeys(self._problems))

    def calls(self, *, also_older: bool = False) -> Iterator[tuple[Run, Judged | Unjudged]]:
        """The calls of the wanted runs, oldest first. One that forks have copied comes once.

        With `also_older`, those of the same agents' runs from before `since` come too.
        """
        workspace = self.agents.project.workspace
        chosen = RunFilter(self.wanted.agent) if also_older else self.wanted
        seen = set()
        for id in reversed(run_ids(workspace)):
            try:
                run = read_run(runs_dir(workspace) / id)
                if not chosen.matches(run):
                    continue
                calls = self._judged(read_past_run(run))
            except Exception as error:  # A run's files can be damaged in any way.
                self._problems.append(f"The run {id} is left out. {describe(error)}")
                continue
            if not self.wanted.matches(run):
                yield from ((run, one) for one in calls)
                continue
            self.runs += 1
            for one in calls:
                if one.past.is_copy and one.past.key in seen:
                    continue
                seen.add(one.past.key)
                if isinstance(one, Unjudged):
                    self.unjudged[one.why] += 1
                yield run, one

    def _judged(self, past: PastRun) -> list[Judged | Unjudged]:
        run = past.run
        if past.damaged_lines:
            self._problems.append(
                f"The run {run.id} has damaged lines, which are left out: {past.damaged_lines}."
            )
        agent = self.agents.of(run)
        if isinstance(agent, AgentkitError):
            self._problems.append(f"The calls of '{run.agent}' cannot be judged. {agent}")
            why = "the agent cannot be set up"
        else:
            try:
                return list(RunJudge(past, agent).calls())
            except Exception as error:  # Its noes must still count.
                fault = agent.scrub(describe(error))
                self._problems.append(f"The run {run.id} cannot be judged. {fault}")
                why = "the run has a fault"
        return [Unjudged(step, why) for step in past.steps if isinstance(step, PastCall)]
