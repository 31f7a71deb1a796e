"""Chooses the engine: the one asked for, else Docker, else Podman, else the embedded Podman."""

import platform
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from gpuimg.console import say
from gpuimg.engine.container_cleanup import remove_abandoned_containers
from gpuimg.engine.podman import Podman
from gpuimg.engine.protocol import Engine, EngineAbsentError, EngineUnfitError
from gpuimg.engine.rootless import predict_denial
from gpuimg.errors import ServiceError
from gpuimg.findings import Finding
from gpuimg.host import ROOT


class EngineSearch(NamedTuple):
    """The result of looking for an engine of the user's own."""

    engine: Engine | None
    passed_over: list[str]  # why each engine that was tried before it would not do


def open_engine(choice: str) -> Engine:
    """Return the chosen engine, cleared of what a killed gpuimg left in it."""
    engine = find_engine(choice)
    remove_abandoned_containers(engine)
    return engine


def find_engine(choice: str, root: Path = ROOT) -> Engine:
    """Return the engine that --engine names, and install the embedded one if it is needed."""
    engine, passed_over = find_installed_engine(choice, root)
    if engine:
        if choice == "auto" and isinstance(engine, Podman):
            _warn_of_unreadable_cdi_spec(engine)
        return engine
    if choice not in ("auto", "embedded"):
        absence = EngineAbsentError(passed_over[0])
        raise ServiceError(
            f"{absence}. Set it up, or let gpuimg choose with --engine auto."
        ) from absence
    if not _is_x86_linux():
        raise EngineUnfitError(_embedded_needs_x86_linux())

    from gpuimg.engine.embedded import open_embedded

    try:
        engine = open_embedded(root)
    except EngineUnfitError as error:
        denial = error.findings[0]
        evidence = (*passed_over, *denial.evidence)
        raise EngineUnfitError(replace(denial, evidence=evidence)) from error
    except EngineAbsentError as error:
        reasons = " and ".join([*passed_over, str(error)])
        raise ServiceError(f"{reasons}. Set up Docker or Podman.") from error
    if passed_over:
        say(f"{' and '.join(passed_over)}, so gpuimg uses its own Podman.")
    return engine


def find_installed_engine(choice: str, root: Path) -> EngineSearch:
    """Look for the user's own Docker and then Podman, as far as the choice allows them."""
    passed_over = []
    if choice in ("auto", "docker"):
        from gpuimg.engine.docker import Docker

        try:
            return EngineSearch(Docker(root), [])
        except EngineAbsentError as error:
            passed_over.append(str(error))
    if choice in ("auto", "podman"):
        try:
            podman = Podman(root=root)
            # With no better engine to turn to, an old Podman still builds.
            if choice == "podman" or not podman.cdi.version_problem() or embedded_obstacle(root):
                return EngineSearch(podman, passed_over)
            passed_over.append(f"{podman.cdi.engine_name} is too old to read the GPUs' CDI spec")
        except EngineAbsentError as error:
            passed_over.append(str(error))
    return EngineSearch(None, passed_over)


def embedded_obstacle(root: Path) -> Finding | None:
    """Return why the embedded Podman would not run here, if so. It installs nothing."""
    from gpuimg.engine.embedded import NAME, installed_embedded

    if not _is_x86_linux():
        return _embedded_needs_x86_linux()
    try:
        if installed_embedded(root):
            return None
    except EngineUnfitError as error:
        return error.findings[0]
    return predict_denial(NAME, root)


def build_obstacle(engine: Engine) -> Finding | None:
    """Return why the engine could not build an image, though it may well pull or push one."""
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
    """Refuse an engine that could not build an image."""
    if obstacle := build_obstacle(engine):
        raise EngineUnfitError(obstacle)


def _warn_of_unreadable_cdi_spec(podman: Podman) -> None:
    if problem := podman.cdi.version_problem():
        say(f"{problem.message} {problem.fix} Until then no container gets a GPU.")


def _is_x86_linux() -> bool:
    return (platform.system(), platform.machine()) == ("Linux", "x86_64")


def _embedded_needs_x86_linux() -> Finding:
    return Finding(
        id="engine-missing",
        message="The embedded Podman runs only on x86-64 Linux, as do the images.",
        fix="Use such a machine, or set DOCKER_HOST to the Docker of one.",
    )
