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
from gpuimg.matrix.tables import MATRIX_VERSION, NgcRelease, Platform, Refit, Row, Tables, Wheel
from gpuimg.matrix.values import Capabilities, numbers, series_of
from gpuimg.shipped import DATA


@dataclass(frozen=True)
class Matrix:
    tables: Tables
    stacks: tuple[Stack, ...]
    default_for: Mapping[str, Capabilities]  # of the refits, by the names of their stacks

    @cached_property
    def stacks_by_series(self) -> dict[str, list[Stack]]:
        grouped: dict[str, list[Stack]] = {}
        for stack in self.stacks:
            grouped.setdefault(stack.series, []).append(stack)
        return grouped

    @cached_property
    def target_names(self) -> dict[str, list[str]]:
        """By the name of the image that they share. `sibling_tags` fills it, since each entry resolves every GPU."""
        return {}

    @property
    def series(self) -> list[str]:
        return sorted(self.stacks_by_series, key=numbers)

    @property
    def stock_wheels(self) -> list[Wheel]:
        """What `pip install tensorflow` gives, one for each series."""
        return [wheel for wheel in self.tables.wheels if not wheel.label]

    def with_stack(self, stack: Stack) -> "Matrix":
        """It takes the place of the stack of its name."""
        stacks = {other.name: other for other in self.stacks} | {stack.name: stack}
        return replace(self, stacks=tuple(stacks.values()))

    def with_current_facts(self, stack: Stack) -> Stack:
        """A stack from a lock, with what has been corrected since."""
        return next(
            (stack.with_facts_of(own) for own in self.stacks if own.name == stack.name), stack
        )


def load_matrix(additions: Sequence[Path] = (), *, shipped: Path = DATA / "matrix.yaml") -> Matrix:
    tables = Tables(version=MATRIX_VERSION)
    paths = [shipped, *additions]
    for path in paths:
        tables = _extend(tables, path)
    try:
        stacks = {stack.name: stack for stack in _stacks(tables)}
        refits = list(_refits(tables))
    except LookupError as error:
        raise InputError(f"{', '.join(map(str, additions or paths))}: {error}") from error
    # Of two refits with one name, the user's is the later.
    stacks |= {stack.name: stack for _, stack in refits if stack.name not in stacks}
    default_for = {stack.name: row.default_for for row, stack in refits if row.default_for}
    return Matrix(tables, tuple(stacks.values()), default_for)


def _extend(tables: Tables, path: Path) -> Tables:
    """A row replaces the earlier row of the same name; any other row is added."""
    added = read_document(path, Tables, version=MATRIX_VERSION)
    changes: dict[str, object] = {"system": added.system or tables.system}
    for table, rows in msgspec.structs.asdict(added).items():
        if not isinstance(rows, tuple):
            continue
        for name, count in Counter(row.name for row in rows).items():
            if count > 1:
                raise InputError(
                    f"{path}: `{table}` has {count} rows named {name}. Keep one, or rename the others."
                )
        changes[table] = tuple({row.name: row for row in (*getattr(tables, table), *rows)}.values())
    return msgspec.structs.replace(tables, **changes)


def _stacks(tables: Tables) -> Iterator[Stack]:
    for wheel in tables.wheels:
        stacks = [
            _wheel_stack(tables, wheel, _platform(tables, name, wheel)) for name in wheel.platforms
        ]
        if len({stack.base for stack in stacks}) < len(stacks):
            raise LookupError(
                f"{wheel.name} has two platforms on one base. Keep one with an image and one without."
            )
        yield from stacks
    for release in tables.ngc:
        yield _ngc_stack(tables, release)


def _refits(tables: Tables) -> Iterator[tuple[Refit, Stack]]:
    wheels = {wheel.name: wheel for wheel in tables.wheels}
    for row in tables.refits:
        for series in row.tensorflow:
            if (wheel := wheels.get(f"tf{series}")) is None:
                raise LookupError(
                    f"{row.name} names {series}, which is no series with a wheel. Give one such as 2.10."
                )
            for platform in _platforms_of_refit(tables, row, wheel):
                for stack in refitted_stacks(
                    tables, row, wheel, _wheel_stack(tables, wheel, platform)
                ):
                    yield row, stack


def _platforms_of_refit(tables: Tables, row: Refit, wheel: Wheel) -> list[Platform]:
    if row.platform is None:
        own = [_platform(tables, name, row) for name in wheel.platforms]
        return [platform for platform in own if platform.image is None]
    platform = _platform(tables, row.platform, row)
    if platform.image and row.recompile_for:
        raise LookupError(
            f"{row.name} names {row.platform}, which has an image. To recompile, name one with none."
        )
    return [platform]


def _platform(tables: Tables, name: str, user: Row) -> Platform:
    platforms = {platform.name: platform for platform in tables.platforms}
    if name not in platforms:
        raise LookupError(
            f"{user.name} names the platform {name}. Add it, or use: {', '.join(platforms)}."
        )
    return platforms[name]


def _wheel_stack(tables: Tables, wheel: Wheel, platform: Platform) -> Stack:
    system = tables.system
    assert system is not None, "the shipped matrix has one"
    on_scratch = platform.image is None
    # The wheel's own kernels need the driver of the CUDA that compiled them, even on an older platform.
    drivers = [
        _driver_of(tables, platform.cuda),
        _driver_of(tables, wheel.cuda),
        platform.min_driver or "0",
    ]
    base: Base = "scratch" if on_scratch else "cuda"
    return Stack(
        name="-".join(filter(None, [f"tf{series_of(wheel.version)}", base, wheel.label])),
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
    """Where the table has no row for this very release, the newest driver of its series is the safe answer."""
    exact = [row.driver for row in tables.toolkits if row.name == cuda]
    drivers = exact or [
        row.driver for row in tables.toolkits if series_of(row.name) == series_of(cuda)
    ]
    if not drivers:
        raise LookupError(f"no driver is known for CUDA {cuda}. Add a row for it to `toolkits`.")
    return max(drivers, key=numbers)
