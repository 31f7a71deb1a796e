"""Turns any exception into a message for the user, with an exit code."""

import errno
import traceback
from pathlib import Path

import click

from gpuimg import __version__
from gpuimg.addresses import hosts_only, without_secrets
from gpuimg.cache.folders import cache_root
from gpuimg.console import say_detail
from gpuimg.errors import NO_HOME, GpuimgError, InputError, InternalError, ServiceError

# click answers these itself. After a broken pipe it ends quietly.
LEFT_TO_CLICK = (BrokenPipeError, click.ClickException, click.Abort, click.exceptions.Exit)


def explained(error: Exception) -> GpuimgError:
    """Return the error as the user should see it. Call this while it is being handled."""
    say_detail(traceback.format_exc())
    if isinstance(error, GpuimgError):
        say_detail(error.details)
        return error
    if isinstance(error, OSError):
        return _explained_os_error(error)
    if isinstance(error, UnicodeEncodeError) and error.reason == "surrogates not allowed":
        name = error.object.encode(errors="surrogateescape").decode(errors="backslashreplace")
        return InputError(
            f"{without_secrets(name)[:300]} is not UTF-8, which engines and gpuimg's files need. "
            "Rename or retype it; `convmv -f latin1 -t utf8` renames files."
        )
    cause = hosts_only(f"{type(error).__name__}: {error}".partition("\n")[0])
    return InternalError(
        f"gpuimg {__version__} met a bug of its own ({cause}). "
        "Run the command again with --verbose, "
        "and report its output with that of `gpuimg doctor --markdown` in gpuimg's issue tracker."
    )


def _explained_os_error(error: OSError) -> GpuimgError:
    cause = f"{error.filename}: {error.strerror}" if error.filename else str(error)
    if error.errno in (errno.ENOSPC, errno.EDQUOT):
        if error.filename is None:
            return ServiceError(
                f"{error.strerror}. Free some space where the output goes, and in {cache_root()}."
            )
        return ServiceError(
            f"{cause}. Free some space, or set GPUIMG_CACHE to a folder on a larger disk."
        )
    path, cache = Path(str(error.filename)), cache_root()
    if path.is_relative_to(NO_HOME):
        return InputError(
            "You have no home folder for gpuimg's cache. "
            "Set GPUIMG_CACHE or HOME to a folder of yours."
        )
    if path.is_relative_to(cache) or cache.is_relative_to(path):
        return InputError(
            f"{cause}. Check the path and its permissions; GPUIMG_CACHE moves gpuimg's own files."
        )
    return InputError(f"{cause}. Check the path and its permissions.")
