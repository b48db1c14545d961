import pytest

from tests.support.command import Command


@pytest.mark.live
@pytest.mark.timeout(900)
def test_a_short_real_conversation(tmp_path):
    """With the provider of the environment or the user's own config. Any chat model can pass."""
    (tmp_path / "brief.md").write_text(
        "---\ndisallowedTools: '*'\n---\nAnswer in one short sentence."
    )
    agentkit = Command(tmp_path)
    first = agentkit.json(
        "run", "brief.md", "What is the capital of France?", "--max-budget", "0.25"
    )
    second = agentkit.json("resume", "last", "And what is the capital of Italy?")
    print(first, second, sep="\n")
    assert "Paris" in first["text"]
    assert second["run"] == first["run"]
    assert second["usage"]["output_tokens"] > first["usage"]["output_tokens"] > 0
