"""Tries a project's third-party imports in its image. None of the project's own code runs."""

import re
from pathlib import Path

from msgspec.structs import replace

from gpuimg.checks.evidence.receipt import Receipt
from gpuimg.console import last_lines
from gpuimg.engine.protocol import Engine, Image
from gpuimg.findings import Finding
from gpuimg.locking.lock import Lock
from gpuimg.payload.installation import DRIVER_STUB
from gpuimg.progress import stage
from gpuimg.project.config import PROJECT_FILE
from gpuimg.project.imports import Import, third_party_imports
from gpuimg.project.inside import run_task
from gpuimg.project.package_tables import known_modules


def with_import_check(
    receipt: Receipt, engine: Engine, image: Image, lock: Lock, folder: Path
) -> Receipt:
    """Return the receipt with a finding for each import that fails, for the report only.

    The stored receipt is about the image, whatever code is mounted into it.
    """
    findings = list(receipt.findings)
    if not receipt.image_passed:
        findings += _replaced_packages(lock)
    findings += _try_imports(engine, image, folder)
    return replace(receipt, findings=tuple(findings))


def _replaced_packages(lock: Lock) -> list[Finding]:
    """Return a warning if the project has other versions of packages that the stack has."""
    tested = {package.name: package.version for package in lock.layers.tensorflow}
    replacements = tuple(
        f"{package.name} {package.version} in place of {tested[package.name]}"
        for package in lock.layers.of_project
        if package.name in tested
    )
    if not replacements:
        return []
    finding = Finding(
        id="stack-package-replaced",
        severity="warning",
        message="The project replaces packages that the stack's TensorFlow is tested with, "
        "which may be why it fails.",
        evidence=replacements,
        fix=f"List them under `ignore` in {PROJECT_FILE}, which keeps the stack's, "
        "and build again.",
    )
    return [finding]


def _try_imports(engine: Engine, image: Image, folder: Path) -> list[Finding]:
    """Return a finding for each import that fails in the image.

    None is an error: a script that the user never runs may be the one that needs the module.
    """
    # The smoke test has imported TensorFlow.
    imports = {use.module: use for use in third_party_imports(folder) if use.module != "tensorflow"}
    if not imports:
        return []
    options = {"modules": list(imports), "driver_stub": DRIVER_STUB}
    with stage(f"Trying the project's {len(imports)} third-party imports"):
        failures = run_task(engine, image.id, "imports", options, dict[str, str])

    findings = []
    for module, output in failures.items():
        if _is_missing(module, output):
            findings.append(_missing_import(imports[module]))
        else:
            findings.append(_failed_import(imports[module], output))
    return findings


def _is_missing(module: str, output: str) -> bool:
    """Return whether the module or a package above it is absent, and not something it imports."""
    absent = re.search(r"No module named '([\w.]+)'\s*\Z", output)
    return absent is not None and f"{module}.".startswith(f"{absent[1]}.")


def _missing_import(use: Import) -> Finding:
    packages = known_modules().get(use.module, {}).get("packages", "").split()
    package = packages[0] if packages else "the package that gives it"
    return Finding(
        id="import-missing",
        severity="info" if use.optional else "warning",
        message=f"{use.place} imports {use.module}, which is not in the image.",
        fix=f"If you use that code, add {package} to `packages` in {PROJECT_FILE}, "
        "and build again.",
    )


def _failed_import(use: Import, output: str) -> Finding:
    if re.search(r"cannot open shared object|library not found", output):
        change = f"Add the conda-forge package with that library to `system` in {PROJECT_FILE}"
    else:
        change = f"Pin a version that works under `packages` in {PROJECT_FILE}, or change `date`"
    return Finding(
        id="import-failed",
        severity="warning",
        message=f"{use.place} imports {use.module}, which fails in the image.",
        evidence=tuple(last_lines(output, 4).split("\n")),
        fix=f"{change}, and build again.",
    )
