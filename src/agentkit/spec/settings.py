"""The host's settings: every key of agentkit.toml."""

import re
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from agentkit.spec.config import Secret
from agentkit.spec.oauth import OAuth
from agentkit.spec.patterns import check_pattern
from agentkit.spec.rules import Rules, whole_tool
from agentkit.spec.tables import AnyCase, Many, Names, SecretSource, Table
from agentkit.spec.tools import Effect

Mode = Literal["interactive", "guided", "autonomous", "plan"]
OnAsk = Literal["park", "wait", "deny"]
AfterUntrusted = Literal["allow", "ask"]
Announced = Literal["parked", "failed", "provider_error", "limit", "refused", "done"]
Ability = Literal["read", "run", "answer"]
Role = Literal["accent", "person", "muted", "success", "warning", "error", "code"]

_STYLE_WORD = (
    "bold|dim|italic|underline|reverse|default|#[0-9a-fA-F]{6}"
    "|(bright_)?(black|red|green|yellow|blue|magenta|cyan|white)"
)
_SECONDS_IN = {"s": 1, "m": 60, "h": 3600, "d": 86400}
_MAX_DURATION = 10 * 365 * _SECONDS_IN["d"]
_NOT_A_DURATION = 'a duration is seconds, or text such as "90m", "12h" or "7d"'


def _check_style(style: str) -> str:
    if not (style.split() and all(re.fullmatch(_STYLE_WORD, word) for word in style.split())):
        raise ValueError('a style is words such as "bold green", "bright_blue" or "#ff8800"')
    return style


def _check_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.-]*", name):
        raise ValueError(
            "a name starts with a letter or digit, and holds only those, `_`, `.` and `-`, "
            "with no spaces or accents"
        )
    return name


def _one_or_many_sources(value: object) -> object:
    return [value] if isinstance(value, str | dict | Secret) else value


def _as_seconds(duration: object) -> object:
    """A duration is seconds, or text such as "90m", "12h" or "7d"."""
    if isinstance(duration, bool):
        raise ValueError(_NOT_A_DURATION)
    if not isinstance(duration, str):
        return duration
    match = re.fullmatch(r"([0-9]+(?:\.[0-9]+)?) ?([smhd]?)", duration.strip().lower())
    if match is None:
        raise ValueError(_NOT_A_DURATION)
    return float(match[1]) * _SECONDS_IN[match[2] or "s"]


def _check_url(url: str) -> str:
    if not re.match(r"https?://[^/\s]", url):
        raise ValueError("an address starts with http:// or https://")
    if re.match(r"https?://[^/?#]*https?://", url):
        raise ValueError("that is two addresses in one")
    # Not `urlsplit`, which refuses some passwords that the clients accept.
    authority = re.split(r"[/?#]", url.strip())[2]
    host_and_port = authority.rpartition("@")[2].partition("\\")[0]
    match = re.fullmatch(r"(?:\[[^\]]+\]|[^ :\[\]]+)(?::(.*))?", host_and_port)
    if match is None:
        raise ValueError("an address needs a host, as in http://localhost:8000")
    port = match[1]
    if port and not (port.isdecimal() and 1 <= int(port) <= 65535):
        raise ValueError("an address's port is a number from 1 to 65535")
    return url


def _check_link(link: str) -> str:
    if re.search(r"[#?@\s]", link):
        raise ValueError("give only where `serve` is reached, with no token, password or query")
    return link


def _check_domain(domain: str) -> str:
    if not re.fullmatch(r"(\*\.)?[\w-]+(\.[\w-]+)*", domain):
        raise ValueError(f"'{domain}' is not a domain. Write it as example.com")
    return domain.removeprefix("*.").lower()


_WholeTools = Annotated[tuple[Annotated[str, AfterValidator(whole_tool)], ...], Many]
_Paths = Annotated[tuple[Path, ...], Many]
_Patterns = Annotated[tuple[Annotated[str, AfterValidator(check_pattern)], ...], Many]
_Domains = Annotated[tuple[Annotated[str, AfterValidator(_check_domain)], ...], Many]
_Url = Annotated[str, AfterValidator(_check_url)]
_Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Duration = Annotated[float, Field(gt=0, le=_MAX_DURATION), BeforeValidator(_as_seconds)]
_Style = Annotated[str, AfterValidator(_check_style)]
_Name = Annotated[str, AfterValidator(_check_name)]


class Price(Table):
    """What a model costs, in US dollars for a million tokens."""

    input: float = Field(ge=0, allow_inf_nan=False)
    output: float = Field(ge=0, allow_inf_nan=False)


class Provider(Table):
    """The service that runs the model."""

    kind: (
        Annotated[Literal["anthropic", "bedrock", "vertex", "foundry", "openai"], AnyCase] | None
    ) = None
    base_url: _Url | None = None
    api_key: SecretSource | None = None
    max_retries: int = Field(default=5, ge=0, le=15)
    context_tokens: int | None = Field(default=None, ge=2048, le=100_000_000)
    max_output_tokens: int | None = Field(default=None, gt=0, le=10_000_000)
    price: Price | None = None
    stall_timeout: Annotated[Duration, Field(ge=10, le=1800)] | None = None


class Notify(Table):
    """Where to tell of a run that nobody is watching, and for which endings."""

    urls: Annotated[tuple[SecretSource, ...], BeforeValidator(_one_or_many_sources)] = ()
    command: Names = ()
    on: Annotated[tuple[Annotated[Announced, AnyCase], ...], Many] = (
        "parked",
        "failed",
        "provider_error",
        "limit",
        "refused",
    )
    link: Annotated[_Url, AfterValidator(_check_link)] | None = None


class Token(Table):
    """A named way in to `agentkit serve`, and what it allows."""

    secret: SecretSource
    can: Annotated[tuple[Annotated[Ability, AnyCase], ...], Many]
    agents: Names | None = None


class McpServer(Table):
    """An outside MCP server: a command to start, or an address to call.

    `{{secret:NAME}}` is filled in within `env` and `headers`.
    """

    command: str | None = None
    args: Names = ()
    env: dict[str, str] = Field(default_factory=dict)
    url: _Url | None = None
    transport: Annotated[Literal["http", "sse"], AnyCase] = "http"
    headers: dict[str, str] = Field(default_factory=dict)
    oauth: OAuth | None = None
    """How to log in, where the defaults will not do.

    It takes the `oauth` object of `.mcp.json` as it is written there, so pass that on unchanged
    but for its variables. A `{{secret:NAME}}` in it is filled in when the server is reached.
    """
    start_timeout: _Positive = 30
    call_timeout: _Positive = 300
    effects: dict[str, Annotated[Effect, AnyCase]] = Field(default_factory=dict)
    """The effect of each tool that a glob matches, in place of what its annotations claim."""
    optional: bool = False
    """Whether a run goes on, with a warning, when the server does not start."""

    @model_validator(mode="after")
    def _need_one_address(self) -> Self:
        if (self.command is None) == (self.url is None):
            raise ValueError("give exactly one of command and url")
        return self


class Appearance(Table):
    """The keys that say how output looks."""

    language: str | None = None
    theme: dict[Annotated[Role, AnyCase], _Style] = Field(default_factory=dict)


class Options(Appearance):
    """The keys that a layer of configuration may set. docs/config.md describes each."""

    mode: Annotated[Mode, AnyCase] = "guided"
    model: str = Field(default="sonnet", min_length=1)
    effort: Annotated[Literal["low", "medium", "high", "xhigh", "max"], AnyCase] | None = None
    thinking_tokens: int | None = Field(default=None, ge=0)
    on_ask: Annotated[OnAsk, AnyCase] = "park"
    ask_expires: Duration | None = None
    after_untrusted: Annotated[AfterUntrusted, AnyCase] = "allow"
    max_budget_usd: _Positive | None = None
    daily_budget_usd: _Positive | None = None
    max_turns: int | None = Field(default=None, gt=0)
    timeout: _Positive | None = None
    denied_paths: _Patterns = ()
    readable_dirs: _Paths = ()
    writable_dirs: _Paths = ()
    extra_writable_dirs: _Paths = ()
    agent_files: Names = ()
    extensions: Names = ()
    plugin_roots: _Paths = ()
    skill_shell: bool = False
    knowledge_dir: Path | None = None
    sources_dir: Path | None = None
    private_domains: _Domains = ()
    disallowed_tools: _WholeTools = ()
    web_domains: _Domains | None = None
    sandbox: bool = True
    sandbox_domains: _Domains = ()
    sandbox_readable: _Paths = ()
    provider: Provider = Field(default_factory=Provider)
    rules: Rules = Field(default_factory=Rules)
    notify: Notify = Field(default_factory=Notify)
    secrets: dict[_Name, SecretSource] = Field(default_factory=dict)
    tokens: dict[_Name, Token] = Field(default_factory=dict)
    mcp_servers: dict[_Name, McpServer] = Field(default_factory=dict)


class Settings(Options):
    """The host's settings for one session, with every layer applied."""

    project: Path


def in_domains(host: str, domains: tuple[str, ...]) -> bool:
    """Whether a host is one of the domains, or beneath one."""
    return f".{host.lower().removesuffix('.')}".endswith(tuple(f".{d}" for d in domains))
