"""A stack: one TensorFlow build with its Python, CUDA, cuDNN and base. Locks store it whole."""

import datetime
from collections.abc import Sequence
from typing import Annotated, Literal

from msgspec import Meta
from msgspec.structs import replace

from gpuimg.matrix.adaptations import (
    Adaptation,
    Aliases,
    Bridge,
    BridgeTools,
    Flags,
    Provides,
    Recompiled,
    Settings,
    XlaFlags,
    provided_by,
)
from gpuimg.matrix.machine_code import has_machine_code
from gpuimg.matrix.values import (
    Capabilities,
    FilePatterns,
    ImageReference,
    IndexAddress,
    MinorVersion,
    NameStarts,
    Record,
    Requirements,
    Sonames,
    Variables,
    Version,
    series_of,
)
from gpuimg.matrix.variants import LABEL_PATTERN, Build, Variant, variant_of_wheel

Base = Literal["cuda", "ngc", "scratch"]
BASE_NAME_PATTERN = rf"(?:cuda|scratch)(?:-{LABEL_PATTERN})?|ngc[0-9]{{2}}\.[0-9]{{2}}"

# What is known about a stack's binaries, and may be corrected. The other fields say which binaries they are.
_FACTS = (
    "image_deleted",
    "compiled_cudnn",
    "min_driver",
    "tensorflow_sass",
    "tensorflow_ptx",
    "own_nccl_sass",
    "cublas_sass",
    "cudnn_sass",
    "recalled",
)


class Recipe(Record, frozen=True, kw_only=True):
    """All that solving depends on: two equal recipes can share their locked packages."""

    glibc: MinorVersion
    system_date: datetime.date
    bootstrap: Requirements
    shell: Requirements
    cuda_conda: Requirements
    cuda_wheels: Requirements
    python: MinorVersion
    installers: Requirements
    date: datetime.date
    wheels: Requirements  # TensorFlow first
    index: IndexAddress | None = None  # of TensorFlow alone, where that is not PyPI
    without: NameStarts = ()  # the requirements of TensorFlow that the image does without
    recompiler: Requirements = ()
    bridge_tools: BridgeTools | None = None
    devel: Requirements = ()  # nvcc and its compilers, where no base brings them


class Stack(Record, frozen=True, kw_only=True):
    name: Annotated[str, Meta(pattern=rf"^tf[0-9]+\.[0-9]+-({BASE_NAME_PATTERN})\Z")]
    base: Base
    image: ImageReference | None = None
    devel_image: ImageReference | None = None
    image_deleted: bool = False
    tensorflow: MinorVersion
    python: MinorVersion
    cuda: MinorVersion
    cudnn: MinorVersion
    compiled_cudnn: MinorVersion | None = None
    min_driver: Version
    tensorflow_sass: Capabilities
    tensorflow_ptx: Capabilities = ()
    own_nccl_sass: Capabilities = ()  # where the NCCL in TensorFlow serves other cards than the rest
    cublas_sass: Capabilities
    cudnn_sass: Capabilities
    cuda_libraries: FilePatterns = ()
    aliases: Sonames = ()  # further names for those libraries
    cuda_folder: MinorVersion | None = (
        None  # the X of /usr/local/cuda-X, where TensorFlow asks for another than `cuda`
    )
    recompiled: Recompiled | None = None
    bridge: Bridge | None = None
    variables: Variables = ()
    xla_flags: Flags = ()
    recalled: tuple[str, ...] = ()
    recipe: Recipe | None = None

    @property
    def series(self) -> str:
        return series_of(self.tensorflow)

    @property
    def base_name(self) -> str:
        """The base as a target spells it: cuda, scratch, scratch-nvidia or ngc23.03."""
        return self.name.partition("-")[2]

    @property
    def label(self) -> str:
        """Empty but for the further builds of a series."""
        return self.base_name.partition("-")[2]

    @property
    def adaptations(self) -> tuple[Adaptation, ...]:
        """What gpuimg does to the wheel, in order. Locks store each in a field of its own."""
        possible = (
            Aliases(sonames=self.aliases) if self.aliases else None,
            self.recompiled,
            self.bridge,
            Settings(variables=self.variables) if self.variables else None,
            XlaFlags(flags=self.xla_flags) if self.xla_flags else None,
        )
        return tuple(filter(None, possible))

    @property
    def provides(self) -> Provides:
        return provided_by(self.adaptations)

    @property
    def notices(self) -> dict[str, str]:
        """What users are told about its adaptations, by the name of each."""
        return {
            adaptation.name: adaptation.notice
            for adaptation in self.adaptations
            if adaptation.notice
        }

    @property
    def variant(self) -> Variant:
        if self.base == "ngc":
            return "nvidia"
        return self.provides.variant or variant_of_wheel(self.label)

    @property
    def needs_outside_wheel(self) -> bool:
        """Whether its TensorFlow comes from another index than PyPI."""
        return bool(self.recipe and self.recipe.index)

    @property
    def build(self) -> Build:
        return Build(
            variant=self.variant,
            series=self.series,
            cuda=self.cuda,
            cudnn=self.cudnn,
            sass=self.tensorflow_sass,
        )

    @property
    def summary(self) -> str:
        return f"TensorFlow {self.tensorflow}, Python {self.python}, CUDA {self.cuda}, cuDNN {self.cudnn}"

    @property
    def nccl_sass(self) -> Capabilities:
        return self.own_nccl_sass or self.tensorflow_sass or self.cublas_sass

    @property
    def brings_nvcc(self) -> bool:
        """From locked packages. With a base, that is a matter of which base image is taken."""
        return bool(self.recipe and self.recipe.devel)

    def on_python(self, python: str | None) -> "Stack":
        if python is None or self.recipe is None:
            return self
        return replace(self, python=python, recipe=replace(self.recipe, python=python))

    def is_on(self, base: str | None) -> bool:
        """Whether it answers to a base as a user names one."""
        return base in (None, self.base, self.base_name) or (
            base == "bridged" and self.variant == "bridged"
        )

    def needs_jit(self, capabilities: Sequence[str]) -> bool:
        return not all(
            has_machine_code(self.tensorflow_sass, capability) for capability in capabilities
        )

    def with_facts_of(self, other: "Stack") -> "Stack":
        """Takes over what is known of the other's binaries, if they are the same releases."""
        if (self.name, self.summary) != (other.name, other.on_python(self.python).summary):
            return self
        return replace(self, **{fact: getattr(other, fact) for fact in _FACTS})
