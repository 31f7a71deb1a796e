"""Runs every check, and works out what this machine can run."""

from dataclasses import dataclass
from pathlib import Path

from gpuimg.cache.folders import cache_root
from gpuimg.diagnose.doctor.driver import (
    check_cards,
    check_driver,
    check_dropped_cards,
    check_slices,
    check_visibility,
    targets_for,
)
from gpuimg.diagnose.doctor.engine import check_engine, check_toolkit
from gpuimg.diagnose.doctor.result import HostCheck
from gpuimg.diagnose.doctor.system import check_cpu, check_disks, check_wsl
from gpuimg.findings import Finding, by_severity
from gpuimg.host import ROOT, Driver
from gpuimg.matrix.gpus import Gpu, arm_only_reason
from gpuimg.matrix.load import Matrix
from gpuimg.matrix.target import Target
from gpuimg.matrix.values import numbers


@dataclass(frozen=True)
class DoctorReport:
    """The checks of this machine, and the targets that run on its cards."""

    checks: tuple[HostCheck, ...]
    targets: dict[str, list[Target]]  # by capability
    # Where cards differ, the series of which one stack fits them all.
    common_series: list[str] | None

    @property
    def findings(self) -> tuple[Finding, ...]:
        return by_severity(check.finding for check in self.checks if check.finding)


def examine(driver: Driver, matrix: Matrix, engine_choice: str, root: Path = ROOT) -> DoctorReport:
    """Return the report on this machine, whose files are under `root`."""
    checks = _run_checks(driver, matrix, engine_choice, root)
    usable_capabilities = {
        card.capability
        for card in driver.cards
        if not arm_only_reason(matrix.tables, card.name, card.capability)
    }
    capabilities = tuple(sorted(usable_capabilities, key=numbers))
    targets = {
        capability: targets_for(matrix, Gpu.of_capability(capability), driver.version)
        for capability in capabilities
    }
    common_series = None
    if len(capabilities) > 1:
        common = targets_for(matrix, Gpu("all", capabilities), driver.version)
        common_series = [target.stack.series for target in common]
    return DoctorReport(checks, targets, common_series)


def _run_checks(
    driver: Driver, matrix: Matrix, engine_choice: str, root: Path
) -> tuple[HostCheck, ...]:
    engine_check, engine = check_engine(engine_choice, root)
    engine_checks = [engine_check]
    # With no engine to use, it is open which setup the toolkit needs.
    if engine or not engine_check.finding:
        engine_checks.append(check_toolkit(engine, driver, root))
    return (
        check_driver(driver, root),
        *check_dropped_cards(driver, matrix.tables, root),
        *check_slices(driver),
        *check_cards(driver, matrix),
        *check_visibility(driver),
        *engine_checks,
        check_wsl(root),
        check_cpu(root),
        *check_disks(cache_root(), engine.storage if engine else None),
    )
