"""The `oauth` table of an MCP server."""

import re
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from agentkit.spec.tables import SecretSource, Table

_FROM_MCP_JSON = {
    "clientId": "client_id",
    "clientSecret": "client_secret",
    "callbackPort": "callback_port",
    "authServerMetadataUrl": "issuer",
}
_WELL_KNOWN = re.compile(r"/\.well-known/(oauth-authorization-server|openid-configuration)")
_ADDRESS = re.compile(r"https?://[^\s/?#@]+(/[^\s?#]*)?")


def _split_scopes(given: object) -> object:
    """OAuth itself writes scopes in one text, with spaces between them."""
    if isinstance(given, str):
        return given.split()
    if isinstance(given, list | tuple) and all(isinstance(item, str) for item in given):
        return " ".join(given).split()
    return given


def _text_or_source(given: object) -> object:
    """Text stays text, so that trust can tell one `{{secret:NAME}}` from another."""
    if isinstance(given, str):
        return given
    source = SecretSource.model_validate(given)
    if source.file is not None:
        raise ValueError(
            "name the file in [secrets], which hides it from every agent, "
            "and write {{secret:NAME}} here"
        )
    return source


def _check_address(address: str) -> str:
    if not _ADDRESS.fullmatch(address):
        raise ValueError("give an address such as https://example.com, with no password or query")
    return address


def _as_issuer(address: str) -> str:
    """The address of an issuer's metadata is its own, with a well-known part put in."""
    return _WELL_KNOWN.sub("", address)


_Address = Annotated[str, AfterValidator(_check_address)]
_Credential = Annotated[str | SecretSource, BeforeValidator(_text_or_source)]


class OAuth(Table):
    """How to log in to an MCP server. docs/logins.md describes each key."""

    grant: Literal["authorization_code", "client_credentials"] = "authorization_code"
    issuer: Annotated[_Address, AfterValidator(_as_issuer)] | None = None
    client_id: str | None = Field(default=None, min_length=1)
    client_secret: _Credential | None = Field(default=None, repr=False)
    private_key: _Credential | None = Field(default=None, repr=False)
    algorithm: Literal["RS256", "PS256", "ES256", "ES384", "EdDSA"] = "RS256"
    scopes: Annotated[tuple[str, ...], BeforeValidator(_split_scopes)] | None = None
    resource: _Address | None = None
    callback_port: int | None = Field(default=None, ge=1, le=65535)

    @model_validator(mode="before")
    @classmethod
    def _accept_the_keys_of_mcp_json(cls, given: object) -> object:
        if not isinstance(given, dict):
            return given
        renamed = {}
        for key, value in given.items():
            name = _FROM_MCP_JSON.get(key, key)
            if name in renamed:
                raise ValueError(f"{name} is given twice, in two spellings")
            renamed[name] = value
        return renamed

    @model_validator(mode="after")
    def _need_a_whole_client(self) -> Self:
        if self.client_secret is not None and self.private_key is not None:
            raise ValueError("give client_secret or private_key, and not both")
        has_credential = self.client_secret is not None or self.private_key is not None
        if self.is_service and not has_credential:
            raise ValueError("client credentials need a client_secret or a private_key")
        if has_credential and not (self.client_id and self.issuer):
            raise ValueError(
                "a client_secret or private_key needs client_id, and issuer: the address of the "
                "authorization server where you registered, which alone is sent it"
            )
        return self

    @property
    def is_service(self) -> bool:
        """Whether the client acts for itself, so that no person logs in."""
        return self.grant == "client_credentials"
