"""Turns a request into a target.

ranking.py chooses the stack and the name, explain.py gives the reasons, and refusal.py writes the
error for a request that no stack fits.
"""

from collections.abc import Iterator
from dataclasses import replace

import msgspec

from gpuimg.matrix.devel import with_nvcc
from gpuimg.matrix.drivers import compatibility_note, oldest_driver
from gpuimg.matrix.explain import reasons_for, why_passed_over
from gpuimg.matrix.gpus import family_of
from gpuimg.matrix.load import Matrix
from gpuimg.matrix.ranking import best_stack, first_obstacle, name_for, obstacles_for, ranked_stacks
from gpuimg.matrix.refusal import refusal
from gpuimg.matrix.request import Request
from gpuimg.matrix.rules import all_known_faults
from gpuimg.matrix.stack import Stack
from gpuimg.matrix.target import Target
from gpuimg.matrix.values import in_mirror

BASELESS = ("scratch", "bridged")


def resolve(matrix: Matrix, request: Request) -> Target:
    """Return the target for the request, or raise an error that says why no stack fits."""
    target = try_resolve(matrix, request)
    if target is None:
        raise refusal(matrix, request)
    return target


def try_resolve(matrix: Matrix, request: Request) -> Target | None:
    """Return the target for the request, or None if no stack fits."""
    stack = best_stack(matrix, request)
    if stack is None:
        return None
    tables = matrix.tables
    jit = stack.needs_jit(request.gpu.capabilities)
    return Target(
        name=name_for(matrix, request, stack),
        gpu=request.gpu,
        family=family_of(tables, request.gpu),
        stack=with_nvcc(tables, stack) if request.devel else stack,
        base_image=_base_image(stack, request),
        own_base=request.replaces_base_of(stack),
        devel=request.devel,
        jit=jit,
        allow_jit=request.allow_jit,
        min_driver=oldest_driver(tables, stack, request.gpu.capabilities, request.driver),
        caveat=compatibility_note(stack, request.driver),
        reasons=reasons_for(tables, stack, request, jit=jit),
        passed_over=why_passed_over(matrix, request, stack),
        request=request,
    )


def fitting_targets(matrix: Matrix, request: Request) -> Iterator[Target]:
    """Yield a target for each stack that fits the request and has a name, the preferred first."""
    for stack in ranked_stacks(matrix, request):
        by_name = replace(request, base=stack.base_name)
        if stack.is_on(request.base) and first_obstacle(matrix, stack, by_name) is None:
            target = try_resolve(matrix, by_name)
            if target and target.stack.name == stack.name:
                yield target


def resolve_locked(matrix: Matrix, request: Request, locked: Stack) -> Target:
    """Return the target for the request on a lock's stack.

    The stack is refused only if it never fitted. What the matrix has learned against it since the
    lock was written goes into `Target.tolerated`.
    """
    request = replace(request, base=locked.base_name)
    capabilities = request.gpu.capabilities
    current = matrix.with_current_facts(locked)
    lenient = _lenient_matrix(matrix, current, request)
    target = try_resolve(lenient.with_stack(current), request)
    if target is None:
        # A corrected fact rules the stack out, so judge it by the facts that the lock states.
        target = resolve(lenient.with_stack(locked), request)
    return replace(
        target,
        stack=current,
        min_driver=oldest_driver(matrix.tables, current, capabilities, request.driver),
        reasons=reasons_for(matrix.tables, current, request, jit=target.jit, from_lock=True),
        passed_over={},
        from_lock=True,
        tolerated=tuple(obstacles_for(matrix, current, request)),
    )


def request_without_base(matrix: Matrix, request: Request) -> Request | None:
    """Return a request for the same series that is built from public packages alone.

    The result is None if the user named a base, or if no such stack fits.
    """
    if request.base or request.base_image:
        return None
    for base in BASELESS:
        other = replace(request, base=base)
        stack = best_stack(matrix, other)
        if stack and not stack.needs_external_wheel:
            return other
    return None


def target_without_base(matrix: Matrix, request: Request) -> Target | None:
    """Return the target of `request_without_base`, if there is one."""
    other = request_without_base(matrix, request)
    return resolve(matrix, other) if other else None


def _lenient_matrix(matrix: Matrix, locked: Stack, request: Request) -> Matrix:
    """Return the matrix without the `known_bad` rows that rule out a locked stack."""
    faults = list(all_known_faults(matrix.tables, locked.build, request.gpu.capabilities))
    other_rows = tuple(row for row in matrix.tables.known_bad if row not in faults)
    tables = msgspec.structs.replace(matrix.tables, known_bad=other_rows)
    stacks = matrix.stacks
    if not locked.is_further_build:
        # The further builds answer to `scratch` too, and must not stand in for the locked one.
        stacks = tuple(stack for stack in stacks if not stack.is_further_build)
    return replace(matrix, tables=tables, stacks=stacks)


def _base_image(stack: Stack, request: Request) -> str | None:
    if request.base_image:
        return request.base_image
    image = stack.devel_image if request.devel else stack.image
    if image is None:
        return None
    return in_mirror(image, request.base_mirror)
