"""What gpuimg asks of a container engine."""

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
_INSTRUCTIONS = {"CMD": "Cmd", "ENTRYPOINT": "Entrypoint", "USER": "User", "WORKDIR": "WorkingDir"}


class EngineAbsentError(ServiceError):
    """The engine is not installed, not running or cannot build, so `auto` goes on to the next."""


class EngineUnfitError(ServiceError):
    """The engine is there, but may not or cannot do the work. `doctor` reports the same finding."""

    def __init__(self, finding: Finding) -> None:
        super().__init__("\n    ".join([f"{finding.message} {finding.fix}", *finding.evidence]))
        self.findings = (finding,)


@dataclass(frozen=True)
class Image:
    id: str
    size: int
    repo_digests: tuple[str, ...]
    labels: Mapping[str, str]
    entrypoint: tuple[str, ...] = ()
    settings: Mapping[str, object] = field(
        default_factory=dict
    )  # by the instruction that sets each, as in ENV PATH

    @classmethod
    def from_details(cls, details: Mapping[str, Any]) -> "Image":
        """From the answer to `inspect`, in which only Docker names the id's algorithm."""
        configuration = details.get("Config") or {}
        variables = (text.partition("=") for text in configuration.get("Env") or ())
        settings = {
            name: configuration[key]
            for name, key in _INSTRUCTIONS.items()
            if configuration.get(key)
        }
        return cls(
            id=f"sha256:{details['Id'].removeprefix('sha256:')}",
            size=details["Size"],
            repo_digests=tuple(details.get("RepoDigests") or ()),
            labels=configuration.get("Labels") or {},
            entrypoint=tuple(configuration.get("Entrypoint") or ()),
            settings=settings | {f"ENV {name}": value for name, _, value in variables},
        )


@dataclass(frozen=True)
class BuildContext:
    folder: Path  # holds the Dockerfile
    stages: Mapping[str, Path]  # folders that stand in for named stages
    network: bool = False  # the host's, which an engine with no bridge has too


@dataclass(frozen=True)
class GpuRequest:
    cards: tuple[Card, ...]
    whole_host: bool  # they can be asked for as "all"
    driver: str | None = None


@dataclass(frozen=True)
class ContainerSpec:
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
    as_caller: bool = False
    network: str | None = "none"  # as the engine names it; None for its default
    ports: Mapping[int, int] = field(default_factory=dict)  # by the port on the host's loopback
    terminal: bool = False
    skip_entrypoint: bool = False
    shared_memory: int | None = None
    name: str | None = None
    project: Path | None = None  # the folder of the one that it belongs to
    engine_options: tuple[str, ...] = ()  # the user's own


class Engine(Protocol):
    name: str
    executable: str
    is_remote: bool
    storage: Path  # where the engine keeps images, on its own machine
    architecture: str  # of that machine
    toolkit_setup: str  # the command that connects nvidia-container-toolkit to it

    def inspect(self, reference: str) -> Image | None: ...

    def pull(self, reference: str) -> Image: ...

    def try_pull(self, reference: str, seconds: float) -> None:
        """Raises ServiceError unless the image's registry begins to send it in that time. It stops the pull there."""

    def push(self, image_id: str, reference: str) -> None:
        """Leaves the image with no new name in the engine."""

    def build(self, context: BuildContext, *, no_cache: bool) -> Image:
        """Returns the untagged image."""

    def tag(self, image_id: str, tag: str) -> None: ...

    def gpu_options(self, request: GpuRequest) -> list[str]: ...

    def gpu_route(self, cards: Sequence[Card], driver: str | None) -> str | Finding:
        """How the cards would reach a container, or why they would not. It reads files and starts nothing."""

    def context_problem(self) -> Finding | None:
        """Why the engine could not read a build's files from the cache."""

    def no_proxy_options(self, kept: Collection[str]) -> list[str]:
        """The options of `run` under which the engine passes on no proxy, whose address may hold a password."""

    def caller_options(self) -> list[str]:
        """The options of `run` under which files that a container writes belong to the caller."""


def typed_name(engine: Engine) -> str:
    """What the user types to call the engine."""
    name = Path(engine.executable).name
    return name if shutil.which(name) == engine.executable else engine.executable
