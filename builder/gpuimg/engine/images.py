"""Lists the images that gpuimg stored, in whichever engines this machine has."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from gpuimg.console import say
from gpuimg.engine.building import build_marker
from gpuimg.engine.commands import ask_engine
from gpuimg.engine.embedded import installed_embedded
from gpuimg.engine.protocol import Engine, EngineAbsentError
from gpuimg.engine.select import find_engine
from gpuimg.errors import ServiceError

_OUR_TAG = re.compile(r"(localhost/)?gpuimg(-([a-z0-9]+-)*[0-9a-f]{8})?:tf[0-9].*")


@dataclass(frozen=True)
class StoredImage:
    """One of gpuimg's images, under one of its tags or with none."""

    engine: Engine
    id: str
    tag: str | None
    size: int


def available_engines(choice: str) -> list[Engine]:
    """Return the chosen engine or, for `auto`, each that answers.

    Looking never installs the embedded one.
    """
    if choice in ("docker", "podman"):
        return [find_engine(choice)]
    # By their storage, since the embedded Podman may be the one on PATH as well.
    engines: dict[Path, Engine] = {}
    if choice == "auto":
        for name in ("docker", "podman"):
            try:
                engine = find_engine(name)
                engines[engine.storage] = engine
            except ServiceError as error:
                if not isinstance(error.__cause__, EngineAbsentError):
                    say(f"Its images are left out: {error}")
    if embedded := installed_embedded():
        engines[embedded.storage] = embedded
    return list(engines.values())


def stored_images(engine: Engine, label: str = "gpuimg.stack") -> Iterator[StoredImage]:
    """Yield gpuimg's own images that have the label, in the order of their names.

    A user's image inherits the labels of the one that it is built on. So an image must also have a
    tag of gpuimg's or, if it has none, a build marker.
    """
    listing = ask_engine(
        engine,
        "images",
        f"--filter=label={label}",
        "--all",  # else Docker 29 hides the untagged
        "--no-trunc",
        "--format={{.ID}} {{.Repository}}:{{.Tag}}",
    )
    if listing.returncode:
        raise ServiceError(
            f"{engine.name} could not list its images: {listing.stderr.strip()}\n"
            "Check that it is well."
        )
    rows = set()
    for line in listing.stdout.splitlines():
        image_id, name = line.split()
        rows.add((name, image_id))
    for name, image_id in sorted(rows):
        tag = None if name == "<none>:<none>" else name
        is_ours = _OUR_TAG.fullmatch(tag) if tag else build_marker(image_id).exists()
        if not is_ours:
            continue
        if image := engine.inspect(image_id):
            yield StoredImage(engine, image.id, tag, image.size)
