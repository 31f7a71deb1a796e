"""From a built target to a container that is ready for the user's command."""

from typing import TYPE_CHECKING

from gpuimg.checks.gpu_access import request_cards
from gpuimg.engine.protocol import ContainerSpec, Engine, Image
from gpuimg.engine.select import open_engine
from gpuimg.host import detect_host
from gpuimg.matrix.drivers import describe_driver
from gpuimg.matrix.request import choose_driver
from gpuimg.matrix.resolve import Target
from gpuimg.matrix.values import numbers
from gpuimg.pipeline.choose import Selection
from gpuimg.pipeline.find_image import find_image, target_and_card, target_as_built
from gpuimg.run.container import choose_cards, plan_container
from gpuimg.run.editable_install import with_project_installed
from gpuimg.run.preferences import Preferences

if TYPE_CHECKING:
    from gpuimg.checks.simulator.stage import SimulatedCard


def prepare_run(
    selection: Selection,
    target: Target,
    preferences: Preferences,
    install: bool | None,
    *,
    real_cards: bool,
) -> tuple[Engine, str, Image, ContainerSpec]:
    """With the image's tag. `install` overrules the project's own setting, and if true installs it anew."""
    host = detect_host()
    engine = open_engine(selection.engine_choice)
    target = target_as_built(selection, target, engine)
    cards = (
        choose_cards(selection.matrix.tables, host, target, preferences.cards) if real_cards else []
    )
    tag, image = find_image(selection, target, engine)
    gpus = request_cards(engine, image.id, cards, host) if cards else None
    container = plan_container(image, target, preferences, gpus)
    if install or (install is None and preferences.install):
        container = with_project_installed(engine, container, again=bool(install))
    return engine, tag, image, container


def target_and_simulated_card(
    selection: Selection, name: str | None
) -> tuple[Target, "SimulatedCard"]:
    """Of a family, its newest capability."""
    from gpuimg.checks.simulator.stage import SimulatedCard

    target, gpu = target_and_card(selection, name)
    driver = describe_driver(
        selection.matrix.tables, choose_driver(selection.flags.driver, gpu, detect_host())
    )
    return target, SimulatedCard(max(gpu.capabilities, key=numbers), driver)
