"""Puts a simulated card in front of an environment's own CUDA libraries, for one run.

Each library that the environment has is replaced by a generated one of the same soname and
functions. The functions that `library/` defines come from there, and cuDNN's descriptors are left
to the real cuDNN. The others just succeed. Unless that is all that its caller wanted, such a one
says that it cannot compute. What the environment lacks stays lacking.

A bridge is under test, so only the library behind it is replaced.
"""

import dataclasses
import re
import shutil
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

from gpuimg.checks.audit.facts import Survey
from gpuimg.checks.simulator.compile import CARD_LIBRARY, MATHS_LIBRARY, Simulator
from gpuimg.engine.protocol import ContainerSpec
from gpuimg.matrix.drivers import DriverRelease
from gpuimg.matrix.values import numbers
from gpuimg.payload.elf_writer import small_library
from gpuimg.payload.recompile import SET_ASIDE

PTXAS_SECONDS = 20  # for each module
BLOCK_SECONDS = 20  # for each block of a kernel's threads

_FOLDER_IN_CONTAINER = "/.gpuimg-simulator"
_SHOW_THE_CARD = {"CUDA_VISIBLE_DEVICES": "0"}  # a setting for real cards must not hide this one
_NOT_REPLACED = {"nccl"}  # with one card, nothing asks it for work
# The functions that have nothing to do on a card that does all work at once, in one way.
_ONLY_GIVES_AN_ORDER = re.compile(
    r"""
    (?!.*(Get|Create|Find|[sS]ize|SetParams|SetEnabled|GraphAdd|WaitValue))
    ( __cuda | cupti | cudnnBuildRNNDynamic | cudnnSet(PersistentRNNPlan|Callback)
    | .*(Destroy|Free|Release|Synchronize|Record|Wait|Query(_ptsz)?$|Unload|[rR]egister|Shutdown)
    | .*(Profiler|Prefetch|Advise|Enable|MemMap|MemUnmap|Upload|VersionCheck)
    | .*Set(Stream|MathMode|PointerMode|AtomicsMode|Workspace|WorkArea|AutoAllocation)
    | (cu|cuda|nvml)(?=[A-Z]).*(Set[A-Z]|Init)
    )
    """,
    re.VERBOSE,
)
_LEFT_TO_CUDNN = re.compile(
    r"""
    cudnn(?!Backend)
    ( (Create|Destroy|Set|Get)\w+Descriptor(Ex|_v[0-9])?
    | Get(Version|CudartVersion|Property|ErrorString|LastErrorString|\w+OutputDim)
    | [GS]et(ConvolutionGroupCount|ConvolutionMathType)
    | [GS]etRNN(MatrixMathType|PaddingMode|ProjectionLayers|BiasMode)
    | GetRNN(ParamsSize|WeightSpaceSize|WeightParams|LinLayer\w+Params)
    )
    """,
    re.VERBOSE,
)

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
        self._simulator = simulator
        cudnn = survey.library("cudnn")
        self._real_cudnn = cudnn.path if cudnn and not cudnn.error else None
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

    def serving(self) -> AbstractContextManager[None]:
        """Return the block within which the card computes."""
        from gpuimg.checks.simulator.service import serving

        return serving(self._simulator, self._libraries)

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
            generated = names - defined_in_c
            needs = [own_library]
            if soname.startswith("libcudnn.") and self._real_cudnn:
                # The loader goes on to look there for what the replacement does not define.
                generated = {name for name in generated if not _LEFT_TO_CUDNN.fullmatch(name)}
                needs.append(self._real_cudnn)
            library = small_library(
                soname=soname,
                needs=needs,
                functions=sorted(generated),
                handler="gpuimg_unanswered",
                handled={name for name in generated if not _ONLY_GIVES_AN_ORDER.match(name)},
            )
            # The file is named by its place in the list, since anybody's image may give the soname.
            file = f"{own_library}.replacement-{len(files)}"
            (self._libraries / file).write_bytes(library)
            files.append(file)
        return files

    def _variables(self, *, libraries: str, ptxas: str, log: str, preloaded: str) -> dict[str, str]:
        """Return LD_PRELOAD and the settings of library/card.c. The paths are the program's."""
        driver, tensorflow = self._card.driver, self._survey.tensorflow
        settings = {
            "CAPABILITY": self._card.capability.replace(".", ""),
            "DRIVER": driver.version,
            "DRIVER_CUDA": _as_cuda_writes_it(driver.cuda),
            "DRIVER_PTX": driver.ptx.replace(".", ""),
            "RUNTIME": _as_cuda_writes_it(self._survey.runtime or driver.cuda),
            "MATHS": _as_cuda_writes_it(self._survey.cuda or driver.cuda),
            "CUDNN": self._real_cudnn or "",
            "SET_ASIDE": f"{tensorflow.folder}/{SET_ASIDE}" if tensorflow else "",
            "PTXAS": ptxas,
            "PTXAS_SECONDS": str(PTXAS_SECONDS),
            "BLOCK_SECONDS": str(BLOCK_SECONDS),
            "FOLDER": libraries,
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
        variables = {
            "LD_PRELOAD": " ".join([*to_preload, preloaded]).strip(),
            # Every launch does block here. Told so, XLA starts no kernel that waits for the host.
            "CUDA_LAUNCH_BLOCKING": "1",
        }
        return variables | {f"GPUIMG_SIMULATED_{name}": value for name, value in settings.items()}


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
