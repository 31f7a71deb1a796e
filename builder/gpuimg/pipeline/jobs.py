"""CI jobs: one for each distinct image, with the runners that build and test it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from gpuimg.errors import InputError
from gpuimg.matrix.gpus import Gpu, Host, parse_gpu
from gpuimg.matrix.grid import grid
from gpuimg.matrix.load import Matrix
from gpuimg.matrix.request import Flags
from gpuimg.matrix.resolve import Target
from gpuimg.matrix.tables import Tables

_DEFAULT_CPU_RUNNER = ("ubuntu-24.04",)

Labels = tuple[str, ...]
Job = tuple[Target, ...]  # the targets that share an image


@dataclass(frozen=True)
class Runners:
    cpu: Labels
    gpus: Mapping[Gpu, Labels]

    @classmethod
    def of(cls, configured: Mapping[str, str | Labels], tables: Tables) -> "Runners":
        labels = {
            name.lower(): (value,) if isinstance(value, str) else value
            for name, value in configured.items()
        }
        cpu = labels.pop("cpu", _DEFAULT_CPU_RUNNER)
        try:
            return cls(cpu, {parse_gpu(tables, name): value for name, value in labels.items()})
        except InputError as error:
            raise InputError(
                f"The keys of `runners` in the settings are `cpu` and GPUs. {error}"
            ) from error

    def for_target(self, target: Target) -> list[Labels]:
        """Only runners whose card is sure to be one of the target's, since no other makes it gpu-tested."""
        return [
            labels
            for gpu, labels in self.gpus.items()
            if {*gpu.capabilities} <= {*target.gpu.capabilities}
        ]


def all_jobs(matrix: Matrix, flags: Flags, globs: Sequence[str] = ()) -> list[Job]:
    return jobs_of(
        grid(matrix, flags, Host(), globs)
    )  # the machine that plans is not the one that runs


def jobs_of(targets: Iterable[Target]) -> list[Job]:
    images: dict[tuple[str, str | None], list[Target]] = {}
    for target in targets:
        images.setdefault((target.stack.name, target.base_image), []).append(target)
    return list(map(tuple, images.values()))


def describe_job(job: Job, runners: Runners) -> dict[str, object]:
    """Lists of targets are words in one string, which a shell splits as they are."""
    tests = [(target.name, labels) for target in job for labels in runners.for_target(target)]
    return {
        "name": job[0].image_name,
        "base": job[0].stack.base,
        "targets": " ".join(target.name for target in job),
        "runner": runners.cpu,
        "gpu_targets": " ".join(dict(tests)),
        "gpu_tests": [{"target": name, "runner": labels} for name, labels in tests],
    }
