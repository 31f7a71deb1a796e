"""Lists the files and the settings in which two images differ."""

import hashlib
import subprocess
import tarfile
from typing import IO, NamedTuple

from msgspec import Struct

from gpuimg.engine.protocol import Engine, Image
from gpuimg.errors import ServiceError
from gpuimg.programs import run_program, start_program

_CHUNK_BYTES = 1 << 20


class Difference(Struct, frozen=True):
    path: str  # or a setting, such as ENV PATH
    changes: tuple[str, ...]  # added, removed, or some of mode, owner and content


class _File(NamedTuple):
    mode: tuple[bytes, int]
    owner: tuple[int, int]
    content: str


def differences(engine: Engine, first: Image, second: Image) -> list[Difference]:
    if first.id == second.id:
        return []
    before, after = (_files(engine, image) | _settings(image) for image in (first, second))
    changes = {
        path: _changes(before.get(path), after.get(path))
        for path in sorted(before.keys() | after.keys())
    }
    return [Difference(path, changed) for path, changed in changes.items() if changed]


def _changes(before: _File | None, after: _File | None) -> tuple[str, ...]:
    if before is None or after is None:
        return ("removed" if before else "added",)
    return tuple(field for field, a, b in zip(_File._fields, before, after, strict=True) if a != b)


def _settings(image: Image) -> dict[str, _File]:
    return {name: _File((b"", 0), (0, 0), repr(value)) for name, value in image.settings.items()}


def _files(engine: Engine, image: Image) -> dict[str, _File]:
    """From a container that never starts, so that the image needs no tools and runs nothing."""
    created = run_program([engine.executable, "create", image.id, "true"])
    if created.returncode:
        raise ServiceError(
            f"{engine.name} could not open {image.id}: {created.stderr.strip()}\nCheck the engine."
        )
    container = created.stdout.strip()
    try:
        with start_program(
            [engine.executable, "export", container], stdout=subprocess.PIPE
        ) as export:
            assert export.stdout is not None
            files = _read_archive(export.stdout)
            export.stdout.read()  # padding
        if export.returncode:
            raise tarfile.ReadError(f"it ended with exit code {export.returncode}")
        return files
    except tarfile.TarError as error:
        raise ServiceError(
            f"{engine.name} could not export {image.id}: {error}. Check the engine."
        ) from error
    finally:
        run_program([engine.executable, "rm", "--force", "--volumes", container])


def _read_archive(stream: IO[bytes]) -> dict[str, _File]:
    files: dict[str, _File] = {}
    with tarfile.open(fileobj=stream, mode="r|", bufsize=_CHUNK_BYTES) as archive:
        for entry in archive:
            if entry.islnk():
                files[f"/{entry.name}"] = files[f"/{entry.linkname}"]
                continue
            digest = hashlib.sha256(entry.linkname.encode(errors="surrogateescape"))
            if entry.isfile() and (content := archive.extractfile(entry)):
                while chunk := content.read(_CHUNK_BYTES):
                    digest.update(chunk)
            files[f"/{entry.name}"] = _File(
                (entry.type, entry.mode), (entry.uid, entry.gid), digest.hexdigest()
            )
    return files
