"""The web page: three files, served as one, under a policy that lets nothing else run or load."""

import base64
import hashlib
from pathlib import Path

from starlette.responses import HTMLResponse


class Page:
    """The page's HTML with its style and script inlined, and its content security policy."""

    def __init__(self) -> None:
        folder = Path(__file__).with_name("web")
        html = (folder / "page.html").read_text("utf-8")
        style = (folder / "page.css").read_text("utf-8")
        script = (folder / "page.js").read_text("utf-8")
        self._html = html.replace("/*STYLE*/", style).replace("/*SCRIPT*/", script)
        policy = (
            f"default-src 'none'; script-src {_hash(script)}; style-src {_hash(style)}; "
            "img-src data:; connect-src 'self'; "
            "frame-ancestors 'none'; form-action 'none'; base-uri 'none'"
        )
        self._headers = {"Content-Security-Policy": policy, "Cache-Control": "no-store"}

    def response(self, status: int = 200) -> HTMLResponse:
        challenge = {"WWW-Authenticate": "Bearer"} if status == 401 else {}
        return HTMLResponse(self._html, status, self._headers | challenge)


def _hash(text: str) -> str:
    """The source expression by which a policy allows this one inline script or style."""
    digest = hashlib.sha256(text.encode()).digest()
    return f"'sha256-{base64.b64encode(digest).decode()}'"
