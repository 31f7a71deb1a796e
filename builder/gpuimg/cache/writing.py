"""Writes files so that nobody reads half of one."""

import os
import stat
from pathlib import Path

from gpuimg.untrusted_paths import refuse_untrusted_link


def write_atomically(path: Path, text: str, *, mode: int = 0o644) -> None:
    """Write a file so that readers see the old content or the new, even if this process is killed.

    A link of that name is replaced, not followed.
    """
    refuse_untrusted_link(path.parent)
    path.parent.mkdir(parents=True, exist_ok=True)
    # The name is random, since a repository could hold a link of a known one.
    draft = path.with_name(f".{path.name}.{os.urandom(6).hex()}")
    try:
        draft.write_text(text, encoding="utf-8", newline="\n")
        draft.chmod(mode)
        draft.replace(path)
    except OSError as error:
        # The error of a failed write names no file.
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        draft.unlink(missing_ok=True)


def write_output(path: Path, text: str) -> None:
    """Write a file that the user names. A pipe, a device or a link of the user's own stays one."""
    refuse_untrusted_link(path)
    if path.is_symlink() or is_stream(path):
        path.write_text(text, encoding="utf-8", newline="\n")
    elif path.exists():
        write_atomically(path, text, mode=stat.S_IMODE(path.stat().st_mode))
    else:
        write_atomically(path, text)


def is_stream(path: Path) -> bool:
    """Tell whether the path is a pipe or a device, which can be added to but not written over."""
    return path.exists() and not path.is_file()
