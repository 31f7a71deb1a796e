"""Tries a project's third-party imports in its image. None of the project's own code runs."""

import re
from pathlib import Path

from msgspec.structs import replace

from gpuimg.checks.evidence.receipt import Receipt
from gpuimg.engine.protocol import Engine, Image
from gpuimg.findings import Finding
from gpuimg.locking.lock import Lock
from gpuimg.payload.installation import DRIVER_STUB
from gpuimg.progress import stage
from gpuimg.project.config import PROJECT_FILE
from gpuimg.project.imports import Import, third_party_imports
from gpuimg.project.inside import last_lines, run_task
from gpuimg.project.package_tables import known_modules


def with_import_trial(
    receipt: Receipt, engine: Engine, image: Image, lock: Lock, folder: Path
) -> Receipt:
    """For the report only. The stored receipt is about the image, whatever code is mounted into it."""
    suspects = [] if receipt.image_passed else _replacements(lock)
    return replace(
        receipt, findings=(*receipt.findings, *suspects, *_try_imports(engine, image, folder))
    )


def _replacements(lock: Lock) -> list[Finding]:
    tested = {package.name: package.version for package in lock.layers.tensorflow}
    replaced = [package for package in lock.layers.of_project if package.name in tested]
    lines = [f"{it.name} {it.version} in place of {tested[it.name]}" for it in replaced]
    finding = Finding(
        id="stack-package-replaced",
        severity="warning",
        message="The project replaces packages that the stack's TensorFlow is tested with, which may be why it fails.",
        evidence=tuple(lines),
        fix=f"List them under `ignore` in {PROJECT_FILE}, which keeps the stack's, and build again.",
    )
    return [finding] if lines else []


def _try_imports(engine: Engine, image: Image, folder: Path) -> list[Finding]:
    """Warnings only: a script that the user never runs may be the one that needs the module."""
    # The smoke test has imported TensorFlow.
    imports = {use.module: use for use in third_party_imports(folder) if use.module != "tensorflow"}
    if not imports:
        return []
    with stage(f"Trying the project's {len(imports)} third-party imports"):
        failures = run_task(
            engine,
            image.id,
            "imports",
            {"modules": list(imports), "driver_stub": DRIVER_STUB},
            dict[str, str],
        )
    return [_finding(imports[module], output) for module, output in failures.items()]


def _finding(use: Import, output: str) -> Finding:
    absent = re.search(r"No module named '([\w.]+)'\s*\Z", output)
    is_missing = absent is not None and f"{use.module}.".startswith(f"{absent[1]}.")
    if is_missing:
        row = known_modules().get(use.module, {})
        package = next(iter(row.get("packages", "").split()), "the package that gives it")
        fix = (
            f"If you use that code, add {package} to `packages` in {PROJECT_FILE}, and build again."
        )
    elif re.search(r"cannot open shared object|library not found", output):
        fix = f"Add the conda-forge package with that library to `system` in {PROJECT_FILE}, and build again."
    else:
        fix = f"Pin a version that works under `packages` in {PROJECT_FILE}, or change `date`, and build again."
    return Finding(
        id="import-missing" if is_missing else "import-failed",
        severity="info" if use.optional and is_missing else "warning",
        message=f"{use.place} imports {use.module}, which {'is not' if is_missing else 'fails'} in the image.",
        evidence=() if is_missing else tuple(last_lines(output, 4).split("\n")),
        fix=fix,
    )
