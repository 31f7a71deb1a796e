"""A TensorFlow from outside PyPI. Its stack's lock has all else, and gets this wheel when it is first needed."""

import shutil
from pathlib import Path

import msgspec
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import InvalidWheelFilename, canonicalize_name, parse_wheel_filename

from gpuimg.cache.folders import temporary_folder
from gpuimg.console import printable, say
from gpuimg.errors import InputError, NothingFitsError, ServiceError
from gpuimg.locking.fetch import download_unlocked, move_to_cache
from gpuimg.locking.indexes import Indexes
from gpuimg.locking.lock import Package
from gpuimg.locking.sources import Source
from gpuimg.locking.wheels import FileChooser, supported_tags
from gpuimg.matrix.stack import Recipe, Stack

_OWN_FILE = "If you have the wheel, give it to `gpuimg build` or `gpuimg lock` with --wheel FILE."


def wheel_from_index(stack: Stack, indexes: Indexes) -> Package:
    """The newest that the row admits. It is downloaded at once if the index does not state its hash."""
    recipe = stack.recipe
    assert recipe is not None
    assert recipe.index is not None
    name, versions = _wanted(recipe)
    try:
        offered = [
            file
            for file in indexes.project_files(name, recipe.index)
            if _serves(file.filename, recipe)
        ]
    except ServiceError as error:
        raise ServiceError(
            f"{str(error).splitlines()[0]}\nCheck the network and proxy. {_OWN_FILE}"
        ) from error
    if not offered:
        raise NothingFitsError(
            f"{recipe.index} has no wheel of {name}{versions} that Python {recipe.python} takes. "
            f"Correct `index`, `package`, `version` or `python` in the matrix's row. {_OWN_FILE}"
        )
    file = max(offered, key=lambda file: parse_wheel_filename(file.filename)[1:3])
    if "sha256" in file.hashes:
        version = str(parse_wheel_filename(file.filename)[1])
        return FileChooser(indexes, recipe.python, recipe.glibc).package(
            name, version, file, Source(recipe.index)
        )
    with temporary_folder() as folder:
        say(f"Fetching {printable(file.filename)}")
        download_unlocked(file, folder / "wheel", indexes)
        return _cached(folder / "wheel", file.filename, recipe)


def wheel_from_file(stack: Stack, path: Path) -> Package:
    """It goes into the cache, and is locked as if it came from the index."""
    recipe = stack.recipe
    if recipe is None or recipe.index is None:
        raise InputError(
            f"--wheel is for a TensorFlow from outside PyPI, and {stack.name} has none. Drop it."
        )
    if not _serves(path.name, recipe):
        name, versions = _wanted(recipe)
        raise InputError(
            f"By its name, {path.name} is no wheel of {name}{versions} for Python {recipe.python} on Linux. "
            "Give that wheel, under the name that it was published with."
        )
    with temporary_folder() as folder:
        return _cached(Path(shutil.copyfile(path, folder / "wheel")), path.name, recipe)


def _wanted(recipe: Recipe) -> tuple[str, SpecifierSet]:
    """A version such as 1.15.5 stands for each 1.15.5+nv23.03, unless a pin says which."""
    requirements = list(map(Requirement, recipe.wheels))
    name = canonicalize_name(requirements[0].name)
    return name, SpecifierSet(
        ",".join(str(it.specifier) for it in requirements if canonicalize_name(it.name) == name)
    )


def _serves(file: str, recipe: Recipe) -> bool:
    try:
        name, version, _, tags = parse_wheel_filename(file)
    except InvalidWheelFilename:
        return False
    wanted, versions = _wanted(recipe)
    usable = supported_tags(recipe.python, recipe.glibc)
    return name == wanted and version in versions and not tags.isdisjoint(usable)


def _cached(path: Path, file: str, recipe: Recipe) -> Package:
    name, version, _, _ = parse_wheel_filename(file)
    try:
        return move_to_cache(
            path, name=name, version=str(version), file=file, index="other", origin=recipe.index
        )
    except msgspec.ValidationError as error:
        raise InputError(f"No lock can state a file named {file!r}: {error}. Rename it.") from error
