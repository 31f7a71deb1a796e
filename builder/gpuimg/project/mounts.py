"""Mounts as people write them: HOST[:INSIDE][:ro|rw]."""

import os
import posixpath
from dataclasses import dataclass, field
from pathlib import Path

from gpuimg.edge import real_path
from gpuimg.errors import InputError

WORKSPACE = "/workspace"


@dataclass(frozen=True)
class Mount:
    source: Path  # with every link followed, so that what is checked is what is mounted
    inside: str
    read_only: bool
    written: Path = field(default=Path(), compare=False)  # before the links were followed


def parse_mount(text: str, relative_to: Path) -> Mount:
    """With no INSIDE, the source keeps the path by which the code knows it on the host."""
    parts = text.strip().split(":")
    mode = parts.pop().lower() if len(parts) > 1 and parts[-1].lower() in ("ro", "rw") else "rw"
    if len(parts) > 2 or not all(parts) or not text.isprintable():
        raise InputError(
            f"{text!r} is not a mount. Write it as HOST[:INSIDE][:ro], such as ~/datasets:/data:ro."
        )
    host = os.path.expanduser(parts[0])  # noqa: PTH111 (pathlib's raises for an unknown user)
    inside = posixpath.normpath(posixpath.join(WORKSPACE, parts[1] if len(parts) == 2 else host))
    return Mount(
        real_path(relative_to / host), "/" + inside.lstrip("/"), mode == "ro", relative_to / host
    )
