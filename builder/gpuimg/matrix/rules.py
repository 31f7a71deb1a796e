"""Whether a stack works on a GPU and a driver, and if not, why."""

from collections.abc import Iterator, Sequence

from gpuimg.matrix.drivers import base_refusal, is_below_own, need_of_stack, too_new_driver
from gpuimg.matrix.machine_code import has_machine_code, has_ptx
from gpuimg.matrix.stack import Stack
from gpuimg.matrix.tables import KnownBad, Tables, row_for_series
from gpuimg.matrix.values import at_least, numbers
from gpuimg.matrix.variants import Build


def obstacles(
    tables: Tables,
    stack: Stack,
    capabilities: Sequence[str],
    *,
    driver: str | None,
    allow_jit: bool,
    own_base: bool = False,
) -> Iterator[str]:
    """Every reason why the stack does not fit, the most telling first. The user's own base makes its own demands."""
    for row in all_known_faults(tables, stack.build, capabilities):
        yield row.reason
    for capability in capabilities:
        if stack.build.is_stock_on([capability]) and (
            fault := unusable_generated_kernels(tables, stack.series, capability)
        ):
            yield fault
        yield from _missing_code(stack, capability, allow_jit)
    cudnn = stack.provides.stated_cudnn or stack.cudnn
    if stack.compiled_cudnn and not cudnn_serves(cudnn, stack.compiled_cudnn):
        yield f"its cuDNN is {cudnn}, and TensorFlow needs {stack.compiled_cudnn} or a later minor of that major"
    if driver and (refusal := too_new_driver(tables, capabilities, driver)):
        yield refusal
    if driver and is_below_own(stack, driver):
        need = need_of_stack(tables, stack, capabilities)
        if not at_least(driver, need.driver):
            yield f"it {need.refusal(driver)}"
    if driver and not own_base and (refusal := base_refusal(tables, stack, capabilities, driver)):
        yield refusal


def known_faults(tables: Tables, build: Build, capabilities: Sequence[str]) -> Iterator[KnownBad]:
    """Those that break TensorFlow as a whole, and so may explain any failure."""
    return (row for row in all_known_faults(tables, build, capabilities) if not row.only_for)


def all_known_faults(
    tables: Tables, build: Build, capabilities: Sequence[str]
) -> Iterator[KnownBad]:
    """With those that break one feature, which is enough to rule a stack out."""

    def is_below(version: str | None, limit: str | None) -> bool:
        return limit is None or (version is not None and not at_least(version, limit))

    for row in tables.known_bad:
        if row.tensorflow and build.series not in row.tensorflow:
            continue
        if row.stock_only and not build.is_stock_on(capabilities):
            continue
        is_old = is_below(build.cuda, row.cuda_below) and is_below(build.cudnn, row.cudnn_below)
        listed = [
            capability
            for capability in capabilities
            if capability in (row.capabilities or capabilities)
        ]
        if is_old and any(at_least(capability, row.from_capability) for capability in listed):
            yield row


def unusable_generated_kernels(tables: Tables, series: str, capability: str) -> str | None:
    """Why the stock wheel fails on a card that is newer than the one to which their PTX is tied."""
    row = row_for_series(tables.generated_kernels, series)
    if row is None or row.ptx_only_for is None or numbers(capability) <= numbers(row.ptx_only_for):
        return None
    return f"the stock wheel has kernels whose PTX is for capability {row.ptx_only_for} alone, which the driver refuses"


def _missing_code(stack: Stack, capability: str, allow_jit: bool) -> Iterator[str]:
    code = {
        "TensorFlow": stack.tensorflow_sass,
        "cuBLAS": stack.cublas_sass,
        "cuDNN": stack.cudnn_sass,
    }
    lacking = [library for library, sass in code.items() if not has_machine_code(sass, capability)]
    if lacking == ["TensorFlow"] and has_ptx(stack.tensorflow_ptx, capability):
        if not allow_jit:
            yield f"TensorFlow has only PTX for capability {capability}, which is slow to start (see --allow-jit)"
    elif lacking:
        yield f"no machine code for capability {capability} in {', '.join(lacking)}"


def cudnn_serves(loaded: str, compiled: str) -> bool:
    return numbers(loaded)[0] == numbers(compiled)[0] and numbers(loaded)[1] >= numbers(compiled)[1]
