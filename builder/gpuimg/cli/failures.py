"""What the user is told of an exception."""

import errno
from pathlib import Path

from gpuimg.cache.folders import cache_root
from gpuimg.errors import GpuimgError, InputError, ServiceError


def explained(error: GpuimgError | OSError) -> GpuimgError:
    if isinstance(error, GpuimgError):
        return error
    cause = f"{error.filename}: {error.strerror}" if error.filename else str(error)
    if error.errno in (errno.ENOSPC, errno.EDQUOT):
        return ServiceError(f"{cause}. Free some space, or set GPUIMG_CACHE to a folder on a larger disk.")
    path, cache = Path(str(error.filename)), cache_root()
    moving = "; GPUIMG_CACHE moves gpuimg's own files" * (path.is_relative_to(cache) or cache.is_relative_to(path))
    return InputError(f"{cause}. Check the path and its permissions{moving}.")
