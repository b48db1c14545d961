"""The modes that an editor can offer."""

from acp import schema

from agentkit import Mode

_DESCRIPTIONS: dict[Mode, str] = {
    "guided": "Reading and local changes run unasked, unless the agent's rules ask",
    "interactive": "Every call asks first",
    "plan": "Look, change nothing, and present a plan",
    "autonomous": "Nothing asks, and destructive calls are refused",
}


def mode_state(current: Mode) -> schema.SessionModeState:
    """The modes that can be reached from this one. Autonomous is neither entered nor left."""
    modes = []
    for mode, description in _DESCRIPTIONS.items():
        if (mode == "autonomous") == (current == "autonomous"):
            modes.append(schema.SessionMode(id=mode, name=mode.title(), description=description))
    return schema.SessionModeState(current_mode_id=current, available_modes=modes)
