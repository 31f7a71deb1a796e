"""Gives back the disk that gpuimg's images and builds took, and no other."""

from gpuimg.engine.protocol import Engine
from gpuimg.programs import run_program

# How BuildKit describes the package stages and the steps of the templates.
_OUR_RECORD = (
    r"^local source for [a-z]+-[0-9a-f]{8}$|/tools/(layer\.sh|micromamba)|ADD (glibc|selftest)\.tar /$"
    r"|COPY --from=system / /$"
)


def remove_image(engine: Engine, reference: str) -> None:
    """An image that a container or another tag still needs stays."""
    run_program([engine.executable, "rmi", reference])


def build_cache_sizes(engine: Engine) -> list[int]:
    """Of BuildKit's records of gpuimg's builds, but for layers of images. Podman keeps none."""
    from gpuimg.engine.docker import Docker

    return (
        list(filter(None, engine.build_records(_OUR_RECORD).values()))
        if isinstance(engine, Docker)
        else []
    )


def prune_build_cache(engine: Engine) -> None:
    from gpuimg.engine.docker import Docker

    if isinstance(engine, Docker) and (records := engine.build_records(_OUR_RECORD)):
        engine.prune_build_records(records)
