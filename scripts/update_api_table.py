"""Derives project/tables/api.json, which says in which TensorFlow series each name exists, from the real wheels.

Only the wheels' Python files are fetched, by HTTP range, and none is run.
"""

import functools
import itertools
import json
import re
from collections.abc import Iterator

from packaging.version import Version

from gpuimg.console import say
from gpuimg.locking.pages import IndexFile
from gpuimg.project.package_tables import TABLES
from real_packages import INDEXES
from wheel_modules import Release

OLDEST = Version("0.12")
MAX_PARTS = 5
# Attributes that projects use on TensorFlow's objects, with the files that define them.
ATTRIBUTES = {
    "_parse_flags": r"python/platform/flags\.py",
    "_track_checkpointable": r"python/training/.*(checkpointable|base)\.py",
    "experimental_run_v2": r"python/distribute/distribute_lib\.py",
    "predict_classes": r"(?<!python/)keras/(src/)?engine/sequential\.py|python/keras/.*(sequential|models)\.py",
    "fit_generator": r"keras/(src/)?engine/training\.py",
}
_NOISE = re.compile(
    r"^_|^gen_|_test$|_pb2|_eager_fallback$|^(absolute_import|division|print_function)$"
)
# Their names come from tensorflow-estimator or through circular imports, and would seem to be missing.
_FILLED_FROM_ELSEWHERE = {("contrib", "estimator"), ("contrib", "learn"), ("contrib", "tpu")}
_NOT_LISTED_WITHIN = {
    "api",
    "compiler",
    "core",
    "dtensor",
    "include",
    "kernel_tests",
    "raw_ops",
    "tools",
}


def names_in(
    release: Release, module: str = "tensorflow", prefix: tuple[str, ...] = ()
) -> Iterator[str]:
    """The public API and contrib. Of private parts the modules, and what Keras and the packages offer."""
    for name, child in release.members(module).items():
        is_own = child is not None and child.startswith(f"{module}.")
        is_offered = (
            is_own or "python" not in prefix or _is_offered_privately(release, module, name)
        )
        if is_offered and not _NOISE.search(name):
            path = (*prefix, name)
            yield ".".join(path)
            if child and _is_listed_within(release, child, path, is_own=is_own):
                yield from names_in(release, child, path)


def _is_offered_privately(release: Release, module: str, name: str) -> bool:
    if release.paths[module].endswith("__init__.py"):
        return module.startswith("tensorflow.python.")
    return f"\nclass {name}(" in release.source(module)


def _is_listed_within(
    release: Release, module: str, path: tuple[str, ...], *, is_own: bool
) -> bool:
    if (
        path[-1] in _NOT_LISTED_WITHIN
        or "compat" in path[1:]
        or len(path) >= MAX_PARTS + (path[0] == "compat")
    ):
        return False
    if path in _FILLED_FROM_ELSEWHERE:
        return False
    is_generated = bool(re.search(r"\b_?api\b|_tf_keras", module))
    # Before the API was generated, these were plain modules.
    is_early_namespace = path in (("nn",), ("train",), ("summary",), ("image",))
    is_package = release.paths[module].endswith("__init__.py")
    return (
        is_generated
        or is_early_namespace
        or (is_own and (is_package or path[:2] == ("python", "keras")))
    )


def defines(release: Release, attribute: str) -> bool:
    keras_is_apart = "keras" in release.paths
    return any(
        re.search(ATTRIBUTES[attribute], path) and f"def {attribute}(" in source
        for path, source in release.sources.items()
        if not (keras_is_apart and "python/keras" in path)
    )


@functools.cache
def wheels_by_series(project: str) -> dict[Version, list[IndexFile]]:
    """Final releases for Linux, oldest first."""
    found: dict[Version, list[IndexFile]] = {}
    for wheel in INDEXES.project_files(project):
        if re.search(r"(linux.*x86_64|none-any)\.whl$", wheel.filename) and wheel.version:
            version = Version(wheel.version)
            if not version.is_prerelease:
                found.setdefault(Version(f"{version.major}.{version.minor}"), []).append(wheel)
    return {
        series: sorted(found[series], key=lambda wheel: Version(wheel.version or ""))
        for series in sorted(found)
    }


def released(wheels: list[IndexFile]) -> str:
    return min(wheel.upload_time for wheel in wheels if wheel.upload_time).date().isoformat()


def wheels_to_read(series: Version) -> list[IndexFile]:
    """The last patch. From 2.6 tf.keras is a wheel of its own, and from 2.16 the Keras 3 of the day."""
    tensorflow = wheels_by_series("tensorflow")[series]
    keras = wheels_by_series("keras")
    if series < Version("2.6"):
        return [tensorflow[-1]]
    of_the_day = max(one for one in keras if released(keras[one]) <= released(tensorflow))
    return [tensorflow[-1], keras[series if series < Version("2.16") else of_the_day][-1]]


def spans(present: tuple[bool, ...], series: list[str]) -> str:
    runs = [
        list(run)
        for there, run in itertools.groupby(range(len(series)), present.__getitem__)
        if there
    ]
    return " ".join(f"{series[run[0]]}-{series[run[-1]]}" for run in runs)


def main() -> None:
    wheels = {
        series: files
        for series, files in wheels_by_series("tensorflow").items()
        if series >= OLDEST
    }
    series = [str(one) for one in wheels]
    releases, names, attributes = [], set[str](), dict.fromkeys(ATTRIBUTES, tuple[bool, ...]())
    for one in wheels:
        release = Release(one.major, wheels_to_read(one))
        names.update(names_in(release))
        attributes = {name: (*there, defines(release, name)) for name, there in attributes.items()}
        for module in release.paths:
            release.members(module)
        release.sources.clear()
        releases.append(release)
        say(f"{one}: {len(release.paths):,} modules, {len(names):,} names so far")
    presence = {name: tuple(release.has(name) for release in releases) for name in names}
    grouped: dict[str, list[str]] = {}
    for name, present in sorted(presence.items()):
        if present != presence.get(
            name.rpartition(".")[0], (True,) * len(series)
        ):  # else its parent speaks for it
            grouped.setdefault(spans(present, series), []).append(name)
    table = {
        "version": 1,
        "source": "scripts/update_api_table.py, from "
        + ", ".join(
            " ".join(it.filename.split("-")[:2]) for one in wheels for it in wheels_to_read(one)
        ),
        "released": {str(one): released(files) for one, files in wheels.items()},
        "attributes": {name: spans(present, series) for name, present in attributes.items()},
        "names": {span: " ".join(grouped[span]) for span in sorted(grouped)},
    }
    (TABLES / "api.json").write_text(json.dumps(table, indent=0) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
