"""What a log says of its environment, and what the matrix makes of that."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from gpuimg.diagnose.rulebook import load_rulebook
from gpuimg.diagnose.scan import Sightings
from gpuimg.diagnose.versions import version_facts
from gpuimg.errors import InputError
from gpuimg.matrix.drivers import floor_of_cuda
from gpuimg.matrix.gpus import Gpu, parse_gpu
from gpuimg.matrix.load import Matrix
from gpuimg.matrix.machine_code import has_machine_code
from gpuimg.matrix.rules import known_faults, unusable_generated_kernels
from gpuimg.matrix.tables import Tables, Wheel
from gpuimg.matrix.values import agree, at_least, numbers, series_of
from gpuimg.matrix.variants import Build, Variant

LABELS = {
    "tensorflow": "TensorFlow",
    "python": "Python",
    "cuda": "CUDA",
    "cudnn": "cuDNN",
    "driver": "driver",
    "card": "GPU",
    "capability": "capability",
}


@dataclass(frozen=True)
class Situation:
    sightings: Sightings
    detected: dict[str, str]  # as read from the log
    facts: dict[str, str]  # with what the caller supplied and what follows from the matrix
    gpu: Gpu | None
    wheel: Wheel | None  # the log's TensorFlow, or else the likeliest one
    notices: tuple[str, ...]

    def holds(self, condition: str) -> bool:
        """A condition is the name of a clue or of a known fact, or a comparison such as `cuda < 10.0`."""
        if comparison := re.fullmatch(r"(\w+) (<|>=) ([0-9.]+)", condition):
            name, operator, bound = comparison.groups()
            return name in self.facts and at_least(self.facts[name], bound) == (operator == ">=")
        return condition in self.facts or bool(self.sightings.get(condition))


def assess(
    sightings: Sightings, matrix: Matrix, gpu: Gpu | None, driver: str | None, *, on_cpu: bool
) -> Situation:
    """The log outranks `gpu` and `driver`, which supply only what it lacks."""
    tables = matrix.tables
    readings = [
        sighting.facts
        for clue in load_rulebook().clues
        for sighting in sightings.get(clue.name, ())
    ]
    facts = {name: value for reading in reversed(readings) for name, value in reading.items()}
    if "bridge_cuda" in facts:  # the old names in such a log stand for these libraries
        facts |= {"cuda": facts["bridge_cuda"], "cudnn": facts["bridge_cudnn"]}
    notices: list[str] = []
    logged_gpu = _logged_gpu(readings, tables, notices.append)
    if logged_gpu:
        facts["capability"] = logged_gpu.capabilities[0]
        cards = (reading["card"] for reading in readings if "card" in reading)
        facts.pop("card", None)
        if card := next((card for card in cards if _gpu_of(card, tables) == logged_gpu), None):
            facts["card"] = re.sub(r"(?<=[GR]TX)|(?=Ti)", " ", card)
    detected = {name: facts[name] for name in LABELS if name in facts}
    if gpu and logged_gpu and not set(logged_gpu.capabilities) <= set(gpu.capabilities):
        notices.append(
            f"The log shows a GPU of capability {facts['capability']}, which counts in place of {gpu.name}."
        )
    if gpu := logged_gpu or gpu:
        facts["capability"] = max(gpu.capabilities, key=numbers)
    if driver:
        facts.setdefault("driver", driver)
    # The want of a GPU is no cause where none was offered, or where the program stopped at a fault of its own.
    if on_cpu or (sightings.get("own-fault") and not (gpu or sightings.get("wants-gpu"))):
        facts["cpu_will_do"] = ""
    wheel = _likeliest_wheel(facts, matrix)
    if wheel and "tensorflow" in facts and "nvidia_build" not in facts:
        facts.setdefault("cuda", wheel.cuda)
    if "cuda_guess" in facts and not facts.keys() & {"cuda", "cudnn", "nvidia_build"}:
        facts["cuda"] = facts["cuda_is_guessed"] = facts["cuda_guess"]
    facts |= _driver_facts(facts, tables)
    facts |= _libcuda_facts(facts)
    facts |= _gpu_facts(facts, gpu, wheel, tables) if gpu else ()
    facts |= dict(version_facts(facts, wheel, matrix))
    return Situation(
        sightings, detected, facts, gpu, wheel, (*notices, *_unknown_versions(facts, matrix))
    )


def _gpu_of(card: str, tables: Tables) -> Gpu | None:
    try:
        return parse_gpu(tables, card)
    except InputError:
        return None


def _logged_gpu(
    readings: list[dict[str, str]], tables: Tables, notice: Callable[[str], None]
) -> Gpu | None:
    """Of several, the newest, which is the one that an old stack fails on."""
    capabilities = [reading["capability"] for reading in readings if "capability" in reading]
    if not capabilities:
        for card in dict.fromkeys(reading["card"] for reading in readings if "card" in reading):
            if gpu := _gpu_of(card, tables):
                capabilities += gpu.capabilities
            else:
                notice(
                    f"gpuimg does not know the log's card, {card}. Give its capability, as in --gpu 8.6."
                )
    return Gpu.of_capability(max(capabilities, key=numbers)) if capabilities else None


def _likeliest_wheel(facts: dict[str, str], matrix: Matrix) -> Wheel | None:
    wheels, cudnn = matrix.stock_wheels, facts.get("compiled_cudnn")
    if series := facts.get("tensorflow") or (None if cudnn else facts.get("tensorflow_guess")):
        return next((wheel for wheel in wheels if agree(series_of(series), wheel.version)), None)
    cuda = facts.get("wanted_cuda") or facts.get("cuda") or facts.get("cuda_guess")
    if cudnn:
        fitting = [wheel for wheel in wheels if agree(series_of(cudnn), wheel.cudnn)]
    else:
        fitting = [wheel for wheel in wheels if cuda and agree(series_of(cuda), wheel.cuda)]
    # The cuDNN that a series needs for a fault of its own would be wrong advice for the others.
    exceptions = {
        series for row in matrix.tables.known_bad if row.cudnn_below for series in row.tensorflow
    }
    fitting = [wheel for wheel in fitting if series_of(wheel.version) not in exceptions] or fitting
    # Code for TensorFlow 1 does not run on 2, so the last of the earliest major is the safest offer.
    return max(
        fitting,
        key=lambda wheel: (-numbers(wheel.version)[0], numbers(wheel.version)),
        default=None,
    )


def _driver_facts(facts: dict[str, str], tables: Tables) -> Iterator[tuple[str, str]]:
    cuda = facts.get("wanted_cuda") or facts.get("cuda")
    if cuda and (floor := floor_of_cuda(tables, cuda)):
        yield "driver_floor", floor
        yield "floor_cuda", cuda
        if "driver" in facts:
            yield (
                ("driver_fits" if at_least(facts["driver"], floor) else "driver_below_floor"),
                floor,
            )


def _libcuda_facts(facts: dict[str, str]) -> Iterator[tuple[str, str]]:
    """An upgrade with no restart leaves libcuda newer than the kernel module. An older one is another copy."""
    if (
        "libcuda" in facts
        and "driver" in facts
        and numbers(facts["libcuda"])[0] < numbers(facts["driver"])[0]
    ):
        yield "libcuda_is_older", facts["libcuda"]


def _variant(facts: dict[str, str]) -> Variant:
    if "bridge_cuda" in facts:
        return "bridged"
    return "nvidia" if "nvidia_build" in facts else "stock"


def _gpu_facts(
    facts: dict[str, str], gpu: Gpu, wheel: Wheel | None, tables: Tables
) -> Iterator[tuple[str, str]]:
    build = Build(variant=_variant(facts), cuda=facts.get("cuda"), cudnn=facts.get("cudnn"))
    # A log seldom tells a stock wheel from one that was built for the card, so its faults count only with a symptom.
    faults = sorted(
        known_faults(tables, build, gpu.capabilities), key=lambda fault: fault.stock_only
    )
    series = series_of(wheel.version) if wheel and build.variant == "stock" else None
    if faults:
        yield ("stock_fault" if faults[0].stock_only else "known_fault"), faults[0].reason
    elif series and (fault := unusable_generated_kernels(tables, series, gpu.capabilities[-1])):
        yield "stock_fault", fault
    elif wheel and build.variant == "stock":
        native = all(has_machine_code(wheel.sass, capability) for capability in gpu.capabilities)
        yield ("gpu_fits" if native else "needs_jit"), wheel.version


def _unknown_versions(facts: dict[str, str], matrix: Matrix) -> Iterator[str]:
    if "tensorflow" in facts and series_of(facts["tensorflow"]) not in matrix.series:
        yield f"gpuimg does not know TensorFlow {facts['tensorflow']}, so nothing is inferred from that version."
    if "cuda" in facts and not any(
        agree(series_of(facts["cuda"]), row.name) for row in matrix.tables.toolkits
    ):
        yield f"gpuimg does not know CUDA {facts['cuda']}, so the driver is not checked against it."
    if "capability" in facts and all(
        row.capability != facts["capability"] for row in matrix.tables.cards
    ):
        yield f"gpuimg knows no card of capability {facts['capability']}, and judges it by the number alone."
