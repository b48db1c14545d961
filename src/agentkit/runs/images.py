"""The pictures that were attached to a run or that its tools returned, kept to be shown again."""

import base64
import hashlib
from collections.abc import Iterable
from pathlib import Path

from agentkit.project.files.storage import write_atomically

IMAGES = "images"
SUFFIXES = {"image/png": ".png", "image/jpeg": ".jpg", "image/gif": ".gif", "image/webp": ".webp"}


def keep_images(folder: Path, images: Iterable[tuple[str, str]]) -> list[str]:
    """Save each media type and base64 text as a file. Returns their paths in the run's folder."""
    paths = []
    for media_type, encoded in images:
        if media_type not in SUFFIXES:
            continue
        content = base64.b64decode(encoded)
        path = f"{IMAGES}/{hashlib.sha256(content).hexdigest()[:24]}{SUFFIXES[media_type]}"
        (folder / IMAGES).mkdir(mode=0o700, exist_ok=True)
        write_atomically(folder / path, content, durably=False)
        paths.append(path)
    return paths
