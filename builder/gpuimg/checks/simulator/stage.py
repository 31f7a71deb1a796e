"""Puts a simulated card in front of an environment's own CUDA libraries, for one run.

Each library that the environment has is replaced by a generated one of the same soname and
functions. The functions that `library/` defines come from there, and the others just succeed. If
such a one owed an answer, it says so on stderr, so that what follows is not blamed on the program.
What the environment lacks stays lacking.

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

_FOLDER_IN_CONTAINER = "/.gpuimg-simulator"
_SHOW_THE_CARD = {"CUDA_VISIBLE_DEVICES": "0"}  # a setting for real cards must not hide this one
_NOT_REPLACED = {"nccl"}  # with one card, nothing asks it for work
# How NVIDIA names the functions that hand something back, and those that only give an order.
_HANDS_BACK = re.compile(r"Get|Create|Find|[sS]ize")
_GIVES_AN_ORDER = re.compile(
    r"^__cuda|Set|Destroy|Free|Release|Synchronize|Record|Wait|Query(_ptsz)?$|Launch|Unload"
    r"|[rR]egister|Init|Shutdown|Profiler|Prefetch|Advise|Enable|MemMap|MemUnmap|Upload"
    r"|AddDependencies"
)
# Not cuSOLVER, whose functions also say whether they succeeded.
_ONLY_COMPUTES = re.compile(r"cu(blas|dnn|fft|rand|sparse|pti)")

_FunctionsBySoname = dict[str, set[str]]


@dataclass(frozen=True)
class SimulatedCard:
    """Says which card and driver to simulate."""

    capability: str
    driver: DriverRelease

    def __str__(self) -> str:
        return f"a simulated card of capability {self.capability} with driver {self.driver.version}"


class StagedCard:
    """Holds the files and the variables that make one environment see a simulated card."""

    def __init__(
        self, folder: Path, simulator: Simulator, survey: Survey, card: SimulatedCard
    ) -> None:
        """Write the libraries and the log into an empty folder that only this user may enter."""
        self._survey = survey
        self._card = card
        self._ptxas = simulator.folder / "ptxas"
        self._libraries = folder / "libraries"
        self.log = folder / "log"

        card_functions = simulator.driver_functions()
        maths_functions = _functions_to_replace(survey)
        # The runtime belongs with the driver.
        runtime = survey.library("cudart")
        if runtime and runtime.soname in maths_functions:
            card_functions[runtime.soname] = maths_functions.pop(runtime.soname)

        self._libraries.mkdir()
        self._card_files = self._write_replacements(simulator, CARD_LIBRARY, card_functions)
        self._maths_files = self._write_replacements(simulator, MATHS_LIBRARY, maths_functions)
        self.log.touch()
        # An image may run as any user.
        self.log.chmod(0o666)
        for path in (self._libraries, *self._libraries.iterdir()):
            path.chmod(0o755)

    def variables(self) -> dict[str, str]:
        """Return the variables that make a program on this machine see the card."""
        return _SHOW_THE_CARD | self._variables(
            libraries=str(self._libraries),
            ptxas=str(self._ptxas),
            log=str(self.log),
            preloaded=self._survey.preloaded,
        )

    def added_to(self, container: ContainerSpec) -> ContainerSpec:
        """Return the container with the mounts and the variables that make it see the card."""
        libraries = f"{_FOLDER_IN_CONTAINER}/libraries"
        ptxas = f"{_FOLDER_IN_CONTAINER}/ptxas"
        log = f"{_FOLDER_IN_CONTAINER}/log"
        mounts = {libraries: self._libraries, ptxas: self._ptxas, log: self.log}
        preloaded = container.environment.get("LD_PRELOAD") or self._survey.preloaded
        variables = self._variables(libraries=libraries, ptxas=ptxas, log=log, preloaded=preloaded)
        return dataclasses.replace(
            container,
            environment={**_SHOW_THE_CARD, **container.environment, **variables},
            mounts={**container.mounts, **mounts},
            read_only=container.read_only | {libraries, ptxas},
        )

    def _write_replacements(
        self, simulator: Simulator, own_library: str, functions: _FunctionsBySoname
    ) -> list[str]:
        """Copy one of the simulator's libraries, and generate one in front of it for each soname.

        Return the names of the files, in the order in which they must be loaded.
        """
        if not functions:
            return []
        shutil.copy(simulator.folder / own_library, self._libraries)
        files = [own_library]
        defined_in_c = simulator.own_functions()
        for soname, names in functions.items():
            generated = sorted(names - defined_in_c)
            library = small_library(
                soname=soname,
                needs=own_library,
                functions=generated,
                handler="gpuimg_unanswered",
                handled={name for name in generated if _owes_an_answer(name)},
            )
            # The file is named by its place in the list, since anybody's image may give the soname.
            file = f"{own_library}.replacement-{len(files)}"
            (self._libraries / file).write_bytes(library)
            files.append(file)
        return files

    def _variables(self, *, libraries: str, ptxas: str, log: str, preloaded: str) -> dict[str, str]:
        """Return LD_PRELOAD and the settings of library/card.c. The paths are the program's."""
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
        # The loader takes a library that is already there for its soname, whatever any search path
        # says. So loading ours first is enough.
        to_preload = [f"{libraries}/{file}" for file in self._card_files]
        maths = [f"{libraries}/{file}" for file in self._maths_files]
        if self._survey.bridges:
            # TensorFlow would call a preloaded function directly, past the bridge.
            settings["LOCAL_LIBRARIES"] = " ".join(maths)
        else:
            to_preload += maths
        variables = {"LD_PRELOAD": " ".join([*to_preload, preloaded]).strip()}
        return variables | {f"GPUIMG_SIMULATED_{name}": value for name, value in settings.items()}


def _owes_an_answer(function: str) -> bool:
    """Return whether success alone leaves a function's caller without something that it needs.

    Computed numbers do not count, since nothing here computes any.
    """
    if _HANDS_BACK.search(function):
        return True
    return not _GIVES_AN_ORDER.search(function) and not _ONLY_COMPUTES.match(function)


def _functions_to_replace(survey: Survey) -> _FunctionsBySoname:
    return {
        library.soname: set(library.functions)
        for library in survey.libraries
        if not library.error and not library.is_part and library.name not in _NOT_REPLACED
    }


def _as_cuda_writes_it(series: str) -> str:
    """Return 12020 for 12.2."""
    major, minor = numbers(series)
    return str(1000 * major + 10 * minor)
