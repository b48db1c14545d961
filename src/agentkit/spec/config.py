"""An agent's own settings."""

from pydantic import BaseModel, ConfigDict, SecretStr


class Config(BaseModel):
    """The fields that a user fills in under `[agents.NAME.config]`.

    The docstring under a field is the question that the user is asked.
    """

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        use_attribute_docstrings=True,
        hide_input_in_errors=True,
        coerce_numbers_to_str=True,
        defer_build=True,
    )


class Secret(SecretStr):
    """A value that is kept from the model, the screen and the run's files.

    `get_secret_value()` gives the real one.
    """


def mask(name: str) -> str:
    """The text that replaces the named secret when it is scrubbed."""
    return f"[secret:{name}]"
