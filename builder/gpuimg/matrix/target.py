"""Defines the target: the answer to a request, with its name, its stack and the reasons for it."""

from dataclasses import dataclass

from gpuimg.matrix.gpus import Gpu
from gpuimg.matrix.request import Request
from gpuimg.matrix.stack import Stack


@dataclass(frozen=True)
class Target:
    """Describes the image that serves a request. Many targets share one stack and one image."""

    name: str
    gpu: Gpu
    family: str | None  # the one that has all of the GPU's capabilities
    stack: Stack
    base_image: str | None
    own_base: bool  # the base image is the user's, in place of NVIDIA's
    devel: bool
    jit: bool  # the driver must compile TensorFlow's PTX for this GPU
    allow_jit: bool
    # The oldest driver that runs it. That is below the stack's own only if the one asked for is.
    min_driver: str
    caveat: str | None  # what such an older driver costs
    reasons: tuple[str, ...]
    passed_over: dict[str, str]  # why each other stack of the series was not chosen, by its name
    request: Request  # what it answers
    # The name of the project's images, where the target is a project's.
    project_image: str | None = None
    project_check: str | None = None  # a hash of that project's check, which its evidence needs
    from_lock: bool = False  # a lock chose the stack
    tolerated: tuple[str, ...] = ()  # what the matrix has learned against that stack since

    @property
    def image_name(self) -> str:
        """Return the name that is the same for all targets that share an image."""
        return f"{self.stack.name}-devel" if self.devel else self.stack.name

    @property
    def tag(self) -> str:
        """Return the tag of the target's image in the local engine."""
        return f"{self.project_image or 'gpuimg'}:{self.name}"
