"""Libraries whose functions a test answers in Python, to see what a bridge passes on."""

import ctypes
import multiprocessing
import re
from concurrent.futures import ProcessPoolExecutor

from environments import compile_so

# Takes any function's whole numbers and addresses. Of a 32-bit one, only the low half counts.
ANSWER = ctypes.CFUNCTYPE(ctypes.c_int, *[ctypes.c_uint64] * 24)


_JUMP_TO_ANSWER = r"""
void *{name}_answer;
__asm__(".pushsection .text\n.globl {name}\n.type {name}, @function\n"
        "{name}: mov {name}_answer@GOTPCREL(%rip), %r11\njmp *(%r11)\n.popsection");
"""


class Spy:
    def __init__(self, path):
        self.path = path
        self._answers = []

    @classmethod
    def compile(cls, path, functions, *, behind=None):
        """Compile a spy with these functions. Any other is that of the library behind it."""
        source = "".join(_JUMP_TO_ANSWER.format(name=name) for name in sorted(functions))
        compile_so(path, source, needs=[behind] if behind else [], options=["-Wl,-rpath,$ORIGIN"])
        return cls(path)

    @property
    def library(self):
        return ctypes.CDLL(str(self.path))

    def answer(self, function, python):
        self._answers.append(ANSWER(python))
        place = ctypes.c_void_p.in_dll(self.library, f"{function}_answer")
        place.value = ctypes.cast(self._answers[-1], ctypes.c_void_p).value


def in_own_process(function, *arguments):
    """Call a function in a new process, since other tests would find a library that it loads."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def parameter_names(header, function):
    """Return the names of a function's parameters in NVIDIA's header, in lower case."""
    text = re.sub(r"/\*.*?\*/", "", header.read_text(), flags=re.DOTALL)
    parameters = re.search(rf"\b{function}\s*\(([^)]*)\)", text)[1]
    return [re.findall(r"\w+", parameter)[-1].lower() for parameter in parameters.split(",")]
