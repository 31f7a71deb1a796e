"""Writes project/tables/api.json, which says in which TensorFlow series each name exists.

It reads the real wheels. Only their Python files are fetched, by HTTP range, and none is run.
"""

import functools
import itertools
import json
import re
from collections.abc import Iterator

from packaging.version import Version

from gpuimg.console import say
from gpuimg.locking.indexes import Indexes
from gpuimg.locking.pages import IndexFile
from gpuimg.project.package_tables import TABLES
from wheel_modules import WheelModules

INDEXES = Indexes()
OLDEST = Version("0.12")
MAX_PARTS = 5  # of a dotted name
# Attributes that projects use on TensorFlow's objects, with the files that define them.
ATTRIBUTES = {
    "_parse_flags": r"python/platform/flags\.py",
    "_track_checkpointable": r"python/training/.*(checkpointable|base)\.py",
    "experimental_run_v2": r"python/distribute/distribute_lib\.py",
    "predict_classes": (
        r"(?<!python/)keras/(src/)?engine/sequential\.py|python/keras/.*(sequential|models)\.py"
    ),
    "fit_generator": r"keras/(src/)?engine/training\.py",
}
_NOISE = re.compile(
    r"^_|^gen_|_test$|_pb2|_eager_fallback$|^(absolute_import|division|print_function)$"
)
# Their names come from tensorflow-estimator or circular imports, and would seem to be missing.
_FILLED_FROM_ELSEWHERE = {("contrib", "estimator"), ("contrib", "learn"), ("contrib", "tpu")}
# Before the API was generated, these were plain modules.
_EARLY_NAMESPACES = {("nn",), ("train",), ("summary",), ("image",)}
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
    release: WheelModules, module: str = "tensorflow", prefix: tuple[str, ...] = ()
) -> Iterator[str]:
    """Yield the dotted names that the table lists within a module, without their `tf.`.

    They are the public API and contrib. Of the private parts they are the modules, and what Keras
    and the packages offer.
    """
    for name, child in release.members(module).items():
        is_submodule = child is not None and child.startswith(f"{module}.")
        is_private = "python" in prefix and not is_submodule
        if _NOISE.search(name) or (is_private and not _is_offered_privately(release, module, name)):
            continue
        path = (*prefix, name)
        yield ".".join(path)
        if child and _is_listed_within(release, child, path, is_submodule=is_submodule):
            yield from names_in(release, child, path)


def _is_offered_privately(release: WheelModules, module: str, name: str) -> bool:
    """Tell whether a private module means others to use the name: a package's, or a class."""
    if release.paths[module].endswith("__init__.py"):
        return module.startswith("tensorflow.python.")
    return f"\nclass {name}(" in release.source(module)


def _is_listed_within(
    release: WheelModules, module: str, path: tuple[str, ...], *, is_submodule: bool
) -> bool:
    """Tell whether the table goes on to the names within a module, which is reached by `path`."""
    max_parts = MAX_PARTS + 1 if path[0] == "compat" else MAX_PARTS
    if len(path) >= max_parts or "compat" in path[1:]:
        return False
    if path[-1] in _NOT_LISTED_WITHIN or path in _FILLED_FROM_ELSEWHERE:
        return False
    is_generated = re.search(r"\b_?api\b|_tf_keras", module)
    if is_generated or path in _EARLY_NAMESPACES:
        return True
    is_package = release.paths[module].endswith("__init__.py")
    return is_submodule and (is_package or path[:2] == ("python", "keras"))


def defines(release: WheelModules, attribute: str) -> bool:
    """Tell whether the release defines one of ATTRIBUTES."""
    keras_is_apart = "keras" in release.paths
    for path, source in release.sources.items():
        if keras_is_apart and "python/keras" in path:
            continue  # tf.keras no longer leads there
        if re.search(ATTRIBUTES[attribute], path) and f"def {attribute}(" in source:
            return True
    return False


@functools.cache
def wheels_by_series(project: str) -> dict[Version, list[IndexFile]]:
    """Return the project's final releases for Linux, by series, the oldest first."""
    found: dict[Version, list[IndexFile]] = {}
    for wheel in INDEXES.project_files(project):
        if re.search(r"(linux.*x86_64|none-any)\.whl$", wheel.filename) and wheel.version:
            version = Version(wheel.version)
            if not version.is_prerelease:
                found.setdefault(Version(f"{version.major}.{version.minor}"), []).append(wheel)
    for wheels in found.values():
        wheels.sort(key=lambda wheel: Version(wheel.version or ""))
    return {series: found[series] for series in sorted(found)}


def released(wheels: list[IndexFile]) -> str:
    """Return the day on which the first of the wheels was uploaded."""
    return min(wheel.upload_time for wheel in wheels if wheel.upload_time).date().isoformat()


def wheels_to_read(series: Version) -> list[IndexFile]:
    """Return the wheel of the series' last patch, and that of its Keras.

    From 2.6 tf.keras is a wheel of its own, and from 2.16 it is the Keras 3 of the day.
    """
    tensorflow = wheels_by_series("tensorflow")[series]
    keras = wheels_by_series("keras")
    if series < Version("2.6"):
        return [tensorflow[-1]]
    if series < Version("2.16"):
        return [tensorflow[-1], keras[series][-1]]
    of_the_day = max(one for one in keras if released(keras[one]) <= released(tensorflow))
    return [tensorflow[-1], keras[of_the_day][-1]]


def spans(present: list[bool], all_series: list[Version]) -> str:
    """Describe the series that have a name by their unbroken runs, as in `1.0-1.4 2.0-2.3`."""
    texts = []
    pairs = zip(present, all_series, strict=True)
    for is_present, run in itertools.groupby(pairs, key=lambda pair: pair[0]):
        if is_present:
            within = [series for _, series in run]
            texts.append(f"{within[0]}-{within[-1]}")
    return " ".join(texts)


def names_by_span(
    names: set[str], releases: list[WheelModules], all_series: list[Version]
) -> dict[str, str]:
    """Group the names by the series that have them, but for those that go with their parent."""
    presence = {name: [release.has(name) for release in releases] for name in names}
    always = [True] * len(all_series)
    grouped: dict[str, list[str]] = {}
    for name, present in sorted(presence.items()):
        parent = name.rpartition(".")[0]
        if present != presence.get(parent, always):
            grouped.setdefault(spans(present, all_series), []).append(name)
    return {span: " ".join(grouped[span]) for span in sorted(grouped)}


def main() -> None:
    tensorflow = wheels_by_series("tensorflow")
    all_series = [series for series in tensorflow if series >= OLDEST]
    releases = []
    wheel_names = []
    names: set[str] = set()
    attributes: dict[str, list[bool]] = {name: [] for name in ATTRIBUTES}
    for series in all_series:
        wheels = wheels_to_read(series)
        wheel_names += [" ".join(wheel.filename.split("-")[:2]) for wheel in wheels]
        release = WheelModules(series.major, wheels, INDEXES.session)
        names.update(names_in(release))
        for name, present in attributes.items():
            present.append(defines(release, name))
        # Work out every module's names now, so that the sources need not stay in memory.
        for module in release.paths:
            release.members(module)
        release.sources.clear()
        releases.append(release)
        say(f"{series}: {len(release.paths):,} modules, {len(names):,} names so far")
    table = {
        "version": 1,
        "source": f"scripts/update_api_table.py, from {', '.join(wheel_names)}",
        "released": {str(series): released(tensorflow[series]) for series in all_series},
        "attributes": {name: spans(present, all_series) for name, present in attributes.items()},
        "names": names_by_span(names, releases, all_series),
    }
    (TABLES / "api.json").write_text(json.dumps(table, indent=0) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
