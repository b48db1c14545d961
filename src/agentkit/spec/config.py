"""An agent's own settings."""

from typing import Any

from pydantic import BaseModel, ConfigDict, SecretStr

from agentkit.spec.docstrings import field_docstrings


class Config(BaseModel):
    """The fields that a user fills in under `[agents.NAME.config]`.

    The docstring under a field is the question that the user is asked.
    """

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        hide_input_in_errors=True,
        coerce_numbers_to_str=True,
        defer_build=True,
    )

    @classmethod
    def __pydantic_init_subclass__(cls, **kwargs: Any) -> None:
        super().__pydantic_init_subclass__(**kwargs)
        for name, text in cls._field_docstrings().items():
            field = cls.model_fields.get(name)
            if field and field.description is None:
                field.description = text

    @classmethod
    def _field_docstrings(cls) -> dict[str, str]:
        return field_docstrings(cls)


class Secret(SecretStr):
    """A value that is kept from the model, the screen and the run's files.

    `get_secret_value()` gives the real one.
    """


def mask(name: str) -> str:
    """The text that replaces the named secret when it is scrubbed."""
    return f"[secret:{name}]"
