"""An image's last layer: the command gpuimg-selftest, with the smoke test and what it must find there."""

import io
import json
import tarfile
from pathlib import Path, PurePosixPath

from gpuimg import payload
from gpuimg.clock import FILE_TIME
from gpuimg.image.driver_name import driver_name_files
from gpuimg.locking.lock import Lock
from gpuimg.matrix.load import load_matrix
from gpuimg.templating import render_template

_COMMAND = "usr/local/bin/gpuimg-selftest"
_LIBRARY = "usr/local/lib/gpuimg"
# Only these, so that a change to the audit or to `run` changes no image.
_MODULES = (
    *("__init__", "all_reduce", "checks", "cuda_step", "framework", "installation", "library_step"),
    *("operations", "reference", "selftest", "supervisor", "training", "workload"),
)
_STALL_SECONDS = 600  # a cluster's shared disk is slow to give a first import


def selftest_archive(lock: Lock) -> bytes:
    """A tar to unpack at the root. The same lock always gives the same bytes."""
    source = Path(payload.__file__).parent
    files = {
        f"{_LIBRARY}/gpuimg_payload/{name}.py": (source / f"{name}.py").read_bytes()
        for name in _MODULES
    }
    files[f"{_LIBRARY}/__main__.py"] = render_template("selftest/main.py.j2").encode()
    files[f"{_LIBRARY}/image.json"] = json.dumps(
        _description(lock), indent=2, sort_keys=True
    ).encode()
    files[_COMMAND] = render_template("selftest/command.sh.j2", library=f"/{_LIBRARY}").encode()
    if lock.stack.base == "scratch":
        files |= driver_name_files()
    folders = {str(folder) for name in files for folder in PurePosixPath(name).parents[:-1]}
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w", format=tarfile.USTAR_FORMAT) as archive:
        for name in sorted({*folders, *files}):
            entry, data = tarfile.TarInfo(name), files.get(name, b"")
            entry.type = tarfile.DIRTYPE if name in folders else tarfile.REGTYPE
            entry.mode, entry.size = 0o755 if name in (*folders, _COMMAND) else 0o644, len(data)
            entry.mtime = FILE_TIME
            archive.addfile(entry, io.BytesIO(data))
    return content.getvalue()


def _description(lock: Lock) -> dict[str, object]:
    plan = {
        "tensorflow": lock.stack.series,
        "compiled_cudnn": lock.stack.compiled_cudnn,
        # From the shipped matrix: a user's additions must not change what a lock builds.
        "cudnn_parts": {row.name: row.parts for row in load_matrix().tables.cudnn_parts},
        "nccl_sass": lock.stack.nccl_sass,
        "stall_seconds": _STALL_SECONDS,
    }
    return {"stack": lock.stack.name, "lock": lock.digest, "plan": plan}
