"""Locks a TensorFlow wheel from outside PyPI.

Its stack's lock has all else, and gets this wheel when it is first needed.
"""

import shutil
from pathlib import Path

import msgspec
from packaging.requirements import Requirement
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
    """Lock the newest wheel that the stack's recipe admits, from the recipe's own index.

    It is downloaded at once if the index does not state its hash.
    """
    recipe = stack.recipe
    assert recipe is not None
    assert recipe.index is not None
    wanted = _wanted(recipe)
    try:
        listed = indexes.project_files(wanted.name, recipe.index)
    except ServiceError as error:
        cause = str(error).splitlines()[0]  # its advice is for a mirror of PyPI
        raise ServiceError(f"{cause}\nCheck the network and proxy. {_OWN_FILE}") from error
    offered = [file for file in listed if _fits(file.filename, recipe)]
    if not offered:
        raise NothingFitsError(
            f"{recipe.index} has no wheel of {wanted} that Python {recipe.python} takes. "
            f"Correct `index`, `package`, `version` or `python` in the matrix's row. {_OWN_FILE}"
        )
    # The highest version, and of that the highest build number.
    file = max(offered, key=lambda file: parse_wheel_filename(file.filename)[1:3])
    if "sha256" in file.hashes:
        version = str(parse_wheel_filename(file.filename)[1])
        chooser = FileChooser(indexes, recipe.python, recipe.glibc)
        return chooser.package(wanted.name, version, file, Source(recipe.index))
    with temporary_folder() as folder:
        say(f"Fetching {printable(file.filename)}")
        download_unlocked(file, folder / "wheel", indexes)
        return _add_to_cache(folder / "wheel", file.filename, recipe)


def wheel_from_file(stack: Stack, path: Path) -> Package:
    """Copy the user's wheel into the cache, and lock it as if it came from the recipe's index."""
    recipe = stack.recipe
    if recipe is None or recipe.index is None:
        raise InputError(
            f"--wheel is for a TensorFlow from outside PyPI, and {stack.name} has none. Drop it."
        )
    if not _fits(path.name, recipe):
        raise InputError(
            f"By its name, {path.name} is no wheel of {_wanted(recipe)} for Python {recipe.python} "
            "on Linux. "
            "Give that wheel, under the name that it was published with."
        )
    with temporary_folder() as folder:
        shutil.copyfile(path, folder / "wheel")
        return _add_to_cache(folder / "wheel", path.name, recipe)


def _wanted(recipe: Recipe) -> Requirement:
    """Return the recipe's requirement of TensorFlow, joined with any pin of the same name.

    A version such as 1.15.5 stands for each 1.15.5+nv23.03, unless a pin says which.
    """
    requirements = [Requirement(line) for line in recipe.wheels]
    wanted = Requirement(canonicalize_name(requirements[0].name))
    for requirement in requirements:
        if canonicalize_name(requirement.name) == wanted.name:
            wanted.specifier &= requirement.specifier
    return wanted


def _fits(file: str, recipe: Recipe) -> bool:
    """Tell from a file's name whether it is a wheel that the recipe can use."""
    try:
        name, version, _, tags = parse_wheel_filename(file)
    except InvalidWheelFilename:
        return False
    wanted = _wanted(recipe)
    usable = supported_tags(recipe.python, recipe.glibc)
    return name == wanted.name and version in wanted.specifier and not tags.isdisjoint(usable)


def _add_to_cache(path: Path, file: str, recipe: Recipe) -> Package:
    name, version, _, _ = parse_wheel_filename(file)
    try:
        return move_to_cache(
            path, name=name, version=str(version), file=file, index="other", origin=recipe.index
        )
    except msgspec.ValidationError as error:
        raise InputError(f"No lock can state a file named {file!r}: {error}. Rename it.") from error
