"""Reads the shipped matrix and the user's additions, and joins their tables into stacks."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import msgspec

from gpuimg.documents import read_document
from gpuimg.errors import InputError
from gpuimg.matrix.refits import refitted_stacks
from gpuimg.matrix.stack import Base, Recipe, Stack
from gpuimg.matrix.tables import MATRIX_VERSION, NgcRelease, Platform, Refit, Tables, Wheel
from gpuimg.matrix.values import Capabilities, numbers, series_of
from gpuimg.shipped import DATA


@dataclass(frozen=True)
class Matrix:
    """Holds the tables of the matrix files, and the stacks that are made of them."""

    tables: Tables
    stacks: tuple[Stack, ...]
    default_for: Mapping[str, Capabilities]  # that field of a refit, by the names of its stacks

    @cached_property
    def stacks_by_series(self) -> dict[str, list[Stack]]:
        """Return the stacks of each series, in the order of the files."""
        grouped: dict[str, list[Stack]] = {}
        for stack in self.stacks:
            grouped.setdefault(stack.series, []).append(stack)
        return grouped

    @cached_property
    def target_names(self) -> dict[str, list[str]]:
        """Return the cache of the names of the targets that share an image, by the image's name.

        `sibling_tags` fills it as needed, since each entry resolves every GPU.
        """
        return {}

    @property
    def series(self) -> list[str]:
        """Return every series that has a stack, the oldest first."""
        return sorted(self.stacks_by_series, key=numbers)

    @property
    def stock_wheels(self) -> list[Wheel]:
        """Return what `pip install tensorflow` gives, one wheel for each series."""
        return [wheel for wheel in self.tables.wheels if not wheel.label]

    def with_stack(self, stack: Stack) -> "Matrix":
        """Return the matrix with this stack, which takes the place of any of its name."""
        stacks = {other.name: other for other in self.stacks} | {stack.name: stack}
        return replace(self, stacks=tuple(stacks.values()))

    def with_current_facts(self, stack: Stack) -> Stack:
        """Return a stack from a lock, with the facts that have been corrected since."""
        for current in self.stacks:
            if current.name == stack.name:
                return stack.with_facts_of(current)
        return stack


def load_matrix(additions: Sequence[Path] = (), *, shipped: Path = DATA / "matrix.yaml") -> Matrix:
    """Read the shipped matrix, then the user's files on top of it, and make the stacks."""
    tables = Tables(version=MATRIX_VERSION)
    paths = [shipped, *additions]
    for path in paths:
        tables = _extend(tables, path)
    default_for = {}
    try:
        stacks = {stack.name: stack for stack in _stacks_without_refits(tables)}
        taken = set(stacks)
        for row in tables.refits:
            for stack in _stacks_of_refit(tables, row):
                # A refit replaces only an earlier refit, so the user's wins over a shipped one.
                if stack.name not in taken:
                    stacks[stack.name] = stack
                if row.default_for:
                    default_for[stack.name] = row.default_for
    except LookupError as error:
        raise InputError(f"{', '.join(map(str, additions or paths))}: {error}") from error
    return Matrix(tables, tuple(stacks.values()), default_for)


def _extend(tables: Tables, path: Path) -> Tables:
    """Add a file's rows to the tables. A row replaces the earlier row of the same name."""
    added = read_document(path, Tables, version=MATRIX_VERSION)
    changes: dict[str, object] = {"system": added.system or tables.system}
    for table, rows in msgspec.structs.asdict(added).items():
        if not isinstance(rows, tuple):  # `version` and `system`
            continue
        for name, count in Counter(row.name for row in rows).items():
            if count > 1:
                raise InputError(
                    f"{path}: `{table}` has {count} rows named {name}. "
                    "Keep one, or rename the others."
                )
        rows_by_name = {row.name: row for row in (*getattr(tables, table), *rows)}
        changes[table] = tuple(rows_by_name.values())
    return msgspec.structs.replace(tables, **changes)


def _stacks_without_refits(tables: Tables) -> Iterator[Stack]:
    """Yield each wheel on each of its platforms, and then NVIDIA's builds."""
    for wheel in tables.wheels:
        stacks = [
            _wheel_stack(tables, wheel, _platform(tables, name, named_by=wheel.name))
            for name in wheel.platforms
        ]
        if len({stack.base for stack in stacks}) < len(stacks):
            raise LookupError(
                f"{wheel.name} has two platforms on one base. "
                "Keep one with an image and one without."
            )
        yield from stacks
    for release in tables.ngc:
        yield _ngc_stack(tables, release)


def _stacks_of_refit(tables: Tables, row: Refit) -> Iterator[Stack]:
    wheels = {wheel.name: wheel for wheel in tables.wheels}
    for series in row.tensorflow:
        wheel = wheels.get(f"tf{series}")
        if wheel is None:
            raise LookupError(
                f"{row.name} names {series}, which is no series with a wheel. "
                "Give one such as 2.10."
            )
        for platform in _platforms_of_refit(tables, row, wheel):
            yield from refitted_stacks(tables, row, wheel, _wheel_stack(tables, wheel, platform))


def _platforms_of_refit(tables: Tables, row: Refit, wheel: Wheel) -> list[Platform]:
    """Return the platform that the row names, or else the wheel's own that has no image."""
    if row.platform is None:
        own = [_platform(tables, name, named_by=row.name) for name in wheel.platforms]
        return [platform for platform in own if platform.image is None]
    platform = _platform(tables, row.platform, named_by=row.name)
    if platform.image and row.recompile_for:
        raise LookupError(
            f"{row.name} names {row.platform}, which has an image. "
            "To recompile, name one with none."
        )
    return [platform]


def _platform(tables: Tables, name: str, *, named_by: str) -> Platform:
    platforms = {platform.name: platform for platform in tables.platforms}
    if name not in platforms:
        raise LookupError(
            f"{named_by} names the platform {name}. Add it, or use: {', '.join(platforms)}."
        )
    return platforms[name]


def _wheel_stack(tables: Tables, wheel: Wheel, platform: Platform) -> Stack:
    system = tables.system
    assert system is not None, "the shipped matrix has one"
    on_scratch = platform.image is None
    # The wheel's own kernels need the driver of the CUDA that compiled them, even on an older
    # platform.
    drivers = [
        _driver_of(tables, platform.cuda),
        _driver_of(tables, wheel.cuda),
        platform.min_driver or "0",
    ]
    base: Base = "scratch" if on_scratch else "cuda"
    name = f"tf{series_of(wheel.version)}-{base}"
    if wheel.label:
        name += f"-{wheel.label}"
    return Stack(
        name=name,
        base=base,
        image=platform.image,
        devel_image=platform.devel_image,
        image_deleted=platform.deleted,
        tensorflow=wheel.version,
        python=wheel.python,
        cuda=platform.cuda,
        cudnn=platform.cudnn,
        compiled_cudnn=wheel.cudnn,
        min_driver=max(drivers, key=numbers),
        tensorflow_sass=wheel.sass,
        tensorflow_ptx=wheel.ptx,
        cublas_sass=platform.cublas_sass,
        cudnn_sass=platform.cudnn_sass,
        cuda_libraries=platform.libraries,
        recalled=wheel.recalled + platform.recalled,
        recipe=Recipe(
            glibc=platform.glibc,
            system_date=system.date,
            bootstrap=(*system.tools, system.glibc) if on_scratch else system.tools,
            shell=system.shell if on_scratch else (),
            cuda_conda=platform.conda,
            cuda_wheels=platform.wheels,
            python=wheel.python,
            installers=system.installers,
            date=wheel.date,
            wheels=(f"{wheel.package}=={wheel.version}", *wheel.pins),
            index=wheel.index,
            without=wheel.without,
        ),
    )


def _ngc_stack(tables: Tables, release: NgcRelease) -> Stack:
    return Stack(
        name=f"tf{series_of(release.tensorflow)}-ngc{release.name.partition('-')[0]}",
        base="ngc",
        image=release.image,
        devel_image=release.image,  # every NGC image has nvcc
        tensorflow=release.tensorflow,
        python=release.python,
        cuda=release.cuda,
        cudnn=release.cudnn,
        min_driver=_driver_of(tables, release.cuda),
        tensorflow_sass=release.sass,
        cublas_sass=release.sass,
        cudnn_sass=release.sass,
        recalled=release.recalled,
    )


def _driver_of(tables: Tables, cuda: str) -> str:
    """Return the driver that a release of CUDA shipped with."""
    rows = [row for row in tables.toolkits if row.name == cuda]
    if not rows:
        # With no row for this very release, the newest driver of its series is the safe answer.
        rows = [row for row in tables.toolkits if series_of(row.name) == series_of(cuda)]
    if not rows:
        raise LookupError(f"no driver is known for CUDA {cuda}. Add a row for it to `toolkits`.")
    return max((row.driver for row in rows), key=numbers)
