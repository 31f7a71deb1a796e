"""Asks the real loader which file TensorFlow would get for a soname, and which setting made it so.

`ctypes.CDLL(soname)` would search as ctypes' own module does. So a child process opens an empty
library that needs the soname and has the search path of the library that really asks, while
LD_DEBUG records where the loader looks.
"""

import ctypes
import json
import os
import re
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, Dict, List, Optional

from .child import describe_end, run_python
from .elf import DamagedError, ElfFile, SearchPath
from .elf_writer import small_library

Request = Dict[str, Any]
Answer = Dict[str, Any]

DRIVER = "libcuda.so.1"

_STUB_LIBRARY = 34  # CUDA_ERROR_STUB_LIBRARY
# Begins each of the child's replies on stdout, and the trace for each request on stderr.
_MARK = "gpuimg-loader: "
_CHILD = f"import sys; sys.path.insert(0, sys.argv[1]); from {__name__} import serve; serve()"
_STEP_OF_A_SEARCH = re.compile(r"search (cache)=|search path=.*\t\((.*)\)|trying file=(.*)")


def ask_loader(requests: List[Request], deadline: float) -> List[Answer]:
    """Carry out the requests in order, in a child process, and return an answer for each.

    A request has a `soname`, and one of these:

        openers  load it for these libraries, by path or soname: the one that asks for it, and then
                 those that loaded that one. The answer has its `path`
        version  call the function of this name in it. The answer has the `version`

    An answer may have an `error` instead, and always has the loader's `searches`. A crash costs
    only the request that caused it, since a new child takes over.
    """
    answers: Dict[int, Answer] = {}
    while len(answers) < len(requests):
        # What has loaded is opened again, since a later request may meet it as already loaded.
        numbers = [
            number for number in range(len(requests)) if "error" not in answers.get(number, {})
        ]
        answered = _ask_one_child([requests[number] for number in numbers], deadline)
        answers.update(zip(numbers, answered))
        if time.monotonic() >= deadline:
            break
    unanswered = {"error": "there was no time left to load it", "timed_out": True, "searches": {}}
    return [answers.get(number, unanswered) for number in range(len(requests))]


def _ask_one_child(requests: List[Request], deadline: float) -> List[Answer]:
    """Return the answers up to and including that of a request which ends the child."""
    import_root = str(Path(__file__).parents[__name__.count(".")])
    run = run_python(
        _CHILD,
        import_root,
        json.dumps(requests),
        deadline=deadline,
        environment={"LD_DEBUG": "libs"},
    )
    lines = [line for line in run.stdout.splitlines() if line.startswith(_MARK)]
    answers = [json.loads(line[len(_MARK) :]) for line in lines]
    if len(answers) < len(requests):
        error = f"loading it {describe_end(run)}"
        answers.append({"error": error, "timed_out": run.returncode is None})
    traces = run.stderr.split(_MARK)[1:]
    for number, answer in enumerate(answers):
        answer["searches"] = _searches(traces[number]) if number < len(traces) else {}
    return answers


def _searches(trace: str) -> Dict[str, Answer]:
    """Read the output of LD_DEBUG, and return how the search for each soname went.

    That is the `path` at which it ended, the `setting` that led there, and any `dead_links`.
    """
    searches: Dict[str, Answer] = {}
    for block in trace.split("find library=")[1:]:
        soname = block.partition(" ")[0]
        search: Answer = {"dead_links": []}
        setting = None
        for cache, origin, tried in _STEP_OF_A_SEARCH.findall(block):
            if cache:
                setting = "/etc/ld.so.cache"
            elif not tried:
                # Name the library that really asks, and not the stand-in that `_open` made for it.
                setting = re.sub(r"from file .*/for-(.*)/[^/]*$", r"of \1", origin)
            # Path.exists would raise where a folder may not be searched.
            elif os.path.exists(tried):  # noqa: PTH110
                search.update(path=os.path.abspath(tried), setting=setting)  # noqa: PTH100
            elif os.path.lexists(tried):
                search["dead_links"].append(tried)
        searches[soname] = search
    return searches


def serve() -> None:
    """Answer the requests on the command line, as the child process."""
    with tempfile.TemporaryDirectory() as folder:
        for request in json.loads(sys.argv[2]):
            print(_MARK, file=sys.stderr, flush=True)
            try:
                reply = _version(request) if "version" in request else _open(request, Path(folder))
            except (OSError, AttributeError) as error:
                reply = {"error": str(error)}
            print(f"\n{_MARK}{json.dumps(reply)}", flush=True)
    os._exit(0)  # some CUDA libraries crash as they unload


def _open(request: Request, folder: Path) -> Answer:
    """Load a library through an empty stand-in for the one that asks for it."""
    openers = [opener if "/" in opener else _loaded_path(opener) for opener in request["openers"]]
    stand_in = folder / f"for-{Path(openers[0]).name}" / f"needs-{request['soname']}"
    stand_in.parent.mkdir(exist_ok=True)
    stand_in.write_bytes(
        small_library(needs=[request["soname"]], search_path=_search_path(openers))
    )
    if request["soname"] == DRIVER:
        return _open_driver(stand_in)
    ctypes.CDLL(str(stand_in))
    return {"path": _loaded_path(request["soname"])}


def _open_driver(needs_driver: Path) -> Answer:
    """Load the driver, and say whether it is only a stub.

    With no driver an empty one takes its place, so that the other needs of the libraries that are
    linked to it are followed.
    """
    try:
        ctypes.CDLL(str(needs_driver))
    except OSError:
        empty = needs_driver.with_name(DRIVER)
        empty.write_bytes(small_library(soname=DRIVER))
        ctypes.CDLL(str(empty))
        return {}
    # A real driver may fail too, for want of a GPU. Since CUDA 11, stubs have their own status.
    status = _loaded(DRIVER).cuDriverGetVersion(ctypes.byref(ctypes.c_int()))
    is_in_stubs_folder = "/stubs/" in os.path.realpath(_loaded_path(DRIVER))
    return {"is_stub": status == _STUB_LIBRARY or is_in_stubs_folder}


def _loaded(soname: str) -> ctypes.CDLL:
    """Return a library that an earlier request has loaded."""
    try:
        return ctypes.CDLL(soname, os.RTLD_NOLOAD)
    except OSError:
        raise OSError(f"it needs {soname}, which did not load") from None


def _loaded_path(soname: str) -> str:
    # glibc's handle is the library's link_map, whose second field is its path.
    path = ctypes.cast(_loaded(soname)._handle, ctypes.POINTER(ctypes.c_char_p))[1]
    return os.path.abspath(os.fsdecode(path))  # noqa: PTH100


def _search_path(openers: List[str]) -> Optional[SearchPath]:
    """Return the search path that applies to what the first of these libraries needs.

    A RUNPATH serves its own library alone. Without one, the RPATHs of all that led to the library
    apply.
    """
    paths = [_own_search_path(opener) for opener in openers]
    if paths[0] and paths[0].is_runpath:
        return paths[0]
    inherited = [path.folders for path in paths if path and not path.is_runpath]
    return SearchPath(":".join(inherited), False) if inherited else None


def _own_search_path(library: str) -> Optional[SearchPath]:
    """Return a library's RPATH or RUNPATH, with its folder in place of $ORIGIN."""
    try:
        with Path(library).open("rb") as file:
            path = ElfFile(file).search_path()
    except (DamagedError, OSError):
        return None
    if path is None:
        return None
    origin = str(Path(library).parent)
    folders = path.folders.replace("${ORIGIN}", origin).replace("$ORIGIN", origin)
    return SearchPath(folders, path.is_runpath)


def _version(request: Request) -> Answer:
    """Ask a loaded library for its version, through the function that the request names."""
    function = getattr(_loaded(request["soname"]), request["version"])
    value = ctypes.c_int()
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
    """Answer 11.2 for 11020."""
    return {"version": f"{number // 1000}.{number % 1000 // 10}" if number > 0 else None}
