"""The engine that gpuimg would use, and whether it can build and give a container the GPU."""

from pathlib import Path

from msgspec.structs import replace

from gpuimg.diagnose.doctor.result import Check, failed
from gpuimg.engine.embedded import embedded_cdi
from gpuimg.engine.podman import cdi_route
from gpuimg.engine.protocol import Engine, EngineUnfitError
from gpuimg.engine.select import build_obstacle, embedded_obstacle, find_installed_engine
from gpuimg.host import Driver, visible_cards


def check_engine(choice: str, root: Path) -> tuple[Check, Engine | None]:
    """Chooses as `open_engine` does, but stops short of the embedded Podman, for which it returns no engine."""
    try:
        engine, reasons = find_installed_engine(choice, root)
    except EngineUnfitError as error:
        return Check("engine", error.findings[0].message, error.findings[0]), None
    # Without the engine's own words, which may name users and hosts.
    passed_over = [reason.partition(" (")[0] for reason in reasons]
    if engine:
        obstacle, outcome = build_obstacle(engine), f"{engine.name} answers"
    elif choice in ("auto", "embedded"):
        obstacle, outcome = (
            embedded_obstacle(root),
            "gpuimg uses its embedded Podman, which the first build installs",
        )
    else:
        fix = "Set it up, or let gpuimg choose with `--engine auto`."
        return failed(
            "engine", "engine-missing", f"{passed_over[0]}.", fix=fix, evidence=reasons
        ), None
    if obstacle:
        obstacle, outcome = (
            replace(obstacle, evidence=(*reasons, *obstacle.evidence)),
            obstacle.message,
        )
    return Check("engine", "; ".join([*passed_over, outcome]), obstacle), engine


def check_toolkit(engine: Engine | None, driver: Driver, root: Path) -> Check:
    cards = visible_cards(driver) or driver.cards
    route = (
        engine.gpu_route(cards, driver.version)
        if engine
        else cdi_route(embedded_cdi(root), cards, driver.version)
    )
    if isinstance(route, str):
        return Check("toolkit", route)
    return Check("toolkit", route.message, route if cards else replace(route, severity="warning"))
