"""Asks the real loader which file TensorFlow would get for a soname, and which setting made it so.

`ctypes.CDLL(soname)` would search as ctypes' own module does. So a child process opens an empty library that needs the
soname and has the search path of the library that really asks, while LD_DEBUG records where the loader looks.
"""

import contextlib
import ctypes
import json
import os
import re
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, Dict, Iterator, List, Optional

from .child import describe_end, run_python
from .elf import DamagedError, ElfFile, SearchPath
from .elf_writer import small_library

Answer = Dict[str, Any]

DRIVER = "libcuda.so.1"

_STUB_LIBRARY = 34
_MARK = "gpuimg-loader: "
_CHILD = f"import sys; sys.path.insert(0, sys.argv[1]); from {__name__} import serve; serve()"


def ask_loader(requests: List[Dict[str, Any]], deadline: float) -> List[Answer]:
    """A request has a `soname`, and `openers`: the path or soname of who asks for it, then of who loaded that one.

    Or it has a `soname` and a `version` function to call. A crash costs only the request that caused it.
    """
    answers: Dict[int, Answer] = {}
    while len(answers) < len(requests):
        # What has loaded is opened again, since a later request may meet it as already loaded.
        numbers = [
            number for number in range(len(requests)) if "error" not in answers.get(number, {})
        ]
        root = str(Path(__file__).parents[__name__.count(".")])
        wanted = json.dumps([requests[number] for number in numbers])
        run = run_python(_CHILD, root, wanted, deadline=deadline, environment={"LD_DEBUG": "libs"})
        replies = [
            json.loads(line[len(_MARK) :])
            for line in run.stdout.splitlines()
            if line.startswith(_MARK)
        ]
        traces = run.stderr.split(_MARK)
        if len(replies) < len(numbers):
            replies.append(
                {"error": f"loading it {describe_end(run)}", "timed_out": run.returncode is None}
            )
        for number, reply, trace in zip(numbers, replies, traces[1:] + [""] * len(replies)):
            answers[number] = dict(reply, searches=_searches(trace))
        if time.monotonic() >= deadline:
            break
    unanswered = {"error": "there was no time left to load it", "timed_out": True, "searches": {}}
    return [answers.get(number, unanswered) for number in range(len(requests))]


def _searches(trace: str) -> Dict[str, Answer]:
    """For each soname looked for: the file that the search ended at, the setting that led there, and dead links."""
    searches: Dict[str, Answer] = {}
    for block in trace.split("find library=")[1:]:
        search: Answer = {"dead_links": []}
        setting = None
        for cache, origin, tried in re.findall(
            r"search (cache)=|search path=.*\t\((.*)\)|trying file=(.*)", block
        ):
            if not tried:
                setting = (
                    "/etc/ld.so.cache"
                    if cache
                    else re.sub(r"from file .*/for-(.*)/[^/]*$", r"of \1", origin)
                )
            elif os.path.exists(tried):  # noqa: PTH110 (Path.exists raises where a folder may not be searched)
                search.update(path=os.path.abspath(tried), setting=setting)  # noqa: PTH100
            elif os.path.lexists(tried):
                search["dead_links"].append(tried)
        searches[block.partition(" ")[0]] = search
    return searches


def serve() -> None:
    """The child's side."""
    with tempfile.TemporaryDirectory() as folder:
        for request in json.loads(sys.argv[2]):
            print(_MARK, file=sys.stderr, flush=True)
            try:
                reply = _version(request) if "version" in request else _open(request, Path(folder))
            except (OSError, AttributeError) as error:
                reply = {"error": str(error)}
            print(f"\n{_MARK}{json.dumps(reply)}", flush=True)
    os._exit(0)  # some CUDA libraries crash as they unload


def _open(request: Dict[str, Any], folder: Path) -> Answer:
    openers = [opener if "/" in opener else _loaded_path(opener) for opener in request["openers"]]
    stand_in = folder / f"for-{Path(openers[0]).name}" / f"needs-{request['soname']}"
    stand_in.parent.mkdir(exist_ok=True)
    stand_in.write_bytes(small_library(needs=request["soname"], search_path=_search_path(openers)))
    if request["soname"] == DRIVER:
        return _open_driver(stand_in)
    ctypes.CDLL(str(stand_in))
    return {"path": _loaded_path(request["soname"])}


def _open_driver(needs_driver: Path) -> Answer:
    """With no driver an empty one takes its place, so that the other needs of libraries linked to it are followed."""
    try:
        ctypes.CDLL(str(needs_driver))
    except OSError:
        empty = needs_driver.with_name(DRIVER)
        empty.write_bytes(small_library(soname=DRIVER))
        ctypes.CDLL(str(empty))
        return {}
    # A real driver may fail too, for want of a GPU. Stubs have had a status of their own since CUDA 11.
    status = _loaded(DRIVER).cuDriverGetVersion(ctypes.byref(ctypes.c_int()))
    return {
        "is_stub": status == _STUB_LIBRARY or "/stubs/" in os.path.realpath(_loaded_path(DRIVER))
    }


def _loaded(soname: str) -> ctypes.CDLL:
    try:
        return ctypes.CDLL(soname, os.RTLD_NOLOAD)
    except OSError:
        raise OSError(f"it needs {soname}, which did not load") from None


def _loaded_path(soname: str) -> str:
    # glibc's handle is the library's link_map, whose second field is its path.
    path = ctypes.cast(_loaded(soname)._handle, ctypes.POINTER(ctypes.c_char_p))[1]
    return os.path.abspath(os.fsdecode(path))  # noqa: PTH100


def _search_path(openers: List[str]) -> Optional[SearchPath]:
    """A RUNPATH serves its own library alone. Without one, the RPATHs of all that led to the library apply."""
    paths = list(_own_search_paths(openers))
    if paths[0] and paths[0].is_runpath:
        return paths[0]
    inherited = [path.folders for path in paths if path and not path.is_runpath]
    return SearchPath(":".join(inherited), False) if inherited else None


def _own_search_paths(libraries: List[str]) -> Iterator[Optional[SearchPath]]:
    for library in libraries:
        path = None
        with contextlib.suppress(DamagedError, OSError), Path(library).open("rb") as file:
            path = ElfFile(file).search_path()
        origin = str(Path(library).parent)
        yield path and path._replace(
            folders=path.folders.replace("${ORIGIN}", origin).replace("$ORIGIN", origin)
        )


def _version(request: Dict[str, Any]) -> Answer:
    function, value = getattr(_loaded(request["soname"]), request["version"]), ctypes.c_int()
    if request["version"] == "cublasGetCudartVersion":
        return _cuda_version(function())
    if request["version"] == "cudaRuntimeGetVersion":
        function(ctypes.byref(value))  # before CUDA 12 it does not answer without a driver
        return _cuda_version(value.value)
    parts = []
    for part in range(3):  # major, minor, patch
        if function(part, ctypes.byref(value)):
            return {"version": None}
        parts.append(str(value.value))
    return {"version": ".".join(parts)}


def _cuda_version(number: int) -> Answer:
    return {"version": f"{number // 1000}.{number % 1000 // 10}" if number > 0 else None}
