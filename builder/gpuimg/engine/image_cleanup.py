"""Frees the disk space that gpuimg's images and builds took, and no other."""

from gpuimg.engine.protocol import Engine
from gpuimg.programs import run_program

# How BuildKit describes the package stages and the steps of the templates.
_OUR_RECORD = (
    r"^local source for [a-z]+-[0-9a-f]{8}$"
    r"|/tools/(layer\.sh|micromamba)"
    r"|ADD (glibc|selftest)\.tar /$"
    r"|COPY --from=system / /$"
)


def remove_image(engine: Engine, reference: str) -> None:
    """Remove a tag or an image. An image that a container or another tag still needs stays."""
    run_program([engine.executable, "rmi", reference])


def build_cache_sizes(engine: Engine) -> list[int]:
    """Return the size of each record that BuildKit keeps of gpuimg's builds.

    Those that are layers of images are left out. Podman keeps no such records.
    """
    from gpuimg.engine.docker import Docker

    if not isinstance(engine, Docker):
        return []
    return [size for size in engine.build_records(_OUR_RECORD).values() if size]


def prune_build_cache(engine: Engine) -> None:
    """Remove BuildKit's records of gpuimg's builds."""
    from gpuimg.engine.docker import Docker

    if not isinstance(engine, Docker):
        return
    if records := engine.build_records(_OUR_RECORD):
        engine.prune_build_records(records)
