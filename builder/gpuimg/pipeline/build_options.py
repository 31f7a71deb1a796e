"""The options of a build. The command line makes this record once."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from gpuimg.host import detect_host
from gpuimg.matrix.gpus import Gpu
from gpuimg.matrix.load import Matrix

if TYPE_CHECKING:
    from gpuimg.checks.smoke import SmokeTest
    from gpuimg.registry.repository import Repository


@dataclass(frozen=True)
class SmokeTestOptions:
    """How to test an image. `build`, `test` and `sweep` all take these."""

    require_gpu: bool = False
    simulate: bool | None = None  # None: each card of the target that is not at hand
    stall_limit: float | None = None

    def smoke_test(
        self, matrix: Matrix, driver: str | None, simulated_gpu: Gpu | None = None
    ) -> "SmokeTest":
        """Return the test for this machine. The driver and the GPU are those to simulate."""
        from gpuimg.checks.smoke import SimulationOptions, SmokeTest

        simulating = SimulationOptions(self.simulate, driver, simulated_gpu)
        return SmokeTest(matrix, detect_host(), self.require_gpu, self.stall_limit, simulating)


@dataclass(frozen=True, kw_only=True)
class BuildOptions:
    no_cache: bool = False  # build every layer anew, test again, and ask for the base again
    may_fall_back: bool = True  # do without a default base that is out of reach
    prebuilt: "Repository | None" = None  # where to look for an image of the lock first
    source_url: str | None = None  # the repository that the image's label names
    testing: SmokeTestOptions = SmokeTestOptions()
