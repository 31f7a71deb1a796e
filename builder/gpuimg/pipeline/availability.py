"""Checks that base images and locked files can still be had, without downloading them."""

from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Literal

import msgspec
import requests

from gpuimg.errors import GpuimgError, NothingFitsError
from gpuimg.locking.indexes import Indexes, NotOfferedError, in_parallel
from gpuimg.locking.lock import Package, Packages
from gpuimg.locking.store import tool_packages
from gpuimg.matrix.load import Matrix
from gpuimg.matrix.request import Flags
from gpuimg.matrix.stack import Stack
from gpuimg.matrix.values import in_mirror
from gpuimg.network import TIMEOUT_SECONDS, cause_of
from gpuimg.pipeline.locker import Locker
from gpuimg.registry.repository import locate_image


class Availability(msgspec.Struct, frozen=True):
    name: str
    used_by: tuple[str, ...]
    status: Literal["present", "missing", "unreachable"]
    detail: str = ""


def check_availability(
    matrix: Matrix, flags: Flags, locker: Locker, globs: Sequence[str], only: str | None
) -> list[Availability]:
    """Check the stacks that match. With no globs, check all of them, and gpuimg's own tools."""
    stacks = [
        stack for stack in matrix.stacks if stack.is_on(flags.base) and _matches(stack, globs)
    ]
    if not stacks:
        raise NothingFitsError(
            "No stack matches. Stacks have names such as tf2.6-cuda; `gpuimg resolve` shows one."
        )
    results = []
    if only != "files":
        results += check_bases(stacks, flags.base_mirror)
    if only != "bases":
        packages = {}
        for stack in stacks:
            packages[stack.name] = locker.find_partial(stack, stack.image).layers.packages
        if not globs:
            packages["every image"] = tool_packages("basics")
            packages["the embedded engine"] = tool_packages("embedded-engine")
            packages["the simulated card"] = tool_packages("simulator")
            packages["Apptainer"] = tool_packages("apptainer")
            packages["a project's utilities"] = tool_packages("utilities")
        results += check_files(packages, locker.indexes)
    return results


def _matches(stack: Stack, globs: Sequence[str]) -> bool:
    if not globs:
        return True
    for glob in map(str.lower, globs):
        if fnmatchcase(stack.name, glob) or fnmatchcase(f"tf{stack.series}", glob):
            return True
    return False


def check_files(packages_by_user: Mapping[str, Packages], indexes: Indexes) -> list[Availability]:
    """Check each file once, however many stacks and tools use it."""
    users: dict[Package, list[str]] = {}
    for user, packages in packages_by_user.items():
        for package in dict.fromkeys(packages):
            users.setdefault(package, []).append(user)
    return in_parallel(
        lambda package: _check_file(package, tuple(users[package]), indexes), list(users)
    )


def check_bases(stacks: Sequence[Stack], mirror: str | None) -> list[Availability]:
    """Check each base image once, except those that the matrix knows to be deleted."""
    users: dict[str, list[str]] = {}
    for stack in stacks:
        if stack.image_deleted:
            continue
        for image in dict.fromkeys([stack.image, stack.devel_image]):
            if image:
                users.setdefault(in_mirror(image, mirror), []).append(stack.name)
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
        answer = _probe(indexes.session, file.url)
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


def _probe(session: requests.Session, url: str) -> requests.Response:
    """Return the server's answer for a file, without its content.

    Some servers refuse HEAD, as do addresses that are signed for GET, so only a GET can say no.
    """
    answer = session.head(url, allow_redirects=True, timeout=TIMEOUT_SECONDS)
    if answer.ok:
        return answer
    first_byte = {"Range": "bytes=0-0"}
    with session.get(url, headers=first_byte, stream=True, timeout=TIMEOUT_SECONDS) as answer:
        return answer


def _check_base(image: str, users: tuple[str, ...]) -> Availability:
    try:
        repository, reference = locate_image(image)
        found = repository.digest(reference)
    except GpuimgError as error:
        return Availability(image, users, "unreachable", str(error))
    if not found:
        return Availability(image, users, "missing", "HTTP 404")
    return Availability(image, users, "present")
