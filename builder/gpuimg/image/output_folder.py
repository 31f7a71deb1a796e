"""Fills the folder of `gpuimg render --out`, and overwrites nothing of the user's there."""

import hashlib
import shutil
import tempfile
from pathlib import Path

from gpuimg.console import say
from gpuimg.errors import InputError
from gpuimg.untrusted_paths import real_path, refuse_untrusted_link

_CHECKSUMS = ".gpuimg.sha256"  # as sha256sum writes them


def copy_keeping_edits(draft: Path, folder: Path) -> None:
    """Copy the draft's files into the folder, unless that would overwrite the user's work."""
    checksums = {name: _checksum_line(draft, name) for name in _files(draft)}
    _refuse_links(folder, [*checksums, _CHECKSUMS])
    changing = []
    for name, checksum in checksums.items():
        if (folder / name).is_file() and _checksum_line(folder, name) != checksum:
            changing.append(name)
    _protect_edits(folder, changing)
    for name in checksums:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(draft / name, folder / name)
    shutil.copymode(draft / "tools", folder / "tools")
    (folder / _CHECKSUMS).write_text("".join(f"{line}\n" for line in checksums.values()))


def _refuse_links(folder: Path, names: list[str]) -> None:
    """Refuse to write through a link. Wherever the folder is, someone else may have made it."""
    refuse_untrusted_link(folder)
    for name in names:
        if real_path(folder / name) != real_path(folder) / name:
            raise InputError(
                f"{folder / name} is a link, or lies behind one. "
                "Delete it, or give --out another folder."
            )


def _protect_edits(folder: Path, changing: list[str]) -> None:
    """Refuse to change a file that is not as gpuimg wrote it, or keep a copy if that is unknown."""
    if (folder / _CHECKSUMS).is_file():
        written = (folder / _CHECKSUMS).read_text(errors="replace").splitlines()
        for name in changing:
            if _checksum_line(folder, name) not in written:
                raise InputError(
                    f"{folder / name} was edited. Move it away, or give --out another folder."
                )
    elif _has_rendered_dockerfile(folder):
        # The first release wrote no checksums, so an edit cannot be told from an older file.
        _keep_copies(folder, changing)
    elif changing:
        raise InputError(
            f"{folder / changing[0]} exists, and gpuimg did not write it. "
            "Give --out another folder."
        )


def _has_rendered_dockerfile(folder: Path) -> bool:
    dockerfile = folder / "Dockerfile"
    return dockerfile.is_file() and b"# Rendered by gpuimg" in dockerfile.read_bytes()


def _keep_copies(folder: Path, names: list[str]) -> None:
    if not names:
        return
    earlier = Path(tempfile.mkdtemp(prefix="earlier-", dir=folder))
    for name in names:
        shutil.copy(folder / name, earlier)
    say(f"In case you edited them, the files that change are kept in {earlier}")


def _files(folder: Path) -> list[str]:
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file())


def _checksum_line(folder: Path, name: str) -> str:
    return f"{hashlib.sha256((folder / name).read_bytes()).hexdigest()}  {name}"
