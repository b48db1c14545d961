"""Screenshots of each view of the web page, against a scripted model.

From the repository's root: `python -m scripts.page_pictures FOLDER`. docs/page.png is run.png.
"""

import sys
import tempfile
from pathlib import Path

from agentkit.client import Client
from agentkit.testing import ScriptedModel, call, reply
from agentkit.testing.rehearsal import isolated_env, write_files
from scripts.chat_picture import FILES
from tests.support.browser import browser_page
from tests.support.command import Command

SCRIPT = [
    "Coffee: 40 bags.",
    call("Read", file_path="stock.md"),
    call("Read", file_path="payroll/wages.csv"),
    reply("Green tea is down to 2 tins.", call("order", item="green tea", units=12)),
]


def main(folder: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch, ScriptedModel(SCRIPT) as model:
        home = Path(scratch)
        write_files(home, FILES)
        env = {**isolated_env(home, model), "PYTHONPATH": str(home / "site")}
        agentkit = Command(home / "leaf")
        link = agentkit.start("serve", "--port", "0", env=env).stdout.readline().split()[-1]
        url, _, token = link.partition("#token=")
        for prompt in ("How much coffee is left?", "Restock whatever is low."):
            *_, result = Client(url, token).start("shop", prompt)
        views = {"inbox": "inbox", "runs": "runs", "chat": "chat", "run": f"runs/{result.run}"}
        for suffix, width, scheme in (("", 860, "light"), ("-phone", 380, "dark")):
            with browser_page(
                viewport={"width": width, "height": 600}, color_scheme=scheme
            ) as page:
                page.goto(link)
                for name, path in views.items():
                    page.goto(f"{url}#/{path}")
                    page.wait_for_timeout(1800)
                    page.screenshot(path=folder / f"{name}{suffix}.png", full_page=True)
        agentkit.close()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
