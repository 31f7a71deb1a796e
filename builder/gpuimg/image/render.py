"""Renders a lock as a Dockerfile."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from string import digits

import msgspec
from msgspec.structs import replace

from gpuimg import payload
from gpuimg.addresses import address_name
from gpuimg.clock import FILE_TIME
from gpuimg.image.adaptations.build_files import sources_by_folder
from gpuimg.image.basics import basics_inputs
from gpuimg.image.downloads import Download, arguments_of, as_plain_text, downloads_of
from gpuimg.image.finishing import finishing_sources
from gpuimg.image.selftest_layer import selftest_archive
from gpuimg.locking.indexes import Indexes
from gpuimg.locking.lock import Layers, Lock, Package, Packages, fingerprint
from gpuimg.matrix.values import series_of
from gpuimg.shipped import DATA
from gpuimg.templating import render_template

TOOLS = tuple(
    DATA / "templates/tools" / name
    for name in ("bytecode.py", "layer.sh", "symbols.py", "unpack-cuda")
)
COMPAT = Path(payload.__file__).with_name("gpuimg_compat.py")
SOURCE_LABEL = "org.opencontainers.image.source"
_GLIBC_WRITER = Path(__file__).with_name("glibc.py")
# The last of these holds the link libgomp.so.1.
_COMPILER_RUNTIMES = ("libstdcxx", "libgomp", "_openmp_mutex")


@dataclass(frozen=True)
class PackageStage:
    """Holds the packages that one step of the build mounts."""

    name: str
    packages: Packages

    @property
    def archives(self) -> Packages:
        """Return a project's source packages. The rest of their stage builds them."""
        return tuple(package for package in self.packages if package.built_with)

    @property
    def pip(self) -> Package | None:
        """Return the pip that installs a project's packages. With none, the image's own does."""
        return next((package for package in self.packages if package.name == "pip"), None)


def package_stages(lock: Lock) -> dict[str, PackageStage]:
    """Return the stage that each step of the build mounts, by the name of the lock's layer.

    A project's packages take several steps, whose keys are `project0`, `project1` and so on.
    """
    tools = [lock.layers.bootstrap, *(tool.read_text("utf-8") for tool in TOOLS)]
    sources = sources_by_folder(lock.stack)
    stages = {}
    for step, packages in _packages_by_step(lock.layers).items():
        if not packages:
            continue
        # Older Podman leaves mounted files out of its cache key, so the stage's name has a hash of
        # all that the step mounts.
        mounted_files = [*tools, *sources.get(step, {}).values()]
        digest = fingerprint([packages, mounted_files])[:8]
        stages[step] = PackageStage(f"{step.rstrip(digits)}-{digest}", packages)
    return stages


def _packages_by_step(layers: Layers) -> dict[str, Packages]:
    # The bootstrap is unpacked into the context, and the project's layers are grouped anew.
    of_stack = replace(layers, bootstrap=(), build=(), project=(), added=())
    steps = msgspec.structs.asdict(_with_runtimes_beside_python(of_stack))
    for number, packages in enumerate(_project_steps(layers)):
        steps[f"project{number}"] = packages
    return steps


def _with_runtimes_beside_python(layers: Layers) -> Layers:
    """Move the compiler's runtime libraries from the shell's layer to Python's.

    No shell tool loads them. Most of their size is debug information, which only a step with Python
    can drop.
    """
    moved = tuple(package for package in layers.shell if package.name in _COMPILER_RUNTIMES)
    shell = tuple(package for package in layers.shell if package not in moved)
    return replace(layers, shell=shell, python=(*moved, *layers.python))


def _project_steps(layers: Layers) -> Iterator[Packages]:
    """Yield the packages of each of a project's steps, with the tools that install them.

    Packages that are built in the same way share a step. What is slow to build comes first, so that
    a change to a wheel builds no source package again.
    """
    for packages in (layers.project, layers.added):
        groups: dict[tuple[tuple[str, ...], bool], list[Package]] = {}
        for package in packages:
            groups.setdefault((package.built_with, package.built_online), []).append(package)
        for how_built in sorted(groups, reverse=True):
            group = groups[how_built]
            tool_files = group[0].built_with
            tools = [tool for tool in layers.build if tool.file in tool_files or tool.name == "pip"]
            yield (*group, *tools)


def download_urls(lock: Lock, indexes: Indexes) -> dict[Package, Download]:
    """Return the address from which a Dockerfile downloads each of the lock's packages."""
    packages: list[Package] = []
    for stage in package_stages(lock).values():
        packages += stage.packages
    return downloads_of(packages, indexes)


def render_dockerfile(
    lock: Lock, urls: Mapping[Package, Download] | None = None, source: str | None = None
) -> str:
    """Return the lock's Dockerfile. `source` is the repository that the image names as its own.

    With `urls` the Dockerfile downloads its packages. Without them, the builder must supply each
    stage as a folder.
    """
    labels = _labels(lock, builder_digest(lock))
    if source:
        labels[SOURCE_LABEL] = as_plain_text(address_name(source))
    return _render(lock, urls, labels)


def _render(lock: Lock, urls: Mapping[Package, Download] | None, labels: dict[str, str]) -> str:
    def arguments_of_stage(stage: PackageStage) -> dict[str, str]:
        if not urls:
            return {}
        return arguments_of(urls[package] for package in stage.packages)

    sources = sources_by_folder(lock.stack)
    finishing = [finishing_sources(lock), basics_inputs(lock.stack.base)]
    return render_template(
        f"{lock.stack.base}.Dockerfile.j2",
        lock=lock,
        stack=lock.stack,
        cuda_series=lock.stack.cuda_folder or series_of(lock.stack.cuda),
        base=lock.pinned_base,
        stages=package_stages(lock),
        urls=urls,
        arguments_of=arguments_of_stage,
        compat_digest=fingerprint(_compat_sources(lock))[:8],
        finishing_digest=fingerprint(finishing)[:16],
        source_digests={folder: fingerprint(files)[:8] for folder, files in sources.items()},
        file_time=FILE_TIME,
        labels=labels,
    )


def builder_digest(lock: Lock) -> str:
    """Return a hash of what gpuimg itself puts into the lock's image.

    It tells a later gpuimg's build from a repeated one. It goes by the Dockerfile as rendered, so a
    change that leaves an image's steps alone also leaves its id.
    """
    dockerfile = _render(lock, None, _labels(lock, builder=""))
    tools = [path.read_text("utf-8") for path in (*TOOLS, _GLIBC_WRITER)]
    files = [selftest_archive(lock), tools, sources_by_folder(lock.stack), _compat_sources(lock)]
    return f"sha256:{fingerprint([dockerfile, files])}"


def _compat_sources(lock: Lock) -> list[str]:
    return [COMPAT.read_text("utf-8")] if lock.project and lock.project.compat else []


def _labels(lock: Lock, builder: str) -> dict[str, str]:
    """Return the image's labels. The lock's patterns keep each of them to one line."""
    stack = lock.stack
    labels = {
        "gpuimg.base": lock.pinned_base or "",
        "gpuimg.builder": builder,
        "gpuimg.lock": lock.digest,
        "gpuimg.stack": stack.name,
    }
    for name, notice in stack.notices.items():
        labels[f"gpuimg.{name}"] = notice
    labels |= {
        "org.opencontainers.image.title": stack.name,
        "org.opencontainers.image.description": stack.summary,
        "org.opencontainers.image.version": stack.tensorflow,
        "org.opencontainers.image.revision": lock.digest,
    }
    if lock.base_image:
        labels["org.opencontainers.image.base.name"] = lock.base_image.partition("@")[0]
        labels["org.opencontainers.image.base.digest"] = lock.base_digest or ""
    return labels
