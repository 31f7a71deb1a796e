"""The container of `gpuimg run`: as if on the host, with the same folder, the same user, and the GPU."""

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
from gpuimg.edge import real_path
from gpuimg.engine.commands import run_captured
from gpuimg.engine.protocol import ContainerSpec, Engine, GpuRequest, Image
from gpuimg.errors import InputError, NothingFitsError
from gpuimg.matrix.drivers import compatibility_note
from gpuimg.matrix.gpus import Card, Host
from gpuimg.matrix.resolve import Target, fitting_cards
from gpuimg.matrix.stack import Stack
from gpuimg.matrix.tables import Tables
from gpuimg.matrix.values import at_least
from gpuimg.payload import process_one
from gpuimg.payload.installation import DRIVER_STUB
from gpuimg.run.confinement import confined
from gpuimg.run.git_entries import renaming_new_git_entries, shallow_git_entries
from gpuimg.run.mounts import WORKSPACE
from gpuimg.run.preferences import Preferences

_HOME = "/home/gpuimg"
_INIT = "/.gpuimg-init.py"
_LARGEST_CUDA_CACHE = 4 << 30


def choose_cards(
    tables: Tables, host: Host, target: Target, names: Sequence[str] | None
) -> list[Card]:
    """With no names, those that fit. A card that was asked for by name is never left out."""
    if names is None:
        cards, left_out = fitting_cards(tables, host, target)
        if left_out:
            say(f"Running {'without some GPUs' if cards else 'on the CPU'}: {'; '.join(left_out)}.")
    else:
        named = dict.fromkeys(_card_named(host, name) for name in names)
        cards, left_out = fitting_cards(
            tables, replace(host, cards=tuple(named), problem=None), target
        )
        if left_out:
            raise NothingFitsError(
                f"{'; '.join(left_out)}. Choose other cards with --gpus, or another target."
            )
    # With --driver, the target was chosen for another driver than the one that runs it.
    if cards and not target.caveat and (caveat := compatibility_note(target.stack, host.driver)):
        say(caveat)
    cards.sort(key=lambda card: card.index)
    if len(cards) > 1 and any(card.mig_slice is not None for card in cards):
        listing = ", ".join(card.position for card in cards)
        say(
            f"Of GPUs {listing}, CUDA may show a program only the first MIG slice. Choose one with --gpus."
        )
    return cards


def _card_named(host: Host, name: str) -> Card:
    matches = [
        card
        for card in host.cards
        if name in (str(card.index), card.position) or card.uuid.startswith(name)
    ]
    if len(matches) == 1:
        return matches[0]
    known = [f"GPU {card.position} is {card.name}" for card in host.cards] + [host.problem]
    raise InputError(
        f"{name} does not name one GPU here: {'; '.join(filter(None, known))}. Choose with --gpus, or give --gpus none."
    )


def plan_container(
    image: Image, target: Target, preferences: Preferences, gpus: GpuRequest | None
) -> ContainerSpec:
    """All but the command."""
    # One repository's code must not find another's logins in its home, nor leave it a .bashrc.
    home = cache_folder("homes", f"{os.getuid()}-{target.project_image or 'gpuimg'}")
    mounts = {WORKSPACE: preferences.folder, _HOME: real_path(home)}
    mounts |= {inside: mount.source for inside, mount in preferences.mounts.items()}
    if unset := [
        name
        for name, value in preferences.environment.items()
        if value is None and name not in os.environ
    ]:
        say(f"Not set on this machine, and so not passed on: {', '.join(unset)}.")
    return ContainerSpec(
        image.id,
        (),
        gpus=gpus,
        environment={
            "HOME": _HOME,
            "USER": _user_name(),  # the uid is in no passwd file there
            "CUDA_CACHE_DISABLE": "0",  # NGC turns it off
            "CUDA_CACHE_PATH": f"{_HOME}/.nv/ComputeCache",
            "CUDA_CACHE_MAXSIZE": str(_LARGEST_CUDA_CACHE),
            **(
                {"LD_PRELOAD": DRIVER_STUB}
                if gpus is None and _needs_driver_to_import(target.stack)
                else {}
            ),
            **{name: value for name, value in preferences.environment.items() if name not in unset},
        },
        mounts=mounts,
        read_only=frozenset(
            inside for inside, mount in preferences.mounts.items() if mount.read_only
        ),
        workdir=str(PurePosixPath(WORKSPACE, Path.cwd().relative_to(preferences.folder))),
        as_caller=True,
        network=preferences.network,
        terminal=sys.stdin.isatty() and sys.stdout.isatty(),
        # nvidia/cuda's entrypoint only prints a banner on stdout; NGC's also sets up the driver.
        skip_entrypoint=target.stack.base != "ngc",
        shared_memory=preferences.shared_memory
        or os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") // 2,
        project=preferences.folder if target.project_image else None,
    )


def ready_to_start(
    container: ContainerSpec, command: Sequence[str], *, beside: Sequence[Sequence[str]] = ()
) -> ContainerSpec:
    """For a command that the user typed, which may read .git. Start it at once, since its mounts are judged here."""
    entries = shallow_git_entries(container.mounts[WORKSPACE])
    return confined(_under_init(container, command, beside), entries, shows_git=True)


def run_unasked(
    engine: Engine, container: ContainerSpec, command: Sequence[str], timeout: float
) -> CompletedProcess[str]:
    """Runs code that the repository starts by itself. It neither sees a .git, nor leaves a new one."""
    with renaming_new_git_entries(container.mounts[WORKSPACE]) as entries:
        ready = confined(_under_init(container, command, ()), entries, shows_git=False)
        return run_captured(engine, ready, timeout=timeout)


def _under_init(
    container: ContainerSpec, command: Sequence[str], beside: Sequence[Sequence[str]]
) -> ContainerSpec:
    init = cache_folder("mounted") / "init.py"
    write_atomically(init, Path(process_one.__file__).read_text(encoding="utf-8"))
    return replace(
        container,
        command=("python", "-I", "-S", _INIT, json.dumps(beside), *command),
        mounts={**container.mounts, _INIT: real_path(init)},
        read_only=container.read_only | {_INIT},
    )


def _needs_driver_to_import(stack: Stack) -> bool:
    """Such a TensorFlow is linked to the driver, and its stack brings NVIDIA's stub for machines with none."""
    packages = stack.recipe.cuda_conda if stack.recipe else ()
    return not at_least(stack.series, "1.14") and any(
        spec.startswith("cuda-driver-dev") for spec in packages
    )


def _user_name() -> str:
    try:
        return pwd.getpwuid(os.getuid()).pw_name
    except KeyError:
        return "user"
