"""The licence rule: which images are released only with --allow-ngc. docs/publishing.md says why.

Planning a release, publishing and pulling all ask here.
"""

from gpuimg.matrix.stack import Stack


def holds_nvidias_tensorflow(stack: Stack, base_image: str | None) -> bool:
    """Tell whether the image holds NVIDIA's build of TensorFlow, as its container or its wheel."""
    if stack.base == "ngc" or "nvidia/tensorflow" in (base_image or ""):
        return True
    return stack.recipe is not None and stack.recipe.wheels[0].lower().startswith("nvidia")
