"""Finds a target's image, and plans the container of `gpuimg run` for it."""

from typing import TYPE_CHECKING, NamedTuple

from gpuimg.checks.gpu_access import request_cards
from gpuimg.engine.protocol import ContainerSpec, Engine, Image
from gpuimg.host import detect_host
from gpuimg.matrix.drivers import describe_driver
from gpuimg.matrix.gpus import Gpu
from gpuimg.matrix.request import choose_driver
from gpuimg.matrix.tables import Tables
from gpuimg.matrix.values import numbers
from gpuimg.pipeline.find_image import as_built, find_image
from gpuimg.pipeline.lock_source import LockSource
from gpuimg.run.container import choose_cards, plan_container
from gpuimg.run.editable_install import with_project_installed
from gpuimg.run.preferences import Preferences

if TYPE_CHECKING:
    from gpuimg.checks.simulator.stage import SimulatedCard


class PreparedRun(NamedTuple):
    tag: str
    image: Image
    container: ContainerSpec


def prepare_run(
    lock_source: LockSource,
    engine: Engine,
    preferences: Preferences,
    install: bool | None,
    *,
    use_real_cards: bool,
) -> PreparedRun:
    """Plan the container. `install` overrules `preferences.install`, and True installs anew."""
    host = detect_host()
    lock_source = as_built(lock_source, engine)
    target = lock_source.target
    cards = []
    if use_real_cards:
        cards = choose_cards(lock_source.matrix.tables, host, target, preferences.cards)
    tag, image = find_image(lock_source, engine)
    gpus = request_cards(engine, image.id, cards, host) if cards else None
    container = plan_container(image, target, preferences, gpus)
    if install or (install is None and preferences.install):
        container = with_project_installed(engine, container, reinstall=bool(install))
    return PreparedRun(tag, image, container)


def simulated_card(tables: Tables, gpu: Gpu, typed_driver: str | None) -> "SimulatedCard":
    """Return the card that `run --simulate` uses. Of a family, it is the newest capability."""
    from gpuimg.checks.simulator.stage import SimulatedCard

    driver = describe_driver(tables, choose_driver(typed_driver, gpu, detect_host()))
    return SimulatedCard(max(gpu.capabilities, key=numbers), driver)
