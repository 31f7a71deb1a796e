"""Fills the folder of `gpuimg render --out`, and overwrites nothing that the user wrote or edited there."""

import hashlib
import shutil
import tempfile
from pathlib import Path

from gpuimg.console import say
from gpuimg.edge import real_path, refuse_repository_link
from gpuimg.errors import InputError

_CHECKSUMS = ".gpuimg.sha256"  # as sha256sum writes them


def copy_keeping_edits(draft: Path, folder: Path) -> None:
    lines = {name: _checksum_line(draft, name) for name in _files(draft)}
    refuse_repository_link(folder)
    for name in (*lines, _CHECKSUMS):
        if (
            real_path(folder / name) != real_path(folder) / name
        ):  # wherever it is, the folder may be a stranger's
            raise InputError(
                f"{folder / name} is a link, or lies behind one. Delete it, or give --out another folder."
            )
    differing = [
        name
        for name in lines
        if (folder / name).is_file() and _checksum_line(folder, name) != lines[name]
    ]
    if (folder / _CHECKSUMS).is_file():
        written = (folder / _CHECKSUMS).read_text(errors="replace").splitlines()
        for name in differing:
            if _checksum_line(folder, name) not in written:
                raise InputError(
                    f"{folder / name} was edited. Move it away, or give --out another folder."
                )
    elif _has_rendered_dockerfile(folder):
        _set_aside(folder, differing)
    elif differing:
        raise InputError(
            f"{folder / differing[0]} exists, and gpuimg did not write it. Give --out another folder."
        )
    for name in lines:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(draft / name, folder / name)
    shutil.copymode(draft / "tools", folder / "tools")
    (folder / _CHECKSUMS).write_text("".join(f"{line}\n" for line in lines.values()))


def _has_rendered_dockerfile(folder: Path) -> bool:
    return (folder / "Dockerfile").is_file() and b"# Rendered by gpuimg" in (
        folder / "Dockerfile"
    ).read_bytes()


def _set_aside(folder: Path, names: list[str]) -> None:
    """Without checksums, as the first release left a folder, an edit cannot be told from an older file."""
    if names:
        earlier = Path(tempfile.mkdtemp(prefix="earlier-", dir=folder))
        for name in names:
            shutil.copy(folder / name, earlier)
        say(f"In case you edited them, the files that change are kept in {earlier}")


def _files(folder: Path) -> list[str]:
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file())


def _checksum_line(folder: Path, name: str) -> str:
    return f"{hashlib.sha256((folder / name).read_bytes()).hexdigest()}  {name}"
