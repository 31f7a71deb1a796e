"""Renders a lock as a Dockerfile."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from string import digits

import msgspec
from msgspec.structs import replace

from gpuimg import payload
from gpuimg.clock import FILE_TIME
from gpuimg.console import address_name
from gpuimg.image.adaptations.build_files import sources_by_layer
from gpuimg.image.downloads import Download, arguments_of, as_plain_text, downloads_of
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


@dataclass(frozen=True)
class Stage:
    """The packages of one step, as it mounts them."""

    name: str
    packages: Packages

    @property
    def archives(self) -> Packages:
        """A project's source packages. The rest of their stage builds them."""
        return tuple(package for package in self.packages if package.built_with)

    @property
    def pip(self) -> Package | None:
        """The one that installs a project's packages. A lock that has none leaves that to the image's own."""
        return next((package for package in self.packages if package.name == "pip"), None)


def package_stages(lock: Lock) -> dict[str, Stage]:
    """By layer. A project's packages take several steps, whose keys begin with `project`."""
    layers = _with_runtimes_beside_python(lock.layers)
    steps = msgspec.structs.asdict(replace(layers, bootstrap=(), build=(), project=(), added=()))
    steps |= {
        f"project{number}": packages for number, packages in enumerate(_project_steps(lock.layers))
    }
    # Older Podman leaves mounted files out of its cache key, so the name stands for all that the step mounts.
    tools = [lock.layers.bootstrap, *(tool.read_text() for tool in TOOLS)]
    tools_by_layer = {
        layer: [*tools, *files.values()] for layer, files in sources_by_layer(lock.stack).items()
    }
    return {
        key: Stage(
            f"{key.rstrip(digits)}-{fingerprint([packages, tools_by_layer.get(key, tools)])[:8]}",
            packages,
        )
        for key, packages in steps.items()
        if packages
    }


def _with_runtimes_beside_python(layers: Layers) -> Layers:
    """No shell tool loads them. Most of their size is debug information, which only a step with Python can drop."""
    runtimes = "libstdcxx", "libgomp", "_openmp_mutex"  # the last holds the link libgomp.so.1
    moved = tuple(package for package in layers.shell if package.name in runtimes)
    shell = tuple(package for package in layers.shell if package not in moved)
    return replace(layers, shell=shell, python=(*moved, *layers.python))


def _project_steps(layers: Layers) -> Iterator[Packages]:
    """What is slow to build comes first, so that a change to a wheel builds no source package again."""
    for packages in (layers.project, layers.added):
        alike: dict[tuple[tuple[str, ...], bool], list[Package]] = {}
        for package in packages:
            alike.setdefault((package.built_with, package.built_online), []).append(package)
        for (files, _), group in sorted(alike.items(), reverse=True):
            yield (
                *group,
                *(tool for tool in layers.build if tool.file in files or tool.name == "pip"),
            )


def download_urls(lock: Lock, indexes: Indexes) -> dict[Package, Download]:
    return downloads_of(
        [package for stage in package_stages(lock).values() for package in stage.packages], indexes
    )


def render_dockerfile(
    lock: Lock, urls: Mapping[Package, Download] | None = None, source: str | None = None
) -> str:
    """With URLs the Dockerfile downloads its packages; without, the builder must supply each stage as a folder."""
    labels = _labels(lock, builder_digest(lock))
    if source:
        labels[SOURCE_LABEL] = as_plain_text(address_name(source))
    return _render(lock, urls, labels)


def _render(lock: Lock, urls: Mapping[Package, Download] | None, labels: dict[str, str]) -> str:
    return render_template(
        f"{lock.stack.base}.Dockerfile.j2",
        lock=lock,
        stack=lock.stack,
        cuda_series=lock.stack.cuda_folder or series_of(lock.stack.cuda),
        base=lock.pinned_base,
        stages=package_stages(lock),
        source_archives=[
            package.file for package in lock.layers.tensorflow if not package.file.endswith(".whl")
        ],
        urls=urls,
        arguments_of=lambda stage: (
            arguments_of(urls[package] for package in stage.packages) if urls else {}
        ),
        compat_digest=fingerprint(_compat_sources(lock))[:8],
        source_digests={
            folder: fingerprint(files)[:8] for folder, files in sources_by_layer(lock.stack).items()
        },
        file_time=FILE_TIME,
        labels=labels,
    )


def builder_digest(lock: Lock) -> str:
    """A hash of what gpuimg itself puts into the lock's image. It tells a later gpuimg's build from a repeated one.

    It goes by the Dockerfile as rendered, so a change that leaves an image's steps alone also leaves its id.
    """
    dockerfile = _render(lock, None, _labels(lock, builder=""))
    tools = [path.read_text("utf-8") for path in (*TOOLS, _GLIBC_WRITER)]
    files = [selftest_archive(lock), tools, sources_by_layer(lock.stack), _compat_sources(lock)]
    return f"sha256:{fingerprint([dockerfile, files])}"


def _compat_sources(lock: Lock) -> list[str]:
    return [COMPAT.read_text("utf-8")] if lock.project and lock.project.compat else []


def _labels(lock: Lock, builder: str) -> dict[str, str]:
    """The lock's patterns keep all of these plain text."""
    stack = lock.stack
    standard = {
        "title": stack.name,
        "description": stack.summary,
        "version": stack.tensorflow,
        "revision": lock.digest,
    }
    if lock.base_image:
        standard |= {
            "base.name": lock.base_image.partition("@")[0],
            "base.digest": lock.base_digest or "",
        }
    ours = {
        "gpuimg.base": lock.pinned_base or "",
        "gpuimg.builder": builder,
        "gpuimg.lock": lock.digest,
        "gpuimg.stack": stack.name,
    }
    ours |= {f"gpuimg.{name}": notice for name, notice in stack.notices.items()}
    return ours | {f"org.opencontainers.image.{name}": value for name, value in standard.items()}
