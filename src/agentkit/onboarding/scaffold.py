"""A new plugin, from the files in template/."""

import re
from pathlib import Path
from string import Template
from urllib.parse import quote

from agentkit.errors import UsageError

# Each template, with the path that it is written to.
_FILES = {
    "pyproject.toml": "pyproject.toml",
    "README.md": "README.md",
    "agent.py": "src/$module/__init__.py",
    "prompt.md": "src/$module/prompt.md",
    "test.py": "tests/test_$module.py",
    "workflow.yml": ".github/workflows/test.yml",
}


def write_plugin(name: str, parent: Path, host_url: str | None) -> Path:
    """Create the plugin `agentkit-<name>` under `parent`, and return its folder.

    Its CI installs agentkit from `host_url`, unless the repository's variable names another.
    """
    name = name.removeprefix("agentkit-")
    _check_name(name)
    folder = parent / f"agentkit-{name}"
    if folder.exists():
        raise UsageError(f"{folder} already exists. Choose another name, or move it.")
    placeholders = {
        "name": name,
        "module": "agentkit_" + name.replace("-", "_"),
        "Name": name.title().replace("-", "") + "Agent",
        "source": _source_expression(host_url),
    }
    for source, target in _FILES.items():
        template = Path(__file__).with_name("template") / f"{source}.tmpl"
        path = folder / Template(target).substitute(placeholders)
        path.parent.mkdir(parents=True, exist_ok=True)
        content = Template(template.read_text("utf-8")).substitute(placeholders)
        path.write_text(content, "utf-8")
    return folder


def _source_expression(host_url: str | None) -> str:
    """The GitHub Actions expression for where agentkit is installed from."""
    if host_url is None:
        return "vars.AGENTKIT_SOURCE"
    return f"vars.AGENTKIT_SOURCE || '{quote(host_url, safe='+:/@#=%')}'"


def _check_name(name: str) -> None:
    if not re.fullmatch(r"[a-z][a-z0-9]*(-[a-z0-9]+)*", name) or len(name) > 40:
        raise UsageError(
            f"'{name}' will not do. Use lowercase words joined by hyphens, as in tea-shop."
        )
    if name in ("host", "assistant"):
        raise UsageError(f"The name '{name}' is agentkit's own. Choose another.")
