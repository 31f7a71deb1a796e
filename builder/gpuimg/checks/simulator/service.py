"""Answers the simulated card's requests while a program runs on it.

The card is C, inside the program. What needs a compiler or NumPy is done here, outside. Each
process connects to a socket, and first sends the file of its card's memory with the address that
it has there. A request is then a line `FUNCTION SIZE ARGUMENTS`, with a list in JSON, and that many
bytes of GPU code. The answer is a line that starts with a sign:

    +   and the result
    -   and what cannot be computed
    ?   likewise, where the cause is trouble on this machine, and may pass
    !   and a call that a real library would refuse
"""

import functools
import hashlib
import json
import os
import shutil
import socket
import subprocess
import threading
import types
import typing
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np

from gpuimg.checks.simulator.compile import Simulator
from gpuimg.checks.simulator.kernel_cache import compiled_kernel, read_ptx
from gpuimg.checks.simulator.maths import algebra, convolution, layer_functions, operation_graph
from gpuimg.checks.simulator.maths.arrays import BadCallError, CardMemory, UncomputableError
from gpuimg.checks.simulator.maths.recurrent import Rnns
from gpuimg.checks.simulator.ptx.syntax import UntranslatableError
from gpuimg.checks.simulator.ptx.translation import initial_content
from gpuimg.console import printable
from gpuimg.errors import ServiceError

_MATHS = (
    algebra.multiply,
    algebra.multiply_and_finish,
    algebra.scale,
    algebra.solve_triangular,
    algebra.factorise,
    algebra.transform,
    convolution.convolve,
    convolution.convolve_back_to_input,
    convolution.convolve_back_to_filter,
    layer_functions.activate,
    layer_functions.convolve_and_finish,
    layer_functions.pool,
    layer_functions.pool_back,
    layer_functions.normalise_response,
    layer_functions.normalise_response_back,
    layer_functions.normalise_by,
    layer_functions.normalise_batch,
    layer_functions.normalise_batch_back,
    operation_graph.run_operations,
)
_LONGEST_LINE = 10_000_000
_MOST_CODE_BYTES = 500_000_000
_TROUBLES = (MemoryError, OSError, ServiceError, subprocess.TimeoutExpired)
_MACHINE_CODE = b"\x7fELF"

# By the hash of some machine code, the files of PTX that it was compiled from.
_Provenance = dict[bytes, list[bytes]]


@contextmanager
def serving(simulator: Simulator, folder: Path) -> Iterator[None]:
    """Answer on a socket in the folder until the block ends. Kernels are put there too."""
    with ExitStack() as stack:
        listener = stack.enter_context(socket.socket(socket.AF_UNIX))
        # A socket's address is too short for some paths, so the folder goes by its number.
        number = os.open(folder, os.O_RDONLY)
        stack.callback(os.close, number)
        listener.bind(f"/proc/self/fd/{number}/socket")
        stack.callback((folder / "socket").unlink, missing_ok=True)
        (folder / "socket").chmod(0o666)  # an image may run as any user
        listener.listen()
        threading.Thread(target=_accept, args=(listener, simulator, folder), daemon=True).start()
        stack.callback(listener.shutdown, socket.SHUT_RDWR)
        yield


def _accept(listener: socket.socket, simulator: Simulator, folder: Path) -> None:
    provenance: _Provenance = {}
    with suppress(OSError):  # it has been shut down
        while True:
            connection, _ = listener.accept()
            modules = _ModuleRequests(simulator, folder, provenance)
            threading.Thread(target=_answer_all, args=(connection, modules), daemon=True).start()


class _ModuleRequests:
    """Answers one process's requests about GPU code. Each takes that code first."""

    def __init__(self, simulator: Simulator, folder: Path, provenance: _Provenance) -> None:
        self._simulator = simulator
        self._folder = folder
        self._provenance = provenance
        self._inputs: list[bytes] = []

    def compile_kernel(self, code: bytes, name: str) -> str:
        """Return the name of the kernel's library in the folder."""
        library = compiled_kernel(self._simulator, self._ptx_of(code), name)
        # Another process may have it loaded, so it is never written over.
        copy = self._folder / f"{threading.get_ident()}-{library.name}"
        if not copy.exists():
            shutil.copyfile(library, copy)
            copy.chmod(0o755)
        return copy.name

    def describe_variable(self, code: bytes, name: str) -> str:
        """Return what library/variables.c needs to create it."""
        source = read_ptx(tuple(self._ptx_of(code)))
        if name not in source.variables:
            return "0"
        size, content = initial_content(source, source.variables[name])
        return f"{size} {content.hex()}"

    def note_input(self, code: bytes) -> None:
        """Note a file that this process, a compiler, has read."""
        with suppress(UncomputableError):
            self._inputs += self._ptx_of(code)

    def note_output(self, code: bytes) -> None:
        """Note what it has made of those files."""
        self._provenance[hashlib.sha256(code).digest()] = self._inputs

    def _ptx_of(self, code: bytes) -> list[bytes]:
        if not code.startswith(_MACHINE_CODE):
            return [code]
        if files := self._provenance.get(hashlib.sha256(code).digest()):
            return files
        raise UncomputableError("machine code that comes without its PTX")


def _answer_all(connection: socket.socket, modules: _ModuleRequests) -> None:
    """Answer one process until it ends, or sends something that is no request."""
    with suppress(OSError, ValueError), connection, connection.makefile("rb") as requests:
        address, [file], *_ = socket.recv_fds(connection, 8, 1)
        try:
            memory = CardMemory(file, int.from_bytes(address, "little"))
        finally:
            os.close(file)
        rnns = Rnns()
        functions: list[Callable[..., str | None]] = [
            *_MATHS,
            *(rnns.run_rnn, rnns.run_rnn_back, rnns.add_rnn_gradients),
            *(modules.compile_kernel, modules.describe_variable),
            *(modules.note_input, modules.note_output),
        ]
        by_name = {function.__name__.encode(): function for function in functions}
        while line := requests.readline(_LONGEST_LINE):
            name, size, arguments = line.split(b" ", 2)
            if name not in by_name or not 0 <= int(size) <= _MOST_CODE_BYTES:
                return
            answer = _answer(by_name[name], requests.read(int(size)), arguments, memory)
            connection.sendall(f"{answer}\n".encode())


def _answer(
    function: Callable[..., str | None], code: bytes, arguments: bytes, memory: CardMemory
) -> str:
    try:
        values = json.loads(arguments, object_hook=memory.value_of)
        if code:
            values.insert(0, code)
        pairs = zip(values, _parameter_types(getattr(function, "__func__", function)), strict=True)
        with np.errstate(all="ignore"):  # a card overflows without a word
            return f"+{function(*(_as_type(*pair) for pair in pairs)) or ''}"
    except BadCallError as error:
        answer = f"!{error}"
    except (UncomputableError, UntranslatableError) as error:
        answer = f"-{error}"
    except Exception as error:  # whatever the cause, the numbers are then not real
        sign = "?" if isinstance(error, _TROUBLES) else "-"
        answer = f"{sign}the request {function.__name__} ({type(error).__name__}: {error})"
    return printable(" ".join(answer.split()))[:300]


@functools.cache
def _parameter_types(function_or_record: Any) -> list[Any]:
    hints = typing.get_type_hints(function_or_record)
    return [hint for name, hint in hints.items() if name != "return"]


def _as_type(value: Any, type: Any) -> Any:
    """Turn JSON's lists into the named tuples that a function expects."""
    if value is None and types.NoneType not in typing.get_args(type):
        raise BadCallError("a library's call with a null pointer in place of an array")
    if not isinstance(value, list):
        return value
    if isinstance(type, types.UnionType):
        return _as_type(value, typing.get_args(type)[0])
    if typing.get_origin(type) is list:
        return [_as_type(item, *typing.get_args(type)) for item in value]
    if hasattr(type, "_fields"):
        return type(*map(_as_type, value, _parameter_types(type)))
    return value
