"""Chooses the engine: the one asked for, else Docker, else Podman, else the embedded Podman."""

import platform
from pathlib import Path

from gpuimg.console import say
from gpuimg.engine.container_cleanup import remove_abandoned_containers
from gpuimg.engine.podman import Podman
from gpuimg.engine.protocol import Engine, EngineAbsentError, EngineUnfitError
from gpuimg.engine.rootless import foreseen_denial
from gpuimg.errors import ServiceError
from gpuimg.findings import Finding
from gpuimg.host import ROOT


def open_engine(choice: str) -> Engine:
    """Ready for work: what a killed gpuimg left in it is gone."""
    engine = find_engine(choice)
    remove_abandoned_containers(engine)
    return engine


def find_engine(choice: str, root: Path = ROOT) -> Engine:
    engine, reasons = installed_engine(choice, root)
    if engine:
        if choice == "auto" and isinstance(engine, Podman) and (too_new := engine.cdi.too_new()):
            say(
                f"{too_new.message} `gpuimg doctor` says how to mend that; until then no container gets a GPU."
            )
        return engine
    if choice not in ("auto", "embedded"):
        absence = EngineAbsentError(reasons[0])
        raise ServiceError(
            f"{absence}. Set it up, or let gpuimg choose with --engine auto."
        ) from absence
    if not _is_x86_linux():
        raise EngineUnfitError(_no_embedded_here())

    from gpuimg.engine.embedded import open_embedded

    engine = open_embedded(root)
    if reasons:
        say(f"{' and '.join(reasons)}, so gpuimg uses its own Podman.")
    return engine


def installed_engine(choice: str, root: Path) -> tuple[Engine | None, list[str]]:
    """The user's own engine, if the choice leads to one, and why each before it was passed over."""
    reasons = []
    try:
        if choice in ("auto", "docker"):
            from gpuimg.engine.docker import Docker

            return Docker(root), []
    except EngineAbsentError as error:
        reasons.append(str(error))
    try:
        if choice in ("auto", "podman"):
            podman = Podman(root=root)
            # With no better engine to turn to, an old Podman still builds.
            if choice == "podman" or not podman.cdi.too_new() or embedded_obstacle(root):
                return podman, reasons
            reasons.append(f"{podman.cdi.reader} is too old to read the GPUs' CDI spec")
    except EngineAbsentError as error:
        reasons.append(str(error))
    return None, reasons


def embedded_obstacle(root: Path) -> Finding | None:
    """Why the embedded Podman would not run here. It installs nothing."""
    from gpuimg.engine.embedded import NAME, installed_embedded

    if not _is_x86_linux():
        return _no_embedded_here()
    try:
        return None if installed_embedded(root) else foreseen_denial(NAME, root)
    except EngineUnfitError as error:
        return error.findings[0]


def build_obstacle(engine: Engine) -> Finding | None:
    """Why the engine could not build an image, though it may well pull, list or push one."""
    if not (engine.is_remote or _is_x86_linux()):
        found = f"this machine is {platform.system()} on {platform.machine()}"
    elif engine.architecture not in ("x86_64", "amd64"):
        found = f"{engine.name} runs on {engine.architecture}"
    else:
        return engine.context_problem()
    return Finding(
        id="engine-missing",
        message=f"Images are built and tested on x86-64 Linux, and {found}.",
        fix="Build on such a machine, or set DOCKER_HOST to the Docker of one.",
    )


def require_ability_to_build(engine: Engine) -> None:
    if obstacle := build_obstacle(engine):
        raise EngineUnfitError(obstacle)


def _is_x86_linux() -> bool:
    return (platform.system(), platform.machine()) == ("Linux", "x86_64")


def _no_embedded_here() -> Finding:
    return Finding(
        id="engine-missing",
        message="The embedded Podman runs only on x86-64 Linux, as do the images.",
        fix="Use such a machine, or set DOCKER_HOST to the Docker of one.",
    )
