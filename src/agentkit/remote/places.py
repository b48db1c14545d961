"""The two places, behind one face. Only the one in use is imported."""

from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from agentkit.remote.terms import Terms

if TYPE_CHECKING:
    from agentkit.remote.here import Here
    from agentkit.remote.server import Server
    from agentkit.remote.session import RemoteSession
    from agentkit.session import Session

AnySession: TypeAlias = "Session | RemoteSession"
Place: TypeAlias = "Here | Server"


def place_for(project: Path | None, server: str | None) -> Place:
    if server:
        from agentkit.remote.server import Server

        return Server(server)
    from agentkit.remote.here import Here

    return Here(project)


def terms_of(session: AnySession) -> Terms:
    remote = getattr(session, "terms", None)
    return remote or Terms.of(session.agent.name, dict(session.agent.settings))
