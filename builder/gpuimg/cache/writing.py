"""Writes files so that nobody reads half of one."""

import os
import stat
from pathlib import Path

from gpuimg.edge import refuse_repository_link


def write_atomically(path: Path, text: str, *, mode: int = 0o644) -> None:
    """Readers see the old content or the new, even if this process is killed. A link of that name is replaced."""
    refuse_repository_link(path.parent)
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(
        f".{path.name}.{os.urandom(6).hex()}"
    )  # a repository could hold a link of a known name
    try:
        draft.write_text(text, encoding="utf-8")
        draft.chmod(mode)
        draft.replace(path)
    except OSError as error:
        raise OSError(
            error.errno, error.strerror, str(path)
        ) from error  # a failed write names no file
    finally:
        draft.unlink(missing_ok=True)


def write_output(path: Path, text: str) -> None:
    """For a file that the user names. It may be a pipe, a device or a link of the user's own, and stays one."""
    refuse_repository_link(path)
    if path.is_symlink() or is_stream(path):
        path.write_text(text, encoding="utf-8")
    else:
        write_atomically(
            path, text, mode=stat.S_IMODE(path.stat().st_mode) if path.exists() else 0o644
        )


def is_stream(path: Path) -> bool:
    """Such a file cannot be written over, only added to."""
    return path.exists() and not path.is_file()
