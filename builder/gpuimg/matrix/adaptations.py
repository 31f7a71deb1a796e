"""What gpuimg does to a stock wheel, so that it runs on a card that is newer than itself.

Each adaptation states what it provides. The rules and the checks ask that, and never read a stack's name.
image/adaptations/ has what each one adds to a build.
"""

import functools
from dataclasses import dataclass
from typing import Annotated, ClassVar

from msgspec import Meta

from gpuimg.matrix.values import Capabilities, Record, Requirements, Soname, Sonames, Variables
from gpuimg.matrix.variants import Variant

Flags = tuple[Annotated[str, Meta(pattern=r"^--xla_[a-z0-9_]+=[A-Za-z0-9_.,:/+-]*\Z")], ...]


@dataclass(frozen=True, kw_only=True)
class Provides:
    variant: Variant | None = None  # what the wheel has become
    sonames: Sonames = ()  # further names under which TensorFlow finds a library
    machine_code: Capabilities = ()  # in TensorFlow's own kernels
    stated_cudnn: str | None = None  # the version that TensorFlow is told, in place of the real one
    variables: Variables = ()


class Adaptation(Record, frozen=True, kw_only=True):
    name: ClassVar[str]  # of its template, its label and its entry in the SBOM

    @property
    def provides(self) -> Provides:
        raise NotImplementedError

    @property
    def notice(self) -> str | None:
        """What `resolve`, the image's labels and its SBOM tell the user about it."""
        return None


class Aliases(Adaptation, frozen=True, kw_only=True):
    """Links with the older names by which TensorFlow asks for libraries whose interface is unchanged."""

    name = "aliases"
    sonames: Sonames

    @property
    def provides(self) -> Provides:
        return Provides(sonames=self.sonames)


class Recompiled(Adaptation, frozen=True, kw_only=True):
    """The build compiles the wheel's PTX for these cards, and writes the result into its libraries."""

    name = "recompiled"
    capabilities: Annotated[Capabilities, Meta(min_length=1)]
    only_repairs: bool = False  # only the PTX that the driver could not compile

    @property
    def provides(self) -> Provides:
        return Provides(
            variant="recompiled", machine_code=() if self.only_repairs else self.capabilities
        )

    @property
    def notice(self) -> str:
        what = "the PTX that the driver would refuse" if self.only_repairs else "their PTX"
        return (
            f"gpuimg changes TensorFlow's binaries as it builds, by compiling {what} for capability "
            f"{' and '.join(self.capabilities)}. No card has run the result unless a receipt says so."
        )


class BridgedLibrary(Record, frozen=True, kw_only=True):
    old: Annotated[str, Meta(pattern=r"^libcu(blas|dnn|fft|rand|solver|sparse)\.so(\.[0-9]+)+\Z")]
    current: Soname


class BridgeTools(Record, frozen=True, kw_only=True):
    """The conda packages that compile a bridge, and stay out of the image."""

    compiler: Requirements
    headers: Requirements  # taken without their dependencies, which are the libraries themselves


class Bridge(Adaptation, frozen=True, kw_only=True):
    """Small libraries with the old names and functions, which call the current libraries."""

    name = "bridged"
    libraries: Annotated[tuple[BridgedLibrary, ...], Meta(min_length=1)]
    cudnn: Annotated[
        str, Meta(pattern=r"^7\.[0-9]{1,3}\.[0-9]{1,3}\Z")
    ]  # the version that it states

    @property
    def provides(self) -> Provides:
        old_names = tuple(library.old for library in self.libraries)
        return Provides(variant="bridged", sonames=old_names, stated_cudnn=self.cudnn)

    @property
    def notice(self) -> str:
        return (
            "TensorFlow's calls to CUDA 10's libraries and to cuDNN 7 go through gpuimg's bridge to current ones. "
            "No card has run the bridge unless a receipt says so."
        )


class Settings(Adaptation, frozen=True, kw_only=True):
    """Environment variables that the image sets."""

    name = "settings"
    variables: Variables

    @property
    def provides(self) -> Provides:
        return Provides(variables=self.variables)


class XlaFlags(Adaptation, frozen=True, kw_only=True):
    """Flags that XLA gets in every Python of the image, beside the user's own."""

    name = "xla_flags"
    flags: Flags

    @property
    def provides(self) -> Provides:
        return Provides()

    @property
    def notice(self) -> str:
        return f"XLA always gets {' '.join(self.flags)} here, beside any XLA_FLAGS of yours."


# `gpuimg list` asks this of every stack for every GPU.
@functools.lru_cache(256)
def provided_by(adaptations: tuple[Adaptation, ...]) -> Provides:
    """What they provide together. Where two name a variant or a version, the later one counts."""
    total = Provides()
    for adaptation in adaptations:
        own = adaptation.provides
        total = Provides(
            variant=own.variant or total.variant,
            sonames=total.sonames + own.sonames,
            machine_code=total.machine_code + own.machine_code,
            stated_cudnn=own.stated_cudnn or total.stated_cudnn,
            variables=total.variables + own.variables,
        )
    return total
