"""Builds through an engine's command line, since Docker's SDK has no BuildKit."""

import os
import shutil
import subprocess
import sys
import textwrap
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from gpuimg.cache.folders import cache_root
from gpuimg.cache.writing import write_atomically
from gpuimg.engine.build_log import BuildLog, new_build_log
from gpuimg.engine.commands import ended_on_exit, failure_of_engine, out_of_space_error
from gpuimg.engine.container_cleanup import EngineJob, tracked_job
from gpuimg.engine.protocol import PLATFORM, BuildContext, Engine, Image
from gpuimg.errors import ServiceError
from gpuimg.programs import start_program

_NEARLY_FULL_BYTES = 200_000_000


def build_image(
    engine: Engine,
    context: BuildContext,
    options: Sequence[str],
    *,
    no_cache: bool,
    id_option: str = "--iidfile",
    read_id: Callable[[str], str] = str.strip,
    links: Mapping[str, Path] | None = None,
) -> Image:
    """Run the engine's `build` with these options of its own, and return the untagged image.

    `id_option` names a file to which the engine writes the image's id, and `read_id` takes the id
    from that file's text. `links` go into the temporary folder that the engine's client gets.
    """
    with tracked_job(engine) as job:
        for name, target in (links or {}).items():
            (job.folder / name).symlink_to(target)
        id_file = job.folder / "image-id"
        command = _build_line(
            engine, context, job, [f"{id_option}={id_file}", *options], no_cache=no_cache
        )
        environment = os.environ | {"TMPDIR": str(job.folder), "BUILDKIT_PROGRESS": "plain"}
        with new_build_log(job.suffix, context.stages) as log, log.path.open("ab") as output:
            client = start_program(
                command, stdin=subprocess.DEVNULL, stdout=output, stderr=output, env=environment
            )
            with ended_on_exit(client):
                least_free = _follow_build(engine, client, log)
        job.ended_well = client.returncode == 0
        if not job.ended_well:
            raise _build_error(engine, client.returncode, log, least_free)
        image = inspect_new_image(engine, read_id(id_file.read_text()))
    write_atomically(build_marker(image.id), "")
    return image


def build_marker(image_id: str) -> Path:
    """Return the empty file by which `gpuimg cache` knows an untagged image for gpuimg's own."""
    return cache_root() / "locks" / "built" / f"{image_id.removeprefix('sha256:')}.image"


def inspect_new_image(engine: Engine, reference: str) -> Image:
    """Return an image that the engine has just built or pulled, and so must hold."""
    image = engine.inspect(reference)
    if image is None:
        raise ServiceError(
            f"{engine.name} does not list {reference}, which it just made. "
            "Check its default builder."
        )
    return image


def _build_line(
    engine: Engine, context: BuildContext, job: EngineJob, options: Sequence[str], *, no_cache: bool
) -> list[str]:
    command = [engine.executable, "build", f"--platform={PLATFORM}", *options]
    command.append("--network=host" if context.network else "--network=none")
    command += [f"--build-context={name}={folder}" for name, folder in context.stages.items()]
    # No step reads this secret. It marks Podman's working containers for the clean-up, and changes
    # neither the image nor a cache key.
    command.append(f"--secret=id={job.folder.name},src={os.devnull}")
    if no_cache:
        command.append("--no-cache")
    return [*command, str(context.folder)]


def _build_error(engine: Engine, code: int, log: BuildLog, least_free: int) -> ServiceError:
    """Return the error for a failed build. It blames a step only if disk and engine are sound."""
    if least_free < _NEARLY_FULL_BYTES:
        return out_of_space_error(engine)
    if failure := failure_of_engine(engine, code, log.last_output):
        return failure
    return ServiceError(
        f"{engine.name} could not build the image. Its output ends:\n"
        f"{textwrap.indent(log.tail, '    ')}\n"
        f"All of it is in {log.path}\n"
        "Correct that and build again: finished layers and downloads are kept."
    )


def _follow_build(engine: Engine, client: subprocess.Popen[bytes], log: BuildLog) -> int:
    """Wait for a build, and return the least free space that its disk had meanwhile.

    Some steps fail on a full disk without a word, and the engine then frees what they wrote.
    """
    least = sys.maxsize
    while client.returncode is None:
        with suppress(subprocess.TimeoutExpired):
            client.wait(0.1)
        log.follow(to_the_end=client.returncode is not None)
        with suppress(OSError):  # the engine may be on another machine
            least = min(least, shutil.disk_usage(engine.storage).free)
    return least
