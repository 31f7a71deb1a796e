"""The images that gpuimg stored, in whichever engines this machine has."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from gpuimg.console import say
from gpuimg.engine.building import build_record
from gpuimg.engine.commands import ask
from gpuimg.engine.embedded import installed_embedded
from gpuimg.engine.protocol import Engine, EngineAbsentError
from gpuimg.engine.select import find_engine
from gpuimg.errors import ServiceError

_OUR_TAG = re.compile(r"(localhost/)?gpuimg(-([a-z0-9]+-)*[0-9a-f]{8})?:tf[0-9].*")


@dataclass(frozen=True)
class StoredImage:
    engine: Engine
    id: str
    tag: str | None
    size: int


def engines_at_hand(choice: str) -> list[Engine]:
    """For `auto`, each that answers. Looking never installs the embedded one."""
    engines: dict[object, Engine] = {}
    for name in ("docker", "podman"):
        if choice == name:
            return [find_engine(name)]
        if choice == "auto":
            try:
                engine = find_engine(name)
                engines[engine.storage] = engine
            except ServiceError as error:
                if not isinstance(error.__cause__, EngineAbsentError):
                    say(f"Its images are left out: {error}")
    if embedded := installed_embedded():
        engines[embedded.storage] = embedded  # it may be on PATH as well
    return list(engines.values())


def stored_images(engine: Engine, label: str = "gpuimg.stack") -> Iterator[StoredImage]:
    """A user's image inherits the label of the one that it is built on, so the tag or a record must agree."""
    shown = (
        "--all",
        "--no-trunc",
        "--format={{.ID}} {{.Repository}}:{{.Tag}}",
    )  # else Docker 29 hides the untagged
    listing = ask(engine, "images", f"--filter=label={label}", *shown)
    if listing.returncode:
        raise ServiceError(
            f"{engine.name} could not list its images: {listing.stderr.strip()}\nCheck that it is well."
        )
    for image_id, name in sorted(
        {tuple(line.split()) for line in listing.stdout.splitlines()}, key=lambda row: row[::-1]
    ):
        is_untagged = name == "<none>:<none>"
        is_ours = build_record(image_id).exists() if is_untagged else _OUR_TAG.fullmatch(name)
        if is_ours and (image := engine.inspect(image_id)):
            yield StoredImage(engine, image.id, None if is_untagged else name, image.size)
