"""Finds a target's siblings: the targets for other GPUs that share its image."""

from dataclasses import replace

from gpuimg.matrix.gpus import families
from gpuimg.matrix.load import Matrix
from gpuimg.matrix.ranking import best_stack, name_for
from gpuimg.matrix.request import Request
from gpuimg.matrix.target import Target


def sibling_tags(matrix: Matrix, target: Target) -> list[str]:
    """Return the tags under which the target's image may have been built, its own first."""
    if target.from_lock:
        matrix = matrix.with_stack(target.stack)
    if target.image_name not in matrix.target_names:
        matrix.target_names[target.image_name] = _names_of_image(matrix, target)
    tags = [replace(target, name=name).tag for name in matrix.target_names[target.image_name]]
    return list(dict.fromkeys([target.tag, *tags]))


def _names_of_image(matrix: Matrix, target: Target) -> list[str]:
    """Return the names of the targets on the same stack: of families, then of capabilities."""
    gpus = families(matrix.tables)
    for family in families(matrix.tables):
        gpus += family.parts
    names = []
    for gpu in gpus:
        request = Request(
            target.stack.series,
            gpu,
            base=target.stack.base_name,
            devel=target.devel,
            allow_jit=True,
            already_built=True,
        )
        stack = best_stack(matrix, request)
        if stack and stack.name == target.stack.name:
            names.append(name_for(matrix, request, stack))
    return names
