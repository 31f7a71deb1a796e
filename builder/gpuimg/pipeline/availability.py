"""Whether the base images and the locked files can still be had, found out without downloading them."""

from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Literal

import msgspec
import requests

from gpuimg.engine.logins import host_of
from gpuimg.errors import GpuimgError, NothingFitsError
from gpuimg.locking.indexes import Indexes, NotOfferedError, in_parallel
from gpuimg.locking.lock import Package, Packages
from gpuimg.locking.store import tool_packages
from gpuimg.matrix.stack import Stack
from gpuimg.matrix.values import in_mirror
from gpuimg.network import TIMEOUT_SECONDS, cause_of
from gpuimg.pipeline.choose import Selection
from gpuimg.pipeline.lock import find_stack_lock
from gpuimg.registry.repository import Repository


class Availability(msgspec.Struct, frozen=True):
    name: str
    used_by: tuple[str, ...]
    status: Literal["present", "missing", "unreachable"]
    detail: str = ""


def check_availability(
    selection: Selection, globs: Sequence[str], only: str | None
) -> list[Availability]:
    """With no globs, of every stack and of gpuimg's own tools."""
    stacks = [
        stack
        for stack in selection.matrix.stacks
        if stack.is_on(selection.flags.base) and _matches(stack, globs)
    ]
    if not stacks:
        raise NothingFitsError(
            "No stack matches. Stacks have names such as tf2.6-cuda; `gpuimg resolve` shows one."
        )
    results = [] if only == "files" else check_bases(stacks, selection.flags.base_mirror)
    if only != "bases":
        locks = (find_stack_lock(selection, stack, stack.image, whole=False) for stack in stacks)
        packages = {lock.stack.name: lock.layers.packages for lock in locks}
        if not globs:
            packages["the embedded engine"] = tool_packages("embedded-engine")
            packages["the simulated card"] = tool_packages("simulator")
            packages["Apptainer"] = tool_packages("apptainer")
            packages["a project's utilities"] = tool_packages("utilities")
        results += check_files(packages, selection.indexes)
    return results


def _matches(stack: Stack, globs: Sequence[str]) -> bool:
    names = stack.name, f"tf{stack.series}"
    return not globs or any(fnmatchcase(name, glob.lower()) for name in names for glob in globs)


def check_files(packages_by_user: Mapping[str, Packages], indexes: Indexes) -> list[Availability]:
    users: dict[Package, dict[str, None]] = {}
    for user, packages in packages_by_user.items():
        for package in packages:
            users.setdefault(package, {})[user] = None
    return in_parallel(
        lambda package: _check_file(package, tuple(users[package]), indexes), list(users)
    )


def check_bases(stacks: Sequence[Stack], mirror: str | None) -> list[Availability]:
    """Images that the matrix knows to be deleted are left out."""
    users: dict[str, dict[str, None]] = {}
    for stack in stacks:
        for image in () if stack.image_deleted else filter(None, (stack.image, stack.devel_image)):
            users.setdefault(in_mirror(image, mirror), {})[stack.name] = None
    return in_parallel(lambda image: _check_base(image, tuple(users[image])), list(users))


def _check_file(package: Package, users: tuple[str, ...], indexes: Indexes) -> Availability:
    try:
        _, file = indexes.locate(package)
        if file.hashes.get("sha256", package.sha256) != package.sha256:
            return Availability(
                package.file, users, "missing", "the index lists another SHA-256 for it"
            )
        if file.path:
            return Availability(
                package.file, users, "missing", "only a folder of this machine still has it"
            )
        answer = indexes.session.head(file.url, allow_redirects=True, timeout=TIMEOUT_SECONDS)
        if answer.status_code in (requests.codes.not_found, requests.codes.gone):
            return Availability(package.file, users, "missing", f"HTTP {answer.status_code}")
        answer.raise_for_status()
    except NotOfferedError:
        return Availability(package.file, users, "missing", "the index no longer lists it")
    except GpuimgError as error:
        return Availability(package.file, users, "unreachable", str(error).partition("\n")[0])
    except requests.RequestException as error:
        return Availability(package.file, users, "unreachable", cause_of(error))
    return Availability(package.file, users, "present")


def _check_base(image: str, users: tuple[str, ...]) -> Availability:
    name, _, digest = image.partition("@")
    host = host_of(name)
    path, _, tag = name.removeprefix(f"{host}/").partition(":")
    try:
        found = Repository(f"{host}/{path}").digest(digest or tag or "latest")
    except GpuimgError as error:
        return Availability(image, users, "unreachable", str(error))
    return (
        Availability(image, users, "present")
        if found
        else Availability(image, users, "missing", "HTTP 404")
    )
