"""What earlier releases stored. A sample is never changed: a new format gets a new one."""

from pathlib import Path

from agentkit_telegram.store import Posting, Store

RUN = "20261225-100000-a1b2"


def test_state_of_format_1_opens_whole():
    store = Store(Path(__file__).parent / "samples" / "1.json", users=[7])
    assert store.runs == {7: RUN}
    assert store.posting_at(7, 42) == Posting(7, RUN, "q-1", "0123456789abcdef", [41, 42], [1])
