"""Parses a mount as people write it: HOST[:INSIDE][:ro|rw]."""

import os
import posixpath
from dataclasses import dataclass, field
from pathlib import Path

from gpuimg.errors import InputError
from gpuimg.untrusted_paths import real_path

WORKSPACE = "/workspace"  # where a container sees the user's folder


@dataclass(frozen=True)
class Mount:
    """A folder or file of this machine, and the path at which a container sees it."""

    source: Path  # with every link followed, so that what is checked is what is mounted
    inside: str
    read_only: bool
    written: Path = field(default=Path(), compare=False)  # before the links were followed


def parse_mount(text: str, relative_to: Path) -> Mount:
    """Return the mount that the text describes.

    With no INSIDE, the source keeps the path by which the code knows it on the host.
    """
    parts = text.strip().split(":")
    mode = "rw"
    if len(parts) > 1 and parts[-1].lower() in ("ro", "rw"):
        mode = parts.pop().lower()
    if len(parts) > 2 or not all(parts) or not text.isprintable():
        raise InputError(
            f"{text!r} is not a mount. Write it as HOST[:INSIDE][:ro], such as ~/datasets:/data:ro."
        )
    host = os.path.expanduser(parts[0])  # noqa: PTH111 (pathlib's raises for an unknown user)
    inside = parts[1] if len(parts) == 2 else host
    inside = posixpath.normpath(posixpath.join(WORKSPACE, inside))
    return Mount(
        source=real_path(relative_to / host),
        inside="/" + inside.lstrip("/"),  # normpath keeps two leading slashes
        read_only=mode == "ro",
        written=relative_to / host,
    )
