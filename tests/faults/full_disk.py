"""The story on a disk that fills up. It runs where a small file system has been mounted."""

import os
import random
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from agentkit.testing import ScriptedModel
from tests.faults.story import Story


def main(seed, disk, elsewhere):
    chance, homes = random.Random(seed), [(disk, disk), (disk, elsewhere), (elsewhere, disk)]
    project, scratch = homes[seed % 3][0] / "project", homes[seed % 3][1] / "scratch"
    small = project if project.parent == disk else scratch
    project.mkdir(), scratch.mkdir()
    os.environ["TMPDIR"] = tempfile.tempdir = str(scratch)
    with ScriptedModel() as model:
        os.environ.update(model.env)
        story = Story(chance, project, scratch, model)
        story.begin()
        story.await_a_moment()
        with suppress(OSError), (small / "ballast").open("wb", buffering=0) as ballast:
            while True:
                ballast.write(bytes(2**20))
        result = story.end()
        print(story.kind, result)
        story.make_room()
        story.check_recovery()


if __name__ == "__main__":
    main(int(sys.argv[1]), *map(Path, sys.argv[2:]))
