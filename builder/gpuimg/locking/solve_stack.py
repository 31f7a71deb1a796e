"""Turns a stack's recipe into locked layers."""

from gpuimg.console import say
from gpuimg.locking.conda import CondaSolver
from gpuimg.locking.indexes import Indexes
from gpuimg.locking.lock import Layers, Lock, Packages, version_for
from gpuimg.locking.store import shipped_wheels
from gpuimg.locking.wheels import WheelSolver
from gpuimg.matrix.stack import Recipe, Stack
from gpuimg.progress import stage


def solve_stack(stack: Stack, indexes: Indexes) -> Lock:
    """Solve a new lock for the stack. One with no recipe, as on NGC, has only its base image."""
    layers = Layers()
    with stage(f"Locking {stack.name}"):
        if stack.recipe:
            layers = _solve_layers(stack.recipe, indexes, _known_good(stack, indexes))
    return Lock(version=version_for(stack), base_image=stack.image, stack=stack, layers=layers)


def _known_good(stack: Stack, indexes: Indexes) -> Packages:
    """Return the versions to prefer if the index tells no dates, and tell the user of that."""
    if indexes.tells_dates():
        return ()
    shipped = shipped_wheels(stack.series)
    if shipped:
        choice = f"the versions of gpuimg's own lock for {stack.series}"
    else:
        choice = "the newest releases that fit"
    say(f"The index tells no dates, so {choice} are chosen. GPUIMG_PYPI names another.")
    return shipped


def _solve_layers(recipe: Recipe, indexes: Indexes, known_good: Packages) -> Layers:
    """Solve each layer of the recipe.

    No layer depends on a later one, and CUDA on no other, so stacks that agree on a layer share it.
    """
    conda = CondaSolver(indexes.settings, glibc=recipe.glibc, date=recipe.system_date)
    wheels = WheelSolver(indexes, recipe, known_good)
    shell = conda.environment(recipe.shell)
    tools = recipe.bridge_tools
    return Layers(
        bootstrap=conda.alone(recipe.bootstrap),
        shell=shell,
        cuda=conda.alone(recipe.cuda_conda) + wheels.alone(recipe.cuda_wheels),
        python=conda.environment([f"python={recipe.python}"], on_top_of=shell),
        tensorflow=wheels.environment(),
        recompiler=conda.alone(recipe.recompiler),
        bridge=conda.alone(tools.headers) + conda.environment(tools.compiler) if tools else (),
        devel=conda.environment(recipe.devel),
    )
