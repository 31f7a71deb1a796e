"""Makes the entries of the archives that go into images. They hold nothing of this machine."""

import io
import tarfile

from gpuimg.clock import FILE_TIME


def add_folder(archive: tarfile.TarFile, name: str, mode: int = 0o755) -> None:
    archive.addfile(_entry(name, tarfile.DIRTYPE, mode))


def add_link(archive: tarfile.TarFile, name: str, target: str) -> None:
    archive.addfile(_entry(name, tarfile.SYMTYPE, 0o777, target=target))


def add_file(archive: tarfile.TarFile, name: str, content: bytes, mode: int = 0o644) -> None:
    archive.addfile(_entry(name, tarfile.REGTYPE, mode, size=len(content)), io.BytesIO(content))


def without_host_details(entry: tarfile.TarInfo) -> tarfile.TarInfo:
    """Return a copied file's entry without its owner, its time and the umask's mark."""
    mode = 0o755 if entry.mode & 0o100 else 0o644
    return _entry(entry.name, entry.type, mode, size=entry.size, target=entry.linkname)


def _entry(
    name: str, kind: bytes, mode: int, *, size: int = 0, target: str = ""
) -> tarfile.TarInfo:
    entry = tarfile.TarInfo(name)
    entry.type = kind
    entry.mode = mode
    entry.size = size
    entry.linkname = target
    entry.mtime = FILE_TIME
    return entry
