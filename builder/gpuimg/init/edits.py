"""Warns of what will need an edit before the project runs, and of what could not be read."""

import re
from collections.abc import Iterable, Iterator
from typing import Literal

from gpuimg.findings import Finding
from gpuimg.init import api
from gpuimg.init.detection import Detection
from gpuimg.init.sources import Quote

MAX_PLACES = 50

_PRIVATE = re.compile(r"^tensorflow\.(.*\.)?python\.|\._(?!_)")


def find_edits(detection: Detection, series: str | None) -> list[Finding]:
    """`series` is the one that will run the code."""
    findings = [*_of_reading(detection), *(_of_code(detection, series) if series else ())]
    return [finding for finding in findings if finding.evidence]


def _of_reading(detection: Detection) -> Iterator[Finding]:
    scope = detection.scope
    problems = [problem for manifest in scope.manifests for problem in manifest.problems]
    problems += [source.problem for source in scope.sources if source.problem]
    yield _warning(
        "unreadable-file",
        "Some files or lines could not be read as they stand.",
        ((problem.place, problem.cause) for problem in problems),
        "Correct them and run `gpuimg init --force`, or complete gpuimg.yaml by hand.",
    )
    yield Finding(
        id="other-project",
        severity="warning" if scope.folder else "info",
        message=f"Only {scope.folder or 'the top folder'} was read as the project. These declare their own TensorFlow.",
        evidence=tuple(f"{folder}/" for folder in scope.others[:MAX_PLACES]),
        fix="To use one, run `gpuimg init FOLDER`.",
    )


def _of_code(detection: Detection, series: str) -> Iterator[Finding]:
    sources = detection.scope.sources
    stated = [one for one in detection.evidence if one.subject == "python" and one.means == detection.python == "2.7"]
    yield _warning(
        "python-2",
        "The project has Python 2 code, and every image has Python 3.",
        [(f"{one.file}:{one.line}", one.text) for one in stated] + [one.python_2 for one in sources if one.python_2],
        "Convert the files that you run, as with `2to3 -w`, then check division, and text against bytes.",
    )
    missing = detection.api_use.missing_in(series)
    yield _warning(
        "tf-api-mismatch",
        f"The code uses names that TensorFlow {series} does not have.",
        ((place, f"{use.name} (TensorFlow {api.describe(use.series)})") for use in missing for place in use.places),
        "Replace them in the files that you run.",
    )
    gone = {place for use in missing for place in use.places}
    private = []
    for source in sources:
        uses = [(place, name) for name, place in source.tensorflow.items() if _PRIVATE.search(name)]
        private += [use for use in uses if use[0] not in gone][:1]  # the first in each file
    yield _warning(
        "tf-private-api",
        "The code uses private parts of TensorFlow, which change between series without notice.",
        private,
        "If one fails, use its public counterpart.",
        severity="info" if series == detection.tensorflow else "warning",
    )
    yield _warning(
        "fixed-cuda-visible-devices",
        "The project sets CUDA_VISIBLE_DEVICES itself. If that names no GPU of yours, it silently runs on the CPU.",
        (quote for source in sources for quote in source.fixed_devices),
        "Delete the setting, and choose GPUs with `gpuimg run --gpus`.",
    )
    yield _warning(
        "fixed-compiler-flags",
        "Custom ops are compiled for a fixed C++ ABI or GPU, which may not be the image's or yours.",
        detection.native.fixed_flags,
        "Take the flags from tf.sysconfig.get_compile_flags(), and name your GPU's capability.",
    )
    yield _warning(
        "unknown-package",
        "gpuimg knows no PyPI package for these, and guesses none.",
        detection.needs.unknown,
        "If you need one, add its package to `packages` in gpuimg.yaml.",
    )
    yield _warning(
        "unknown-library",
        "gpuimg knows no conda-forge package for these Debian libraries. Wheels often bring their own copies.",
        detection.needs.unknown_libraries,
        "If the build reports one missing, add its conda-forge package to `system` in gpuimg.yaml.",
        severity="info",
    )


def _warning(
    id: str,
    message: str,
    quotes: Iterable[Quote | tuple[str, str]],
    fix: str,
    *,
    severity: Literal["warning", "info"] = "warning",
) -> Finding:
    lines = list(dict.fromkeys(f"{place}: {text}" for place, text in quotes))
    return Finding(id=id, severity=severity, message=message, evidence=_shortened(lines, MAX_PLACES), fix=fix)


def _shortened(lines: list[str], limit: int) -> tuple[str, ...]:
    return tuple(lines if len(lines) <= limit + 1 else [*lines[:limit], f"and {len(lines) - limit} more"])
