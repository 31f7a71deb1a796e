"""Puts a simulated card in front of an environment's own CUDA libraries, for one run.

Each library that the environment has is replaced by a generated one of the same soname and functions. Those that
`library/` defines come from there, and the others just succeed. If such a one owed an answer, it says so on stderr,
so that what follows is not blamed on the program. What the environment lacks stays lacking.
A bridge is under test, so only the library behind it is replaced.
"""

import dataclasses
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from gpuimg.checks.audit.facts import Survey
from gpuimg.checks.simulator.compile import CARD_LIBRARY, MATHS_LIBRARY, Simulator
from gpuimg.engine.protocol import ContainerSpec
from gpuimg.matrix.drivers import DriverRelease
from gpuimg.matrix.values import numbers
from gpuimg.payload.elf_writer import small_library

PTXAS_SECONDS = 20  # for each module

_INSIDE = "/.gpuimg-simulator"
_VISIBLE = {"CUDA_VISIBLE_DEVICES": "0"}  # a setting for real cards must not hide this one
_LEFT_AS_THEY_ARE = {"nccl"}  # with one card, nothing asks it for work
# How NVIDIA names the functions that hand something back, and those that only give an order.
_ASKS = re.compile(r"Get|Create|Find|[sS]ize")
_ORDERS = re.compile(
    r"^__cuda|Set|Destroy|Free|Release|Synchronize|Record|Wait|Query(_ptsz)?$|Launch|Unload|[rR]egister|Init|Shutdown"
    r"|Profiler|Prefetch|Advise|Enable|MemMap|MemUnmap|Upload|AddDependencies"
)
_COMPUTES = re.compile(
    r"cu(blas|dnn|fft|rand|sparse|pti)"
)  # not cuSOLVER, which also says whether it succeeded


@dataclass(frozen=True)
class SimulatedCard:
    capability: str
    driver: DriverRelease

    def __str__(self) -> str:
        return f"a simulated card of capability {self.capability} with driver {self.driver.version}"


class Stage:
    def __init__(
        self, folder: Path, simulator: Simulator, survey: Survey, card: SimulatedCard
    ) -> None:
        """The folder is an empty one that only this user may enter."""
        self._survey, self._card, self._ptxas = survey, card, simulator.folder / "ptxas"
        self._libraries, self.log = folder / "libraries", folder / "log"
        self._libraries.mkdir()
        maths = _functions_of(survey)
        card_functions = simulator.driver_functions()
        if (runtime := survey.library("cudart")) and runtime.soname in maths:
            card_functions[runtime.soname] = maths.pop(runtime.soname)
        self._card_files = self._write_replacements(simulator, CARD_LIBRARY, card_functions)
        self._maths_files = self._write_replacements(simulator, MATHS_LIBRARY, maths)
        self.log.touch()
        self.log.chmod(0o666)  # an image may run as any user
        for path in (self._libraries, *self._libraries.iterdir()):
            path.chmod(0o755)

    def _write_replacements(
        self, simulator: Simulator, own_library: str, functions: dict[str, set[str]]
    ) -> list[str]:
        """Returns the names of the files, in the order in which they must be loaded."""
        if not functions:
            return []
        shutil.copy(simulator.folder / own_library, self._libraries)
        files, hand_written = [own_library], simulator.own_functions()
        for soname, names in functions.items():
            # A file's name comes from its place in the list, since a soname may come from anybody's image.
            files.append(f"{own_library}.replacement-{len(files)}")
            others = sorted(names - hand_written)
            owing = set(filter(_owes_an_answer, others))
            library = small_library(
                soname=soname,
                needs=own_library,
                functions=others,
                handler="gpuimg_unanswered",
                handled=owing,
            )
            (self._libraries / files[-1]).write_bytes(library)
        return files

    def variables(self) -> dict[str, str]:
        """For a program on this machine."""
        variables = self._variables(
            str(self._libraries), str(self._ptxas), str(self.log), self._survey.preloaded
        )
        return _VISIBLE | variables

    def added_to(self, container: ContainerSpec) -> ContainerSpec:
        libraries, ptxas, log = (f"{_INSIDE}/{name}" for name in ("libraries", "ptxas", "log"))
        preloaded = container.environment.get("LD_PRELOAD") or self._survey.preloaded
        variables = self._variables(libraries, ptxas, log, preloaded)
        return dataclasses.replace(
            container,
            environment={**_VISIBLE, **container.environment, **variables},
            mounts={
                **container.mounts,
                libraries: self._libraries,
                ptxas: self._ptxas,
                log: self.log,
            },
            read_only=container.read_only | {libraries, ptxas},
        )

    def _variables(self, libraries: str, ptxas: str, log: str, preloaded: str) -> dict[str, str]:
        driver = self._card.driver
        settings = {
            "CAPABILITY": self._card.capability.replace(".", ""),
            "DRIVER": driver.version,
            "DRIVER_CUDA": _as_cuda_writes_it(driver.cuda),
            "DRIVER_PTX": driver.ptx.replace(".", ""),
            "RUNTIME": _as_cuda_writes_it(self._survey.runtime or driver.cuda),
            "CUDNN": self._survey.loaded_version("cudnn") or "",
            "PTXAS": ptxas,
            "PTXAS_SECONDS": str(PTXAS_SECONDS),
            "LOG": log,
        }
        # The loader takes a library that is already there for its soname, whatever any search path says.
        first = [f"{libraries}/{file}" for file in self._card_files]
        maths = [f"{libraries}/{file}" for file in self._maths_files]
        if (
            self._survey.bridges
        ):  # TensorFlow would call a preloaded function directly, past the bridge
            settings["LOCAL_LIBRARIES"] = " ".join(maths)
        else:
            first += maths
        preloaded = " ".join([*first, preloaded]).strip()
        return {
            "LD_PRELOAD": preloaded,
            **{f"GPUIMG_SIMULATED_{name}": value for name, value in settings.items()},
        }


def _owes_an_answer(function: str) -> bool:
    """Whether success alone leaves its caller without something, besides the numbers that nothing here computes."""
    return bool(_ASKS.search(function)) or not (
        _ORDERS.search(function) or _COMPUTES.match(function)
    )


def _functions_of(survey: Survey) -> dict[str, set[str]]:
    usable = [library for library in survey.libraries if not library.error and not library.is_part]
    return {
        library.soname: set(library.functions)
        for library in usable
        if library.name not in _LEFT_AS_THEY_ARE
    }


def _as_cuda_writes_it(series: str) -> str:
    major, minor = numbers(series)
    return str(1000 * major + 10 * minor)
