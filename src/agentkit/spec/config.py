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
        if cls.model_config.get("use_attribute_docstrings") is not None:
            return  # The class has left this to pydantic, or wants none.
        for name, text in field_docstrings(cls).items():
            field = cls.model_fields.get(name)
            if field and field.description is None:
                field.description = text
        if cls.__pydantic_complete__:
            cls.model_rebuild(force=True)


class Secret(SecretStr):
    """A value that is kept from the model, the screen and the run's files.

    `get_secret_value()` gives the real one.
    """


def mask(name: str) -> str:
    """The text that replaces the named secret when it is scrubbed."""
    return f"[secret:{name}]"
