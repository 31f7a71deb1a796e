"""Defines the variants, which say where a TensorFlow comes from, apart from its base."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, get_args

from gpuimg.matrix.machine_code import has_machine_code

# The wheel from PyPI, that wheel compiled anew by anyone, that wheel on gpuimg's bridge, and
# NVIDIA's own build.
Variant = Literal["stock", "recompiled", "bridged", "nvidia"]

# A label names each further build of a series: its variant, then digits where the series has
# several, as in nvidia23.03.
LABEL_PATTERN = rf"(?:{'|'.join(get_args(Variant))})(?:[0-9][0-9.]{{0,30}}(?:jit)?)?"


def variant_of_wheel(label: str) -> Variant:
    """Return the variant that a wheel's label states. A series' first wheel has no label."""
    if label.startswith("nvidia"):
        return "nvidia"
    if label.startswith("recompiled"):
        return "recompiled"
    return "stock"


@dataclass(frozen=True, kw_only=True)
class Build:
    """Describes a TensorFlow as the rules see it, from a stack, an audit or a log."""

    variant: Variant
    series: str | None = None
    cuda: str | None = None
    cudnn: str | None = None
    sass: Sequence[str] = ()

    def is_stock_on(self, capabilities: Sequence[str]) -> bool:
        """Return whether facts about the stock wheel on newer cards apply on these capabilities.

        They do not apply to a wheel that has machine code for them.
        """
        has_code = all(has_machine_code(self.sass, capability) for capability in capabilities)
        return self.variant == "stock" and not has_code
