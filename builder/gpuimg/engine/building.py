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
from gpuimg.engine.commands import ended_on_exit, failure_of_engine, out_of_space
from gpuimg.engine.container_cleanup import tracked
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
    """`links` go into the temporary folder that the engine's client gets."""
    with tracked(engine) as job:
        for name, target in (links or {}).items():
            (job.folder / name).symlink_to(target)
        id_file = job.folder / "image-id"
        command = [
            engine.executable,
            "build",
            f"--platform={PLATFORM}",
            f"{id_option}={id_file}",
            *options,
        ]
        command += [f"--network={'host' if context.network else 'none'}"]
        command += [f"--build-context={name}={folder}" for name, folder in context.stages.items()]
        # A secret that no step reads marks Podman's working containers, and changes neither image nor cache key.
        command += [f"--secret=id={job.folder.name},src={os.devnull}"]
        if no_cache:
            command.append("--no-cache")
        command.append(str(context.folder))
        environment = os.environ | {"TMPDIR": str(job.folder), "BUILDKIT_PROGRESS": "plain"}
        with new_build_log(job.suffix, context.stages) as log, log.path.open("ab") as output:
            client = start_program(
                command, stdin=subprocess.DEVNULL, stdout=output, stderr=output, env=environment
            )
            with ended_on_exit(client):
                least_free = _follow(engine, client, log)
        job.ended_well = client.returncode == 0
        if not job.ended_well:
            if least_free < _NEARLY_FULL_BYTES:
                raise out_of_space(engine)
            raise failure_of_engine(engine, client.returncode, log.end) or ServiceError(
                f"{engine.name} could not build the image. Its output ends:\n{textwrap.indent(log.tail, '    ')}\n"
                f"All of it is in {log.path}\n"
                "Correct that and build again: finished layers and downloads are kept."
            )
        image = listed_image(engine, read_id(id_file.read_text()))
    write_atomically(build_record(image.id), "")
    return image


def build_record(image_id: str) -> Path:
    """A file by which `gpuimg cache` knows an image that has no tag for gpuimg's own."""
    return cache_root() / "locks" / "built" / f"{image_id.removeprefix('sha256:')}.image"


def listed_image(engine: Engine, reference: str) -> Image:
    """An image that the engine has just built or pulled."""
    image = engine.inspect(reference)
    if image is None:
        raise ServiceError(
            f"{engine.name} does not list {reference}, which it just made. Check its default builder."
        )
    return image


def _follow(engine: Engine, client: subprocess.Popen[bytes], log: BuildLog) -> int:
    """Waits for a build, and returns the least free space that it saw.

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
