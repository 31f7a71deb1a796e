"""Defines what gpuimg asks of a container engine, and the records that they exchange."""

import shutil
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

from gpuimg.errors import ServiceError
from gpuimg.findings import Finding
from gpuimg.matrix.gpus import Card

PLATFORM = "linux/amd64"
_PROXIES = ("HTTP_PROXY", "HTTPS_PROXY", "FTP_PROXY", "ALL_PROXY", "NO_PROXY")
PROXY_VARIABLES = (*_PROXIES, *map(str.lower, _PROXIES))  # which engines pass on unasked
# The key in an image's configuration, by the Dockerfile instruction that sets it.
_CONFIG_KEYS = {"CMD": "Cmd", "ENTRYPOINT": "Entrypoint", "USER": "User", "WORKDIR": "WorkingDir"}


class EngineAbsentError(ServiceError):
    """The engine is not installed, not running or cannot build, so `auto` goes on to the next."""


class EngineUnfitError(ServiceError):
    """The engine is there, but may not or cannot do the work. `doctor` reports the same finding."""

    def __init__(self, finding: Finding) -> None:
        super().__init__("\n    ".join([f"{finding.message} {finding.fix}", *finding.evidence]))
        self.findings = (finding,)


@dataclass(frozen=True)
class Image:
    """An image that an engine holds."""

    id: str
    size: int
    repo_digests: tuple[str, ...]
    labels: Mapping[str, str]
    entrypoint: tuple[str, ...] = ()
    # By the Dockerfile instruction that sets each, as in ENV PATH.
    settings: Mapping[str, object] = field(default_factory=dict)

    @classmethod
    def from_details(cls, details: Mapping[str, Any]) -> "Image":
        """Return the image that an engine's answer to `inspect` describes."""
        configuration = details.get("Config") or {}
        settings = {}
        for instruction, key in _CONFIG_KEYS.items():
            if configuration.get(key):
                settings[instruction] = configuration[key]
        for variable in configuration.get("Env") or ():
            name, _, value = variable.partition("=")
            settings[f"ENV {name}"] = value
        return cls(
            id=f"sha256:{details['Id'].removeprefix('sha256:')}",  # only Docker gives the prefix
            size=details["Size"],
            repo_digests=tuple(details.get("RepoDigests") or ()),
            labels=configuration.get("Labels") or {},
            entrypoint=tuple(configuration.get("Entrypoint") or ()),
            settings=settings,
        )


@dataclass(frozen=True)
class BuildContext:
    """All that an engine needs to build an image."""

    folder: Path  # holds the Dockerfile
    stages: Mapping[str, Path]  # folders that stand in for named stages
    network: bool = False  # steps get the host's, which even an engine with no bridge has


@dataclass(frozen=True)
class GpuRequest:
    """The cards that a container is to get."""

    cards: tuple[Card, ...]
    whole_host: bool  # they can be asked for as "all"
    driver: str | None = None


@dataclass(frozen=True)
class ContainerSpec:
    """A container to run, in terms that fit every engine."""

    image: str
    command: tuple[str, ...]
    gpus: GpuRequest | None = None
    # None stands for this process's own value, which so stays off the command line.
    environment: Mapping[str, str | None] = field(default_factory=dict)
    proxies: bool = False  # it gets those that the engine would pass on by itself
    mounts: Mapping[str, Path] = field(default_factory=dict)  # by the path inside
    read_only: frozenset[str] = frozenset()  # of those paths
    scratch_folder: str | None = None  # in memory, for any user
    workdir: str | None = None
    as_caller: bool = False  # it runs as this user, and not as root
    network: str | None = "none"  # as the engine names it; None for its default
    ports: Mapping[int, int] = field(default_factory=dict)  # by the port on the host's loopback
    terminal: bool = False
    skip_entrypoint: bool = False
    shared_memory: int | None = None  # in bytes
    name: str | None = None
    project: Path | None = None  # the folder of the one that it belongs to
    engine_options: tuple[str, ...] = ()  # the user's own


class Engine(Protocol):
    """Docker or Podman, found and answering."""

    name: str
    executable: str
    is_remote: bool
    storage: Path  # where the engine keeps images, on its own machine
    architecture: str  # of that machine
    toolkit_setup: str  # the command that connects nvidia-container-toolkit to it

    def inspect(self, reference: str) -> Image | None:
        """Return the image with this tag or id, or None if the engine does not hold it."""

    def pull(self, reference: str) -> Image:
        """Fetch the image from its registry, and show the progress."""

    def try_pull(self, reference: str, seconds: float) -> None:
        """Raise ServiceError unless the image's registry begins to send it in that time.

        The pull is stopped there.
        """

    def push(self, image_id: str, reference: str) -> None:
        """Send the image to a registry, and leave it with no new name in the engine."""

    def build(self, context: BuildContext, *, no_cache: bool) -> Image:
        """Build an image, and return it untagged."""

    def tag(self, image_id: str, tag: str) -> None:
        """Give the image a name."""

    def gpu_options(self, request: GpuRequest) -> list[str]:
        """Return the options of `run` that give a container these cards."""

    def gpu_route(self, cards: Sequence[Card], driver: str | None) -> str | Finding:
        """Return in words how a container would get the cards, or a finding of why it would not.

        It reads files, and starts nothing.
        """

    def context_problem(self) -> Finding | None:
        """Return why the engine could not read a build's files from the cache, if so."""

    def no_proxy_options(self, kept: Collection[str]) -> list[str]:
        """Return the options of `run` under which the engine passes on no proxy by itself.

        A proxy's address may hold a password. `kept` names the variables that the container sets.
        """

    def caller_options(self) -> list[str]:
        """Return the options of `run` under which a container's files belong to this user."""


def typed_name(engine: Engine) -> str:
    """Return what the user types to call the engine: its name if that is on PATH, else its path."""
    name = Path(engine.executable).name
    return name if shutil.which(name) == engine.executable else engine.executable
