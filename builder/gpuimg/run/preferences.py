"""What a run asks for beyond its command, read from gpuimg.yaml and then from the flags, which overrule it."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from gpuimg.edge import repository_link
from gpuimg.errors import InputError
from gpuimg.project.config import PROJECT_FILE, Project, RunSettings
from gpuimg.project.mounts import WORKSPACE, Mount, parse_mount
from gpuimg.project.trust import reaches_of_mounts, require_consent

_VARIABLE = re.compile(r"([A-Za-z_][A-Za-z0-9_.]*)(?:=([^\0]*))?")
_PORT = re.compile(
    r"(?:(?:127\.0\.0\.1|localhost):(?=.*:))?(?:([0-9]{1,5}):)?([0-9]{1,5})(?:/tcp)?"
)
_CARD = re.compile(r"[0-9]{1,3}(:[0-9]{1,2})?|(GPU|MIG)-[A-Za-z0-9/-]+")


@dataclass
class Preferences:
    folder: Path  # the project's, else the current one
    install: bool = False
    mounts: dict[str, Mount] = field(default_factory=dict)  # by the path inside
    environment: dict[str, str | None] = field(default_factory=dict)  # None for the host's value
    ports: dict[int, int] = field(default_factory=dict)  # the host's port, by the program's
    cards: tuple[str, ...] | None = None  # None for all that fit
    network: str | None = None  # None for the engine's default
    shared_memory: int | None = (
        None  # None for what a host's /dev/shm gets, which is half of the memory
    )


def read_preferences(
    project: Project | None, flags: RunSettings, *, trust: bool = False
) -> Preferences:
    """The mounts are judged as their links lead now, whatever they were when the command began."""
    preferences = Preferences(project.folder if project else Path.cwd())
    if project:
        preferences.install = project.settings.install
        with _naming(project.folder / PROJECT_FILE):
            _add(preferences, project.settings.run, project.folder)
    of_project = list(preferences.mounts.values())
    _add(preferences, flags, Path.cwd())
    # The user has typed a flag's path, but not where a link of the repository's leads it.
    asked = [
        mount
        for mount in preferences.mounts.values()
        if mount in of_project or repository_link(mount.written)
    ]
    require_consent(preferences.folder, reaches_of_mounts(asked, preferences.folder), granted=trust)
    for mount in preferences.mounts.values():
        if not mount.source.exists():
            raise InputError(
                f"Cannot mount {mount.source}, which does not exist. Create it, or name another source with "
                f"--mount PATH:{mount.inside}."
            )
    if len(set(preferences.ports.values())) < len(preferences.ports):
        raise InputError(
            "Two ports are published as the same port of this machine. Give one another HOST_PORT."
        )
    return preferences


def _add(preferences: Preferences, settings: RunSettings, relative_to: Path) -> None:
    for text in settings.mounts:
        mount = parse_mount(text, relative_to)
        if mount.inside in ("/", WORKSPACE):
            raise InputError(
                f"The mount {text!r} would hide {mount.inside}. Mount it elsewhere, such as at /data."
            )
        preferences.mounts[mount.inside] = mount
    preferences.environment.update(map(_parse_variable, settings.env))
    preferences.ports.update(map(_parse_port, settings.ports))
    if settings.gpus is not None:
        preferences.cards = _parse_cards(settings.gpus)
    if settings.shm_size:
        preferences.shared_memory = _parse_size(settings.shm_size)


def _parse_variable(text: str) -> tuple[str, str | None]:
    if parts := _VARIABLE.fullmatch(text):
        return parts[1], parts[2]
    name = text.partition("=")[0]  # the value may be a secret
    raise InputError(
        f"{name!r} is not a variable's name. Write NAME=VALUE with no spaces, or NAME for this machine's."
    )


def _parse_port(text: str) -> tuple[int, int]:
    if parts := _PORT.fullmatch(text.strip()):
        inside, outside = int(parts[2]), int(parts[1] or parts[2])
        if 0 < inside < 65536 and 0 < outside < 65536:
            return inside, outside
    raise InputError(
        f"{text!r} is not a port. Write [HOST_PORT:]PORT, such as 6006; it is published on loopback only."
    )


def _parse_size(text: str) -> int:
    parts = re.fullmatch(r"([0-9]{1,15}(?:\.[0-9]+)?) ?([kmgt]?)i?b?", text.strip().lower())
    if parts is None or float(parts[1]) == 0:
        raise InputError(
            f"{text!r} is not a size. Write it as Docker takes it, such as 512m or 8g."
        )
    return int(float(parts[1]) * (1 << 10 * " kmgt".index(parts[2] or " ")))


def _parse_cards(text: str) -> tuple[str, ...] | None:
    if (word := text.strip().lower()) in ("all", "none"):
        return None if word == "all" else ()
    names = tuple(name.strip() for name in text.removeprefix("device=").split(","))
    if not all(map(_CARD.fullmatch, names)):
        raise InputError(
            f"{text!r} names no GPUs. Give all, none, or indexes or UUIDs from `nvidia-smi -L`, as in 0,2."
        )
    return names


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: run: {error}") from error
