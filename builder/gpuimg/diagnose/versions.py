"""Works out the versions that a fix can name.

They are those that the log's TensorFlow wants, and the TensorFlows that fit what the log shows.
"""

from gpuimg.diagnose.rulebook import SeriesNeeds, load_rulebook
from gpuimg.locking.store import shipped_wheels
from gpuimg.matrix.drivers import first_toolkit, floor_of_cuda
from gpuimg.matrix.load import Matrix
from gpuimg.matrix.machine_code import has_machine_code, has_ptx
from gpuimg.matrix.rules import cudnn_serves, known_faults, unusable_generated_kernels
from gpuimg.matrix.tables import Platform, Tables, Wheel, row_for_series
from gpuimg.matrix.values import agree, at_least, numbers, series_of
from gpuimg.matrix.variants import Build

# The package whose pin each fact gives.
_PINNED_PACKAGES = {
    "cudnn_pin": "nvidia-cudnn",
    "nvcc_pin": "nvidia-cuda-nvcc",
    "nccl_pin": "nvidia-nccl",
}


def version_facts(facts: dict[str, str], wheel: Wheel | None, matrix: Matrix) -> dict[str, str]:
    """Return the further facts that follow from these.

    One that the log gives no ground for is left out, and with it every sentence that names it.
    """
    tables = matrix.tables
    wheels = sorted(matrix.stock_wheels, key=lambda row: numbers(row.version))
    derived = _wanted_by_wheel(wheel, tables) if wheel else _wanted_by_early_release(facts)
    if "tensorflow" in facts:
        derived |= _packages_of(series_of(facts["tensorflow"]), matrix)
    if "python" in facts:
        fitting = [row for row in wheels if _runs_on_python(row, facts["python"])]
        derived |= _oldest_and_newest("for_python", fitting)
    if cuda := facts.get("installed_cuda"):
        fitting = [row for row in wheels if _runs_on_cuda(row, cuda)]
        derived |= _oldest_and_newest("for_cuda", fitting)
    if "compiled_cudnn" in facts and "." in facts.get("cudnn", ""):  # its minor is known
        fitting = [row for row in wheels if cudnn_serves(facts["cudnn"], row.cudnn)]
        derived |= _oldest_and_newest("for_cudnn", fitting)
    if driver := facts.get("driver"):
        fitting = [row for row in wheels if _cuda_starts_on_driver(tables, row.cuda, driver)]
        derived |= _oldest_and_newest("for_driver", fitting)
    if toolkit := first_toolkit(tables, facts.get("floor_cuda")):
        derived["own_driver"] = toolkit.driver
    if "capability" in facts:
        derived |= _card_facts(facts, wheel, wheels, tables)
    return derived


def _oldest_and_newest(suffix: str, wheels: list[Wheel]) -> dict[str, str]:
    """Return facts such as `oldest_for_gpu` and `newest_for_gpu_pin`, from sorted wheels."""
    if not wheels:
        return {}
    derived = {}
    for end, wheel in (("oldest", wheels[0]), ("newest", wheels[-1])):
        derived[f"{end}_{suffix}"] = series_of(wheel.version)
        derived[f"{end}_{suffix}_pin"] = f"{wheel.package}=={wheel.version}"
        derived[f"{end}_{suffix}_needs"] = f"CUDA {wheel.cuda} and cuDNN {wheel.cudnn}"
    return derived


def _packaged_platform(wheel: Wheel, tables: Tables) -> Platform | None:
    """Return the wheel's platform whose CUDA comes from conda and pip, as anyone can install it."""
    for platform in tables.platforms:
        if platform.name in wheel.platforms and not platform.image:
            return platform
    return None


def _pin_of(package: str, platform: Platform) -> str | None:
    return next((pin for pin in platform.wheels if pin.startswith(package)), None)


def _wanted_by_wheel(wheel: Wheel, tables: Tables) -> dict[str, str]:
    """Return what the wheel was built for, and the packages that supply that."""
    derived = {
        "series": series_of(wheel.version),
        "release": wheel.version,
        "package": wheel.package,
        "built_cuda": wheel.cuda,
        "built_cudnn": wheel.cudnn,
    }
    if platform := _packaged_platform(wheel, tables):
        derived["conda_cuda"] = f"cudatoolkit={series_of(platform.cuda)}"
        derived["conda_cudnn"] = f"cudnn={series_of(platform.cudnn)}"
        for fact, package in _PINNED_PACKAGES.items():
            if pin := _pin_of(package, platform):
                derived[fact] = pin
    return derived


def _wanted_by_early_release(facts: dict[str, str]) -> dict[str, str]:
    """Return what a TensorFlow was built for that is older than the matrix, but still in use."""
    row = _early_release(facts)
    if not (row and row.cuda and row.cudnn):
        return {}
    return {
        "series": series_of(facts.get("tensorflow", row.name)),
        "built_cuda": row.cuda,
        "built_cudnn": row.cudnn,
    }


def _early_release(facts: dict[str, str]) -> SeriesNeeds | None:
    """Return the row of the log's TensorFlow, or else the last one for its CUDA."""
    releases = load_rulebook().releases
    if "tensorflow" in facts:
        return row_for_series(releases, series_of(facts["tensorflow"]))
    cuda = facts.get("wanted_cuda") or facts.get("cuda")
    if not cuda:
        return None
    return next((row for row in reversed(releases) if row.cuda == cuda), None)


def _packages_of(series: str, matrix: Matrix) -> dict[str, str]:
    """Return the Pythons of a series, and the versions in its shipped lock, as `locked_numpy`."""
    derived = {}
    row = row_for_series(load_rulebook().releases, series)
    # The last row would also answer for a series that is newer than gpuimg.
    if row and (row.cuda or series in matrix.series):
        derived["oldest_python"], derived["newest_python"] = row.python
    for package in shipped_wheels(series):
        derived[f"locked_{package.name.replace('-', '_')}"] = package.version
    return derived


def _runs_on_python(wheel: Wheel, python: str) -> bool:
    row = row_for_series(load_rulebook().releases, series_of(wheel.version))
    if row is None:
        return False
    oldest, newest = row.python
    return at_least(python, oldest) and at_least(newest, python)


def _runs_on_cuda(wheel: Wheel, cuda: str) -> bool:
    major = cuda.partition(".")[0]
    # Where CUDA's libraries keep their names through a major, a later minor serves as well.
    if major in load_rulebook().stable_cuda_majors:
        return agree(major, wheel.cuda) and at_least(cuda, wheel.cuda)
    return agree(cuda, wheel.cuda)


def _cuda_starts_on_driver(tables: Tables, cuda: str, driver: str | None) -> bool:
    floor = floor_of_cuda(tables, cuda)
    return driver is None or floor is None or at_least(driver, floor)


def _card_facts(
    facts: dict[str, str], wheel: Wheel | None, wheels: list[Wheel], tables: Tables
) -> dict[str, str]:
    """Return the CUDA, the TensorFlows, NVIDIA's image and the cuDNN that fit the log's card."""
    capability = facts["capability"]
    derived = {"sm_number": capability.replace(".", "")}
    for toolkit in tables.toolkits:
        if capability in toolkit.first_for:
            derived["first_cuda"] = series_of(toolkit.name)

    sound = [row for row in wheels if _has_no_fault(row, capability, tables)]
    fitting = [row for row in sound if has_machine_code(row.sass, capability)]
    if not fitting:
        fitting = [row for row in sound if has_ptx(row.ptx, capability)]
    derived |= _oldest_and_newest("for_gpu", fitting)

    tensorflow = facts.get("tensorflow") or (wheel or wheels[-1]).version
    if image := _newest_ngc_image(tables, tensorflow, capability, facts.get("driver")):
        derived["ngc_image"] = image
    if pin := _newest_cudnn_pin(tables, capability):
        derived["cudnn_for_gpu"] = pin
    return derived


def _has_no_fault(wheel: Wheel, capability: str, tables: Tables) -> bool:
    """Return whether nothing is known against the wheel on this card, with packaged CUDA."""
    series = series_of(wheel.version)
    platform = _packaged_platform(wheel, tables)
    if platform is None or unusable_generated_kernels(tables, series, capability):
        return False
    if not has_machine_code(platform.cudnn_sass, capability):
        return False
    build = Build(variant="stock", series=series, cuda=platform.cuda, cudnn=platform.cudnn)
    return not any(known_faults(tables, build, [capability]))


def _newest_ngc_image(
    tables: Tables, tensorflow: str, capability: str, driver: str | None
) -> str | None:
    """Return NVIDIA's last image of this major of TensorFlow that runs on the card and driver."""
    major = numbers(tensorflow)[0]
    for row in reversed(tables.ngc):
        if (
            numbers(row.tensorflow)[0] == major
            and has_machine_code(row.sass, capability)
            and _cuda_starts_on_driver(tables, row.cuda, driver)
        ):
            return row.image
    return None


def _newest_cudnn_pin(tables: Tables, capability: str) -> str | None:
    """Return pip's pin of the newest packaged cuDNN with machine code for the card."""
    platforms = [
        platform
        for platform in tables.platforms
        if has_machine_code(platform.cudnn_sass, capability) and not platform.image
    ]
    if not platforms:
        return None
    newest = max(platforms, key=lambda platform: numbers(platform.cudnn))
    return _pin_of("nvidia-cudnn", newest)
