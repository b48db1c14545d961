"""The web page and its files, under a policy that lets nothing else run or load."""

import gzip
import hashlib
import json
import re
import secrets
from functools import cached_property
from pathlib import Path
from string import Template

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import Route

from agentkit.i18n import LANGUAGES, translate_template

ASSETS = "/assets/"
"""Where the page's files are. They hold no data, and need no token."""

_FOLDER = Path(__file__).with_name("web")
_MEDIA_TYPES = {
    ".js": "text/javascript",
    ".css": "text/css",
    ".json": "application/json",
    ".svg": "image/svg+xml",
}
_LIBRARIES = {
    "preact": "vendor/preact.js",
    "preact/hooks": "vendor/hooks.js",
    "htm": "vendor/htm.js",
    "markdown-it": "vendor/markdown-it.js",
}
_POLICY = (
    "default-src 'none'; script-src 'nonce-{nonce}'; style-src 'nonce-{nonce}'; "
    "img-src 'self' blob:; connect-src 'self'; require-trusted-types-for 'script'; "
    "frame-ancestors 'none'; form-action 'none'; base-uri 'none'"
)


class Page:
    """Serves the page. Its files' addresses hold a digest of them all, so they can be kept."""

    def routes(self) -> list[Route]:
        return [
            Route("/", lambda request: self.response()),
            Route(f"{ASSETS}{{version}}/{{name:path}}", self._asset),
        ]

    def response(self, status: int = 200) -> HTMLResponse:
        nonce = secrets.token_urlsafe(16)
        assets = f".{ASSETS}{self._version}"  # Relative, for a gateway under a prefix.
        imports = {name: f"{assets}/{file}" for name, file in _LIBRARIES.items()}
        preloads = []
        for name in self._files:
            if name.endswith(".js"):
                preloads.append(
                    f'<link rel="modulepreload" nonce="{nonce}" href="{assets}/{name}">'
                )
        html = Template((_FOLDER / "page.html").read_text("utf-8")).substitute(
            nonce=nonce,
            assets=assets,
            import_map=json.dumps({"imports": imports}),
            preloads="\n".join(preloads),
        )
        headers = {
            "Content-Security-Policy": _POLICY.format(nonce=nonce),
            "Referrer-Policy": "no-referrer",
        }
        if status == 401:
            headers["WWW-Authenticate"] = "Bearer"
        return HTMLResponse(html, status, headers)

    async def _asset(self, request: Request) -> Response:
        name = request.path_params["name"]
        if request.path_params["version"] != self._version or name not in self._files:
            raise HTTPException(404)
        content = self._files[name]
        headers = {"Cache-Control": "max-age=31536000, immutable", "Vary": "Accept-Encoding"}
        if "gzip" in request.headers.get("accept-encoding", ""):
            content = self._compressed[name]
            headers["Content-Encoding"] = "gzip"
        return Response(content, headers=headers, media_type=_MEDIA_TYPES[Path(name).suffix])

    @cached_property
    def _files(self) -> dict[str, bytes]:
        files = {}
        for path in sorted(_FOLDER.rglob("*")):
            if path.suffix in _MEDIA_TYPES:
                files[path.relative_to(_FOLDER).as_posix()] = path.read_bytes()
        templates = sorted(page_templates())
        for language in LANGUAGES:
            catalog = {text: translate_template(text, language) for text in templates}
            files[f"locale/{language}.json"] = json.dumps(catalog).encode()
        return files

    @cached_property
    def _compressed(self) -> dict[str, bytes]:
        return {name: gzip.compress(content) for name, content in self._files.items()}

    @cached_property
    def _version(self) -> str:
        return hashlib.sha256(b"".join(self._files.values())).hexdigest()[:12]


def page_templates() -> set[str]:
    """Every phrase that the page's modules translate, with `_("...")`."""
    templates: set[str] = set()
    for path in _FOLDER.rglob("*.js"):
        if "vendor" not in path.relative_to(_FOLDER).parts:
            literals = re.findall(r'\b_\(\s*("(?:[^"\\]|\\.)*")', path.read_text("utf-8"))
            templates.update(map(json.loads, literals))
    return templates
