"""The versions that a fix can name: those that this TensorFlow wants, and the TensorFlows that fit what is there."""

from collections.abc import Iterator

from gpuimg.diagnose.rulebook import load_rulebook
from gpuimg.locking.store import shipped_wheels
from gpuimg.matrix.drivers import first_toolkit, floor_of_cuda
from gpuimg.matrix.load import Matrix
from gpuimg.matrix.machine_code import has_machine_code, has_ptx
from gpuimg.matrix.rules import cudnn_serves, known_faults, unusable_generated_kernels
from gpuimg.matrix.tables import Platform, Tables, Wheel, row_for_series
from gpuimg.matrix.values import agree, at_least, numbers, series_of
from gpuimg.matrix.variants import Build

Facts = Iterator[tuple[str, str]]


def version_facts(facts: dict[str, str], wheel: Wheel | None, matrix: Matrix) -> Facts:
    """A fact that the log gives no ground for is left out, and with it every sentence that names it."""
    wheels = sorted(matrix.stock_wheels, key=lambda row: numbers(row.version))
    yield from _wanted_by_wheel(wheel, matrix.tables) if wheel else _wanted_by_early_release(facts)
    if "tensorflow" in facts:
        yield from _packages_of(series_of(facts["tensorflow"]), matrix)
    if "python" in facts:
        yield from _span(
            "for_python", [row for row in wheels if _runs_on_python(row, facts["python"])]
        )
    if cuda := facts.get("installed_cuda"):
        yield from _span("for_cuda", [row for row in wheels if _runs_on_cuda(row, cuda)])
    if "compiled_cudnn" in facts and "." in facts.get("cudnn", ""):
        yield from _span(
            "for_cudnn", [row for row in wheels if cudnn_serves(facts["cudnn"], row.cudnn)]
        )
    if driver := facts.get("driver"):
        yield from _span(
            "for_driver", [row for row in wheels if _starts_on(matrix.tables, row.cuda, driver)]
        )
    if toolkit := first_toolkit(matrix.tables, facts.get("floor_cuda")):
        yield "own_driver", toolkit.driver
    if "capability" in facts:
        yield from _for_card(facts, wheel, wheels, matrix.tables)


def _span(name: str, wheels: list[Wheel]) -> Facts:
    for end, wheel in zip(("oldest", "newest"), wheels[:1] + wheels[-1:], strict=False):
        yield f"{end}_{name}", series_of(wheel.version)
        yield f"{end}_{name}_pin", f"{wheel.package}=={wheel.version}"
        yield f"{end}_{name}_needs", f"CUDA {wheel.cuda} and cuDNN {wheel.cudnn}"


def _packaged_platform(wheel: Wheel, tables: Tables) -> Platform | None:
    """The one whose CUDA comes from conda and pip, which anyone can install as well."""
    return next(
        (row for row in tables.platforms if row.name in wheel.platforms and not row.image), None
    )


def _pin_of(package: str, platform: Platform) -> str | None:
    return next((pin for pin in platform.wheels if pin.startswith(package)), None)


def _wanted_by_wheel(wheel: Wheel, tables: Tables) -> Facts:
    yield "series", series_of(wheel.version)
    yield "release", wheel.version
    yield "package", wheel.package
    yield "built_cuda", wheel.cuda
    yield "built_cudnn", wheel.cudnn
    if platform := _packaged_platform(wheel, tables):
        yield "conda_cuda", f"cudatoolkit={series_of(platform.cuda)}"
        yield "conda_cudnn", f"cudnn={series_of(platform.cudnn)}"
        packages = {
            "cudnn_pin": "nvidia-cudnn",
            "nvcc_pin": "nvidia-cuda-nvcc",
            "nccl_pin": "nvidia-nccl",
        }
        yield from (
            (name, pin) for name, package in packages.items() if (pin := _pin_of(package, platform))
        )


def _wanted_by_early_release(facts: dict[str, str]) -> Facts:
    """The matrix begins later than the oldest TensorFlows that people still run."""
    releases = load_rulebook().releases
    if "tensorflow" in facts:
        row = row_for_series(releases, series_of(facts["tensorflow"]))
    else:
        cuda = facts.get("wanted_cuda") or facts.get("cuda")
        row = next((row for row in reversed(releases) if cuda and row.cuda == cuda), None)
    if row and row.cuda and row.cudnn:
        yield "series", series_of(facts.get("tensorflow", row.name))
        yield "built_cuda", row.cuda
        yield "built_cudnn", row.cudnn


def _packages_of(series: str, matrix: Matrix) -> Facts:
    row = row_for_series(load_rulebook().releases, series)
    if row and (row.cuda or series in matrix.series):
        yield "oldest_python", row.python[0]
        yield "newest_python", row.python[1]
    for package in shipped_wheels(series):
        yield f"locked_{package.name.replace('-', '_')}", package.version


def _runs_on_python(wheel: Wheel, python: str) -> bool:
    row = row_for_series(load_rulebook().releases, series_of(wheel.version))
    return row is not None and at_least(python, row.python[0]) and at_least(row.python[1], python)


def _runs_on_cuda(wheel: Wheel, cuda: str) -> bool:
    """Where CUDA's libraries keep their names through a major, a later minor serves as well."""
    major = cuda.partition(".")[0]
    if major in load_rulebook().stable_cuda_majors:
        return agree(major, wheel.cuda) and at_least(cuda, wheel.cuda)
    return agree(cuda, wheel.cuda)


def _starts_on(tables: Tables, cuda: str, driver: str | None) -> bool:
    floor = floor_of_cuda(tables, cuda)
    return driver is None or floor is None or at_least(driver, floor)


def _for_card(
    facts: dict[str, str], wheel: Wheel | None, wheels: list[Wheel], tables: Tables
) -> Facts:
    capability = facts["capability"]
    yield "sm_number", capability.replace(".", "")
    yield from (
        ("first_cuda", series_of(row.name))
        for row in tables.toolkits
        if capability in row.first_for
    )
    sound = [row for row in wheels if _has_no_fault(row, capability, tables)]
    native = [row for row in sound if has_machine_code(row.sass, capability)]
    yield from _span("for_gpu", native or [row for row in sound if has_ptx(row.ptx, capability)])
    line = numbers(facts.get("tensorflow") or (wheel or wheels[-1]).version)[0]
    images = [
        row.image
        for row in tables.ngc
        if numbers(row.tensorflow)[0] == line
        and has_machine_code(row.sass, capability)
        and _starts_on(tables, row.cuda, facts.get("driver"))
    ]
    if images:
        yield "ngc_image", images[-1]
    platforms = [
        row
        for row in tables.platforms
        if has_machine_code(row.cudnn_sass, capability) and not row.image
    ]
    newest = max(platforms, key=lambda row: numbers(row.cudnn), default=None)
    if newest and (pin := _pin_of("nvidia-cudnn", newest)):
        yield "cudnn_for_gpu", pin


def _has_no_fault(wheel: Wheel, capability: str, tables: Tables) -> bool:
    series, platform = series_of(wheel.version), _packaged_platform(wheel, tables)
    if platform is None or unusable_generated_kernels(tables, series, capability):
        return False
    build = Build(variant="stock", series=series, cuda=platform.cuda, cudnn=platform.cudnn)
    return has_machine_code(platform.cudnn_sass, capability) and not any(
        known_faults(tables, build, [capability])
    )
