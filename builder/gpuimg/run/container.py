"""Plans the container of `gpuimg run`.

Code runs in it as if on the host: in the same folder, as the same user, and with the GPU.
"""

import json
import os
import pwd
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath
from subprocess import CompletedProcess

from gpuimg.cache.folders import cache_folder
from gpuimg.cache.writing import write_atomically
from gpuimg.console import say
from gpuimg.engine.commands import run_captured
from gpuimg.engine.protocol import ContainerSpec, Engine, GpuRequest, Image
from gpuimg.errors import InputError, NothingFitsError
from gpuimg.matrix.drivers import compatibility_note
from gpuimg.matrix.gpus import Card, Host
from gpuimg.matrix.host_cards import fitting_cards
from gpuimg.matrix.stack import Stack
from gpuimg.matrix.tables import Tables
from gpuimg.matrix.target import Target
from gpuimg.matrix.values import at_least
from gpuimg.payload import process_one
from gpuimg.payload.installation import DRIVER_STUB
from gpuimg.run.confinement import confine
from gpuimg.run.git_entries import renaming_new_git_entries, shallow_git_entries
from gpuimg.run.mounts import WORKSPACE
from gpuimg.run.preferences import Preferences
from gpuimg.untrusted_paths import real_path

_HOME = "/home/gpuimg"
_INIT = "/.gpuimg-init.py"  # payload/process_one.py, the container's first process
_LARGEST_CUDA_CACHE = 4 * 1024**3


def choose_cards(
    tables: Tables, host: Host, target: Target, names: Sequence[str] | None
) -> list[Card]:
    """Return the named cards or, with no names, those that fit the target.

    A card that was asked for by name is never left out: if it does not fit, the run is refused.
    """
    if names is None:
        cards, left_out = fitting_cards(tables, host, target)
        if left_out:
            how = "without some GPUs" if cards else "on the CPU"
            say(f"Running {how}: {'; '.join(left_out)}.")
    else:
        named = dict.fromkeys(_card_named(host, name) for name in names)
        host_with_named = replace(host, cards=tuple(named), problem=None)
        cards, left_out = fitting_cards(tables, host_with_named, target)
        if left_out:
            raise NothingFitsError(
                f"{'; '.join(left_out)}. Choose other cards with --gpus, or another target."
            )
    if cards and not target.caveat:
        # With --driver, the target was chosen for another driver than the one that runs it.
        caveat = compatibility_note(target.stack, host.driver)
        if caveat:
            say(caveat)
    cards.sort(key=lambda card: card.index)
    if len(cards) > 1 and any(card.mig_slice is not None for card in cards):
        listing = ", ".join(card.position for card in cards)
        say(
            f"Of GPUs {listing}, CUDA may show a program only the first MIG slice. "
            "Choose one with --gpus."
        )
    return cards


def _card_named(host: Host, name: str) -> Card:
    """Return the one card with this index, position or beginning of a UUID."""
    matches = [
        card
        for card in host.cards
        if name in (str(card.index), card.position) or card.uuid.startswith(name)
    ]
    if len(matches) == 1:
        return matches[0]
    known = [f"GPU {card.position} is {card.name}" for card in host.cards]
    if host.problem:
        known.append(host.problem)
    raise InputError(
        f"{name} does not name one GPU here: {'; '.join(known)}. "
        "Choose with --gpus, or give --gpus none."
    )


def plan_container(
    image: Image, target: Target, preferences: Preferences, gpus: GpuRequest | None
) -> ContainerSpec:
    """Return the container of a run, with all but its command."""
    # One repository's code must not find another's logins in its home, nor leave it a .bashrc.
    home = cache_folder("homes", f"{os.getuid()}-{target.project_image or 'gpuimg'}")
    mounts = {WORKSPACE: preferences.folder, _HOME: real_path(home)}
    mounts |= {inside: mount.source for inside, mount in preferences.mounts.items()}
    read_only = [inside for inside, mount in preferences.mounts.items() if mount.read_only]
    environment = _own_variables(target.stack, has_gpu=gpus is not None)
    environment |= _asked_variables(preferences)
    return ContainerSpec(
        image=image.id,
        command=(),
        gpus=gpus,
        environment=environment,
        mounts=mounts,
        read_only=frozenset(read_only),
        workdir=str(PurePosixPath(WORKSPACE, Path.cwd().relative_to(preferences.folder))),
        as_caller=True,
        network=preferences.network,
        terminal=sys.stdin.isatty() and sys.stdout.isatty(),
        # nvidia/cuda's entrypoint only prints a banner on stdout; NGC's also sets up the driver.
        skip_entrypoint=target.stack.base != "ngc",
        shared_memory=preferences.shared_memory or _half_of_memory(),
        project=preferences.folder if target.project_image else None,
    )


def ready_to_start(
    container: ContainerSpec, command: Sequence[str], *, beside: Sequence[Sequence[str]] = ()
) -> ContainerSpec:
    """Return the container with a command that the user typed, which may read .git.

    The commands of `beside` run for as long as it does. Start the container at once, since its
    mounts are judged here.
    """
    git_entries = shallow_git_entries(container.mounts[WORKSPACE])
    return confine(_under_init(container, command, beside), git_entries, show_git=True)


def run_project_code(
    engine: Engine, container: ContainerSpec, command: Sequence[str], timeout: float
) -> CompletedProcess[str]:
    """Run code that the repository starts by itself, such as its setup.py or its check.

    The code neither sees a .git, nor leaves a new one.
    """
    with renaming_new_git_entries(container.mounts[WORKSPACE]) as git_entries:
        ready = confine(_under_init(container, command, ()), git_entries, show_git=False)
        return run_captured(engine, ready, timeout=timeout)


def _under_init(
    container: ContainerSpec, command: Sequence[str], beside: Sequence[Sequence[str]]
) -> ContainerSpec:
    """Return the container with gpuimg's own first process, which starts the commands."""
    init = cache_folder("mounted") / "init.py"
    write_atomically(init, Path(process_one.__file__).read_text(encoding="utf-8"))
    return replace(
        container,
        command=("python", "-I", "-S", _INIT, json.dumps(beside), *command),
        mounts={**container.mounts, _INIT: real_path(init)},
        read_only=container.read_only | {_INIT},
    )


def _own_variables(stack: Stack, *, has_gpu: bool) -> dict[str, str | None]:
    """Return the variables that gpuimg sets in every run."""
    variables: dict[str, str | None] = {
        "HOME": _HOME,
        "USER": _user_name(),  # the uid is in no passwd file there
        "CUDA_CACHE_DISABLE": "0",  # NGC turns it off
        "CUDA_CACHE_PATH": f"{_HOME}/.nv/ComputeCache",
        "CUDA_CACHE_MAXSIZE": str(_LARGEST_CUDA_CACHE),
    }
    if not has_gpu and _needs_driver_to_import(stack):
        variables["LD_PRELOAD"] = DRIVER_STUB
    return variables


def _asked_variables(preferences: Preferences) -> dict[str, str | None]:
    """Return the user's variables, and warn of any to pass on that this machine has not set."""
    variables = {}
    unset = []
    for name, value in preferences.environment.items():
        if value is None and name not in os.environ:
            unset.append(name)
        else:
            variables[name] = value
    if unset:
        say(f"Not set on this machine, and so not passed on: {', '.join(unset)}.")
    return variables


def _needs_driver_to_import(stack: Stack) -> bool:
    """Return whether TensorFlow is linked to the driver, and the stack has NVIDIA's stub for it."""
    if stack.recipe is None or at_least(stack.series, "1.14"):
        return False
    return any(spec.startswith("cuda-driver-dev") for spec in stack.recipe.cuda_conda)


def _half_of_memory() -> int:
    return os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") // 2


def _user_name() -> str:
    try:
        return pwd.getpwuid(os.getuid()).pw_name
    except KeyError:
        return "user"
