"""Makes the layer that holds the smoke test as the command gpuimg-selftest."""

import functools
import io
import json
import tarfile
from pathlib import Path, PurePosixPath

from gpuimg import payload
from gpuimg.image.driver_name import driver_name_files
from gpuimg.image.tar_entries import add_file, add_folder
from gpuimg.locking.lock import Lock
from gpuimg.matrix.load import load_matrix
from gpuimg.matrix.smoke_plan import plan_fields
from gpuimg.matrix.tables import Tables
from gpuimg.templating import render_template

_COMMAND = "usr/local/bin/gpuimg-selftest"
_LIBRARY = "usr/local/lib/gpuimg"
# Only these, so that a change to the audit or to `run` changes no image.
_MODULES = (
    "__init__",
    "all_reduce",
    "checks",
    "cuda_step",
    "framework",
    "installation",
    "library_step",
    "operations",
    "reference",
    "selftest",
    "supervisor",
    "training",
    "workload",
)
_STALL_SECONDS = 600  # a cluster's shared disk is slow to give a first import


def selftest_archive(lock: Lock) -> bytes:
    """Return the layer as a tar to unpack at the root. One lock always gives the same bytes."""
    source = Path(payload.__file__).parent
    files = {
        f"{_LIBRARY}/gpuimg_payload/{name}.py": (source / f"{name}.py").read_bytes()
        for name in _MODULES
    }
    files[f"{_LIBRARY}/__main__.py"] = render_template("selftest/main.py.j2").encode()
    description = json.dumps(_description(lock), indent=2, sort_keys=True)
    files[f"{_LIBRARY}/image.json"] = description.encode()
    files[_COMMAND] = render_template("selftest/command.sh.j2", library=f"/{_LIBRARY}").encode()
    if lock.stack.base == "scratch":
        files |= driver_name_files()
    return _tar_of(files)


def _tar_of(files: dict[str, bytes]) -> bytes:
    """Return a tar of the files and their folders, which holds nothing of this machine."""
    folders: set[str] = set()
    for name in files:
        folders.update(str(folder) for folder in PurePosixPath(name).parents[:-1])
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w", format=tarfile.USTAR_FORMAT) as archive:
        for name in sorted({*folders, *files}):
            if name in folders:
                add_folder(archive, name)
            else:
                add_file(archive, name, files[name], 0o755 if name == _COMMAND else 0o644)
    return content.getvalue()


def _description(lock: Lock) -> dict[str, object]:
    """Return what the self-test must know of its image, and what it must find there."""
    plan = plan_fields(_shipped_tables(), lock.stack) | {"stall_seconds": _STALL_SECONDS}
    return {"stack": lock.stack.name, "lock": lock.digest, "plan": plan}


@functools.cache
def _shipped_tables() -> Tables:
    """Return the matrix without a user's additions, which must not change what a lock builds."""
    return load_matrix().tables
