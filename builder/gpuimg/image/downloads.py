"""Finds the addresses for a Dockerfile that downloads its packages.

Any part that may hold a credential stays out of the Dockerfile, and is left to a build argument.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple
from urllib.parse import quote, unquote

from gpuimg.addresses import Address, split_address
from gpuimg.errors import InputError
from gpuimg.locking.indexes import Indexes, in_parallel, with_variables_filled
from gpuimg.locking.lock import Package
from gpuimg.locking.sources import Source
from gpuimg.locking.variables import has_only_plain_parameters

# The words in the paths of public mirrors. Any other in this machine's settings may be a token.
_PLAIN_FOLDERS = ("", "anaconda", "cloud", "conda-forge", "packages", "pypi", "simple")


@dataclass(frozen=True)
class Download:
    """Holds a package's address as a Dockerfile writes it."""

    rest: str  # of the address, after the argument
    argument: str = ""
    meaning: str = ""  # what to give for it

    def __str__(self) -> str:
        return f"${{{self.argument}}}{self.rest}" if self.argument else self.rest


class _SplitAddress(NamedTuple):
    """Holds an address in two parts, of which only the second may be written into a Dockerfile."""

    private_start: str
    rest: str
    meaning: str  # what that start is, in words


def downloads_of(packages: list[Package], indexes: Indexes) -> dict[Package, Download]:
    """Return how to download each package. Addresses with one private start share an argument."""
    downloads: dict[Package, Download] = {}
    arguments: dict[str, str] = {}  # by the private start that each stands for
    locations = in_parallel(indexes.locate, packages)
    for package, (source, file) in zip(packages, locations, strict=True):
        url = split_address(file.url)
        if file.path or url is None:
            raise InputError(
                f"{package.file} comes from {source}, which a Dockerfile cannot reach. "
                "Use `gpuimg build`."
            )
        split = _split(url, source, package)
        argument = ""
        if split.private_start:
            new_argument = f"GPUIMG_SOURCE_{len(arguments) + 1}"
            argument = arguments.setdefault(split.private_start, new_argument)
        downloads[package] = Download(as_plain_text(split.rest), argument, split.meaning)
    return downloads


def arguments_of(downloads: Iterable[Download]) -> dict[str, str]:
    """Return the build arguments that the downloads need, each with what to give for it."""
    return {download.argument: download.meaning for download in downloads if download.argument}


def as_plain_text(url: str) -> str:
    """Return the address escaped, so that no space, quote or $ reaches the Dockerfile."""
    return quote(url, safe=":/%+?&=")


def _split(url: Address, source: Source, package: Package) -> _SplitAddress:
    """Split a file's address after the last part of it that may hold a credential."""
    written = split_address(source.address)
    assert written is not None, "it was checked when it was read"
    filled = split_address(with_variables_filled(source))  # with this machine's variables in it
    parts = url.path.split("/")
    depth = _last_private_position(parts, _private_folders(source, written, filled or written))
    is_file_name_private = depth == len(parts) - 1
    if is_file_name_private or not has_only_plain_parameters(url.query):
        return _SplitAddress(str(url), "", f"the whole address of {package.file}")

    is_on_host_of_source = filled is not None and filled.host == url.host
    # Where the host as written is another, a variable has filled it in.
    source_is_private = bool(written.login) or written.host != url.host
    has_private_origin = bool(url.login) or (is_on_host_of_source and source_is_private)
    if depth == 0 and not has_private_origin:
        return _SplitAddress("", str(url), "")
    start = str(Address(url.scheme, "", url.host, "/".join(parts[: depth + 1]), "", ""))
    rest = str(url._replace(login="")).removeprefix(start)
    host = written.host if is_on_host_of_source else url.host
    shape = f"{url.scheme}://[LOGIN@]{host}{'/FOLDER' * depth}"
    return _SplitAddress(start, rest, f"{shape}, as in the address that gpuimg has for it")


def _private_folders(source: Source, written: Address, filled: Address) -> set[str]:
    """Return the folders in the source's path that come from this machine, and may be tokens."""
    plain = _PLAIN_FOLDERS if source.setting else ("", *written.path.split("/"))
    return {unquote(part) for part in filled.path.split("/") if part not in plain}


def _last_private_position(parts: list[str], private: set[str]) -> int:
    """Return the position of the last private part of a path, or 0 if it has none."""
    positions = [position for position, part in enumerate(parts) if unquote(part) in private]
    return max(positions, default=0)
