"""Copy the page's libraries, at the versions in package.json, into the package.

Run it after `npm install`. With `--check` it only compares.
"""

import json
import re
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
PACKAGES = ROOT / "node_modules"
VENDOR = ROOT / "src/agentkit/serve/web/vendor"
MODULES = {
    "preact.js": "preact/dist/preact.mjs",
    "hooks.js": "preact/hooks/dist/hooks.mjs",
    "htm.js": "htm/dist/htm.mjs",
    "markdown-it.js": "markdown-it/dist/browser/markdown-it.esm.min.mjs",
}
# markdown-it's file has these built in.
BUNDLED = ("entities", "linkify-it", "mdurl", "punycode.js", "uc.micro")


def module(source: str) -> str:
    """A module as published, less its pointer to a source map that is not copied."""
    return re.sub(r"//# sourceMappingURL=.*\s*", "", (PACKAGES / source).read_text("utf-8"))


def licences() -> str:
    sections = []
    for name in ("preact", "htm", "markdown-it", *BUNDLED):
        version = json.loads((PACKAGES / name / "package.json").read_bytes())["version"]
        heading = f"{name}, in markdown-it" if name in BUNDLED else f"{name} {version}"
        text = min((PACKAGES / name).glob("LICENSE*")).read_text("utf-8")
        sections.append(f"# {heading}\n\n{text.strip()}\n")
    return "\n".join(sections)


def main() -> None:
    files = {name: module(source) for name, source in MODULES.items()}
    files["LICENSES.txt"] = licences()
    for name, text in files.items():
        if "--check" not in sys.argv:
            (VENDOR / name).write_text(text, "utf-8")
        elif (VENDOR / name).read_text("utf-8") != text:
            sys.exit(f"{name} is not what npm has. Run scripts/vendor.py.")


if __name__ == "__main__":
    main()
