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
    """Says how one file or setting differs."""

    path: str  # or a setting, such as ENV PATH
    changes: tuple[str, ...]  # added, removed, or some of mode, owner and content


class _File(NamedTuple):
    """Holds what is compared of a file. `Difference.changes` uses the names of these fields."""

    mode: tuple[bytes, int]  # tar's type of file, and the permissions
    owner: tuple[int, int]  # user and group
    content: str  # a hash


def differences(engine: Engine, first: Image, second: Image) -> list[Difference]:
    """Return each file and setting in which the second image differs from the first, by path."""
    if first.id == second.id:
        return []
    before = _files(engine, first) | _settings(first)
    after = _files(engine, second) | _settings(second)
    found = []
    for path in sorted(before.keys() | after.keys()):
        if changes := _changes(before.get(path), after.get(path)):
            found.append(Difference(path, changes))
    return found


def _changes(before: _File | None, after: _File | None) -> tuple[str, ...]:
    if before is None:
        return ("added",)
    if after is None:
        return ("removed",)
    return tuple(name for name in _File._fields if getattr(before, name) != getattr(after, name))


def _settings(image: Image) -> dict[str, _File]:
    """Return the image's settings as if they were files, so that one comparison serves both."""
    return {name: _File((b"", 0), (0, 0), repr(value)) for name, value in image.settings.items()}


def _files(engine: Engine, image: Image) -> dict[str, _File]:
    """Return the image's files, by path.

    They come from a container that never starts, so the image needs no tools and runs nothing.
    """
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
            if entry.islnk():  # a hard link, to a file that came earlier
                files[f"/{entry.name}"] = files[f"/{entry.linkname}"]
                continue
            files[f"/{entry.name}"] = _File(
                mode=(entry.type, entry.mode),
                owner=(entry.uid, entry.gid),
                content=_content_hash(archive, entry),
            )
    return files


def _content_hash(archive: tarfile.TarFile, entry: tarfile.TarInfo) -> str:
    """Return a hash of a file's bytes, or of where a link leads."""
    digest = hashlib.sha256(entry.linkname.encode(errors="surrogateescape"))
    content = archive.extractfile(entry) if entry.isfile() else None
    if content:
        while chunk := content.read(_CHUNK_BYTES):
            digest.update(chunk)
    return digest.hexdigest()
