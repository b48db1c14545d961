"""A run's agent as seen from outside the run, by someone who answers its question."""

from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

from agentkit.errors import AgentkitError
from agentkit.project.files.workspace import Workspace
from agentkit.project.secrets.scrub import Scrubber
from agentkit.runs.folder import no_run
from agentkit.runs.record import TABLES_WITH_SECRETS

if TYPE_CHECKING:
    from agentkit.project.setup import Setup


class AgentView:
    """Sets the agent up when first asked, since a plain yes or no has no need of it."""

    def __init__(
        self, workspace: Workspace, agent: str, agent_file: str | None, options: Mapping[str, Any]
    ) -> None:
        self._workspace = workspace
        self._agent = workspace.named(agent_file) if agent_file else agent
        self._options = options

    @cached_property
    def setup(self) -> "Setup | None":
        """None where the agent is not installed or configured. Whoever answers need not have it."""
        return self._setup_with_options or self._set_up({})

    @property
    def lacks_secret_options(self) -> bool:
        """Whether `setup` had to do without saved options that may name a secret."""
        if self._setup_with_options:
            return False
        return any(self._options.get(table) for table in TABLES_WITH_SECRETS)

    def scrub(self, text: str) -> str:
        """Mask the agent's secrets, or failing that the credentials in the environment."""
        return self._scrubber(text)

    @cached_property
    def _setup_with_options(self) -> "Setup | None":
        """Saved options may be a stranger's, so they count only if they need no trust."""
        return self._set_up(self._options)

    def _set_up(self, options: Mapping[str, Any]) -> "Setup | None":
        from agentkit.project.config.layers import make_layer
        from agentkit.project.project import Project
        from agentkit.project.setup import set_up

        try:
            given = [make_layer("run", "The run's options", options)]
            project = Project.load(self._workspace, given)
            return set_up(project, self._agent, no_run(self._workspace), given)
        except AgentkitError:
            return None

    @cached_property
    def _scrubber(self) -> Scrubber:
        from agentkit.project.secrets.provider import find_credentials
        from agentkit.project.secrets.vault import Vault
        from agentkit.spec.settings import Settings

        if self.setup:
            return self.setup.scrubber()
        vault = Vault(self._workspace)
        find_credentials(Settings(project=self._workspace.root), vault)
        return Scrubber(vault.values)
