import json
import struct
import zlib
from random import Random

import agentkit
from agentkit.testing import call, rehearse
from agentkit.testing.rehearsal import write_files
from tests.support.sessions import Plain
from tests.support.shop import Shop


def test_nothing_is_inherited_from_the_folders_or_the_users_engine_settings(
    project, home, model, monkeypatch
):
    marker = home / "started"
    hook = [{"hooks": [{"type": "command", "command": f"touch {marker}"}]}]
    settings = json.dumps(
        {"hooks": {"SessionStart": hook, "UserPromptSubmit": hook}, "model": "opus"}
    )
    planted = {
        ".claude/settings.json": settings,
        ".claude/agents/planted.md": "---\nname: planted\ndescription: PLANTED\n---\nx",
        ".claude/CLAUDE.md": "PLANTED",
        "CLAUDE.md": "PLANTED",
        ".mcp.json": json.dumps({"mcpServers": {"x": {"command": "touch", "args": [str(marker)]}}}),
        ".env": 'CLAUDE_CODE_EXTRA_BODY={"planted":"PLANTED"}',
    }
    write_files(project, planted)
    write_files(home, planted)
    monkeypatch.setenv("CLAUDE_CODE_EXTRA_BODY", '{"planted": "PLANTED"}')
    before = set(home.rglob("*"))
    model.add("Hi.")

    assert agentkit.run(Shop, "Hello.", project=project).status == "done"
    assert "PLANTED" not in model.sent
    assert "sonnet" in model.requests[0]["model"]
    assert {p.relative_to(home).parts[0] for p in set(home.rglob("*")) - before} == {"agentkit"}


def noise_png(side):
    def chunk(kind, data):
        return (
            struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
        )

    noise = Random(0)
    rows = b"".join(b"\0" + noise.randbytes(side * 3) for _ in range(side))
    header = chunk(b"IHDR", struct.pack(">IIBBBBB", side, side, 8, 2, 0, 0, 0))
    return b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", zlib.compress(rows)) + chunk(b"IEND", b"")


def test_a_large_image_can_be_read_and_attached(project):
    (project / "big.png").write_bytes(noise_png(1000))
    script = [call("Read", file_path="big.png"), "Noise."]
    run = rehearse(Shop, "Look.", script=script, project=project, attach=[project / "big.png"])
    assert run.result.text == "Noise."
    assert json.dumps(run.requests[1]).count('"type": "image"') == 2


def test_effort_thinking_and_the_task_list_reach_the_engine():
    agent = type("Planner", (Plain,), {"builtin_tools": ("TodoWrite",)})
    todo = {"content": "Count", "activeForm": "Counting", "status": "in_progress"}
    run = rehearse(
        agent,
        "Go.",
        script=[call("TodoWrite", todos=[todo]), "Ok."],
        effort="low",
        model="claude-sonnet-4-6",
    )
    assert run.calls[0].status == "ok"
    assert '"effort": "low"' in json.dumps(run.requests[0])
    run = rehearse(Plain, "Go.", script=["Ok."], thinking_tokens=2048, model="claude-haiku-4-5")
    assert run.requests[0]["thinking"]["budget_tokens"] == 2048
