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
from gpuimg.diagnose.doctor.result import Check
from gpuimg.diagnose.doctor.system import check_cpu, check_disks, check_wsl
from gpuimg.findings import Finding, by_severity
from gpuimg.host import ROOT, Driver
from gpuimg.matrix.gpus import Gpu, arm_only_reason
from gpuimg.matrix.load import Matrix
from gpuimg.matrix.resolve import Target
from gpuimg.matrix.values import numbers


@dataclass(frozen=True)
class Report:
    checks: tuple[Check, ...]
    targets: dict[str, list[Target]]  # by capability
    common_series: (
        list[str] | None
    )  # where cards differ, the series of which one stack fits them all

    @property
    def findings(self) -> tuple[Finding, ...]:
        return by_severity(check.finding for check in self.checks if check.finding)


def examine(driver: Driver, matrix: Matrix, engine_choice: str, root: Path = ROOT) -> Report:
    engine_check, engine = check_engine(engine_choice, root)
    # With no engine to use, it is open which setup the toolkit needs.
    toolkit_checks = (
        [] if engine_check.finding and not engine else [check_toolkit(engine, driver, root)]
    )
    checks = (
        check_driver(driver, root),
        *check_dropped_cards(driver, matrix.tables, root),
        *check_slices(driver),
        *check_cards(driver, matrix),
        *check_visibility(driver),
        engine_check,
        *toolkit_checks,
        check_wsl(root),
        check_cpu(root),
        *check_disks(cache_root(), engine.storage if engine else None),
    )
    usable = [
        card
        for card in driver.cards
        if not arm_only_reason(matrix.tables, card.name, card.capability)
    ]
    capabilities = tuple(sorted({card.capability for card in usable}, key=numbers))
    targets = {
        each: targets_for(matrix, Gpu.of_capability(each), driver.version) for each in capabilities
    }
    if len(capabilities) < 2:
        return Report(checks, targets, None)
    common = targets_for(matrix, Gpu("all", capabilities), driver.version)
    return Report(checks, targets, [target.stack.series for target in common])
