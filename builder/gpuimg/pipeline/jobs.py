"""Plans CI jobs: one for each distinct image, with the runners that build and test it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from gpuimg.errors import InputError
from gpuimg.matrix.gpus import Gpu, Host, parse_gpu
from gpuimg.matrix.grid import grid
from gpuimg.matrix.load import Matrix
from gpuimg.matrix.request import Flags
from gpuimg.matrix.tables import Tables
from gpuimg.matrix.target import Target

_DEFAULT_CPU_RUNNER = ("ubuntu-24.04",)

Labels = tuple[str, ...]
Job = tuple[Target, ...]  # the targets that share an image


@dataclass(frozen=True)
class Runners:
    """The labels of the CI machines that the user's settings name."""

    cpu: Labels
    gpus: Mapping[Gpu, Labels]

    @classmethod
    def from_settings(cls, configured: Mapping[str, str | Labels], tables: Tables) -> "Runners":
        labels: dict[str, Labels] = {}
        for name, value in configured.items():
            labels[name.lower()] = (value,) if isinstance(value, str) else value
        cpu = labels.pop("cpu", _DEFAULT_CPU_RUNNER)
        try:
            gpus = {parse_gpu(tables, name): value for name, value in labels.items()}
        except InputError as error:
            raise InputError(
                f"The keys of `runners` in the settings are `cpu` and GPUs. {error}"
            ) from error
        return cls(cpu, gpus)

    def for_target(self, target: Target) -> list[Labels]:
        """Return the runners that can make the target gpu-tested, since their card is its own."""
        wanted = set(target.gpu.capabilities)
        return [labels for gpu, labels in self.gpus.items() if wanted.issuperset(gpu.capabilities)]


def all_jobs(matrix: Matrix, flags: Flags, globs: Sequence[str] = ()) -> list[Job]:
    """Return the jobs of the whole grid. This machine only plans, so its own card plays no part."""
    return group_into_jobs(grid(matrix, flags, Host(), globs))


def group_into_jobs(targets: Iterable[Target]) -> list[Job]:
    by_image: dict[tuple[str, str | None], list[Target]] = {}
    for target in targets:
        by_image.setdefault((target.stack.name, target.base_image), []).append(target)
    return [tuple(sharing) for sharing in by_image.values()]


def sample_of(jobs: Sequence[Job]) -> list[Job]:
    """Return the first job of each kind, so that every template and adaptation is still built."""
    by_kind: dict[tuple[str, ...], Job] = {}
    for job in jobs:
        stack = job[0].stack
        adaptations = [adaptation.name for adaptation in stack.adaptations]
        by_kind.setdefault((stack.base, stack.variant, *adaptations), job)
    return list(by_kind.values())


def describe_job(job: Job, runners: Runners) -> dict[str, object]:
    """Return the job as an entry of a CI matrix. Targets are joined for a shell to split."""
    gpu_targets = []
    gpu_tests = []
    for target in job:
        if found := runners.for_target(target):
            gpu_targets.append(target.name)
            gpu_tests += [{"target": target.name, "runner": labels} for labels in found]
    return {
        "name": job[0].image_name,
        "base": job[0].stack.base,
        "targets": " ".join(target.name for target in job),
        "runner": runners.cpu,
        "gpu_targets": " ".join(gpu_targets),
        "gpu_tests": gpu_tests,
    }
