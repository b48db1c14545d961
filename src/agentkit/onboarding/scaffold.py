"""A new plugin, from the files in template/."""

import re
from pathlib import Path
from string import Template

from agentkit.errors import UsageError

_FILES = {
    "pyproject.toml": "pyproject.toml",
    "README.md": "README.md",
    "agent.py": "src/$module/__init__.py",
    "prompt.md": "src/$module/prompt.md",
    "test.py": "tests/test_$module.py",
}


def write_plugin(name: str, parent: Path) -> Path:
    name = name.removeprefix("agentkit-")
    if not re.fullmatch(r"[a-z][a-z0-9]*(-[a-z0-9]+)*", name) or len(name) > 40:
        raise UsageError(
            f"'{name}' will not do. Use lowercase words joined by hyphens, as in tea-shop."
        )
    if name in ("host", "assistant"):
        raise UsageError(f"The name '{name}' is agentkit's own. Choose another.")
    folder = parent / f"agentkit-{name}"
    if folder.exists():
        raise UsageError(f"{folder} already exists. Choose another name, or move it.")
    title = name.title().replace("-", "")
    names = {"name": name, "module": f"agentkit_{name.replace('-', '_')}", "Name": f"{title}Agent"}
    for source, target in _FILES.items():
        template = Path(__file__).with_name("template") / f"{source}.tmpl"
        path = folder / Template(target).substitute(names)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(Template(template.read_text("utf-8")).substitute(names), "utf-8")
    return folder
