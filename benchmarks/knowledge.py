"""The wiki's tools on 1,000 and 10,000 pages, interleaved. Prints medians in milliseconds."""

import random
import statistics
import tempfile
import time
from collections import defaultdict
from itertools import accumulate
from pathlib import Path

from agentkit.extending import prepare
from agentkit.testing.rehearsal import write_files

SIZES = (1000, 10_000)
WORDS = [f"w{n}x" for n in range(30_000)]
ZIPF = list(accumulate(1 / rank for rank in range(1, len(WORDS) + 1)))


def words(chance, count):
    return " ".join(chance.choices(WORDS, cum_weights=ZIPF, k=count))


def wiki_of(size, project):
    chance = random.Random(size)
    pages = {
        f"knowledge/concepts/p{n}.md": f"---\ntitle: {words(chance, 3)}\n---\n"
        + f"MARK {words(chance, 200)}\n"
        + "".join(f"[see](p{chance.randrange(size)}.md)\n" for _ in range(5))
        for n in range(size)
    }
    write_files(project, pages)
    wiki = prepare("assistant", project=project, extensions="knowledge")[1]["knowledge"]
    began = time.perf_counter()
    wiki.knowledge_search("first")
    seconds = time.perf_counter() - began
    print(f"{size} pages: first index {seconds:.1f} s,, prompt {len(wiki.prompt())} bytes")
    return wiki


def main():
    times = defaultdict(list)
    with tempfile.TemporaryDirectory() as scratch:
        wikis = {size: wiki_of(size, Path(scratch, str(size))) for size in SIZES}
        for n in range(101):
            for size, wiki in wikis.items():
                for name, tool, arguments in (
                    ("search", wiki.knowledge_search, [words(random.Random(n), 4)]),
                    ("read", wiki.knowledge_read, [f"concept/p{n}"]),
                    ("edit", wiki.knowledge_edit, [f"concept/p{n}", "MARK", "edited"]),
                ):
                    began = time.perf_counter()
                    tool(*arguments)
                    times[name, size].append((time.perf_counter() - began) * 1000)
    for name in ("search", "read", "edit"):
        small, large = (statistics.median(times[name, size]) for size in SIZES)
        print(f"{name:7} {small:6.1f} {large:6.1f}  {large / small:.2f}×")


if __name__ == "__main__":
    main()
