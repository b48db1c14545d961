"""Make docs/chat.svg: the real chat, on an emulated terminal, against a scripted model.

Run it from the repository's root, as `python -m scripts.chat_picture`.
"""

import io
import tempfile
from pathlib import Path

from rich.console import Console
from rich.style import Style
from rich.terminal_theme import MONOKAI
from rich.text import Text

from agentkit.testing import ScriptedModel, call, reply
from agentkit.testing.rehearsal import isolated_env, write_files
from tests.support.terminal import Terminal

FILES = {
    "site/agentkit_shop-1.dist-info/METADATA": "Name: agentkit-shop\nVersion: 1\n",
    "site/agentkit_shop-1.dist-info/entry_points.txt": "[agentkit]\nshop = shop\n",
    "site/shop.py": "from agentkit import hookimpl\nfrom agentkit.cli.demo import Shop\n"
    "agentkit_agents = hookimpl(lambda: [Shop])",
    "leaf/agentkit.toml": 'denied_paths = ["payroll/"]',
    "leaf/stock.md": "Green tea: 2 tins\nCoffee: 40 bags",
}


def main() -> None:
    script = [
        reply(call("Read", file_path="stock.md"), input_tokens=2100),
        reply(call("Read", file_path="payroll/wages.csv"), input_tokens=2200),
        reply("**Green tea** is down to 2 tins.", call("order", item="green tea", units=12)),
    ]
    with tempfile.TemporaryDirectory() as scratch, ScriptedModel(script) as model:
        home = Path(scratch)
        write_files(home, FILES)
        env = {**isolated_env(home, model), "PYTHONPATH": str(home / "site"), "LANG": "C.UTF-8"}
        terminal = Terminal(home / "leaf", ["chat", "shop"], env=env)
        terminal.resize(29, 80)
        terminal.see("tokens")
        terminal.type("Restock whatever is low.\r")
        terminal.see("Type a number")
        terminal.type("1")
        terminal.pump(0.5)
        console = Console(record=True, width=80, file=io.StringIO())
        for row in range(terminal.screen.cursor.y + 3):
            cells = (terminal.screen.buffer[row][column] for column in range(80))
            console.print(Text.assemble(*((c.data, Style(color=c.fg, bold=c.bold)) for c in cells)))
        terminal.close()
    svg = console.export_svg(
        title="agentkit chat shop (scripted model)", theme=MONOKAI, unique_id="chat"
    )
    # The fonts that rich links to would be fetched from elsewhere.
    start, end = svg.index("@font-face"), svg.index(".chat-matrix")
    Path("docs/chat.svg").write_text(svg[:start] + svg[end:])


if __name__ == "__main__":
    main()
