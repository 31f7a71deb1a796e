"""From a built target to a container that is ready for the user's command."""

from gpuimg.checks.gpu_access import request_cards
from gpuimg.engine.protocol import Container, Engine
from gpuimg.engine.select import open_engine
from gpuimg.host import detect_host
from gpuimg.matrix.resolve import Target
from gpuimg.pipeline.built import find_image
from gpuimg.pipeline.choose import Selection
from gpuimg.run.container import choose_cards, plan_container
from gpuimg.run.install import with_project_installed
from gpuimg.run.preferences import Preferences


def prepare_run(
    selection: Selection, target: Target, preferences: Preferences, install: bool | None
) -> tuple[Engine, str, Container]:
    """With the image's tag. `install` overrules the project's own setting, and if true installs it anew."""
    host = detect_host()
    cards = choose_cards(selection.matrix.tables, host, target, preferences.cards)
    engine = open_engine(selection.engine_choice)
    tag, image = find_image(selection, target, engine)
    gpus = request_cards(engine, image.id, cards, host) if cards else None
    container = plan_container(image, target, preferences, gpus)
    if install or (install is None and preferences.install):
        container = with_project_installed(engine, container, again=bool(install))
    return engine, tag, container
