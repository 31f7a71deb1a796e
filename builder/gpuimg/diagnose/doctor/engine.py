"""Checks the engine that gpuimg would use: whether it can build, and pass on the GPU."""

from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from gpuimg.diagnose.doctor.result import HostCheck, failed
from gpuimg.engine.embedded import embedded_cdi
from gpuimg.engine.podman_cdi import cdi_route
from gpuimg.engine.protocol import Engine, EngineUnfitError
from gpuimg.engine.select import build_obstacle, embedded_obstacle, find_installed_engine
from gpuimg.host import Driver, visible_cards


class CheckedEngine(NamedTuple):
    """The check of the engine, and the engine if it is one of the user's own."""

    check: HostCheck
    engine: Engine | None


def check_engine(choice: str, root: Path) -> CheckedEngine:
    """Choose an engine as `open_engine` does, but stop short of installing the embedded Podman."""
    try:
        engine, reasons = find_installed_engine(choice, root)
    except EngineUnfitError as error:
        finding = error.findings[0]
        return CheckedEngine(HostCheck("engine", finding.message, finding), None)
    # Without the engine's own words, which may name users and hosts.
    short_reasons = [reason.partition(" (")[0] for reason in reasons]
    if engine:
        obstacle = build_obstacle(engine)
        outcome = f"{engine.name} answers"
    elif choice in ("auto", "embedded"):
        obstacle = embedded_obstacle(root)
        outcome = "gpuimg uses its embedded Podman, which the first build installs"
    else:
        check = failed(
            "engine",
            "engine-missing",
            f"{short_reasons[0]}.",
            fix="Set it up, or let gpuimg choose with `--engine auto`.",
            evidence=reasons,
        )
        return CheckedEngine(check, None)
    if obstacle:
        obstacle = replace(obstacle, evidence=(*reasons, *obstacle.evidence))
        outcome = obstacle.message
    detail = "; ".join([*short_reasons, outcome])
    return CheckedEngine(HostCheck("engine", detail, obstacle), engine)


def check_toolkit(engine: Engine | None, driver: Driver, root: Path) -> HostCheck:
    """Check that the engine, or with None the embedded Podman, could give a container the GPU."""
    cards = visible_cards(driver) or driver.cards
    if engine:
        route = engine.gpu_route(cards, driver.version)
    else:
        route = cdi_route(embedded_cdi(root), cards, driver.version)
    if isinstance(route, str):
        return HostCheck("toolkit", route)
    finding = route if cards else replace(route, severity="warning")
    return HostCheck("toolkit", finding.message, finding)
