"""The addresses in a Dockerfile that downloads its packages. What may hold a credential is left to a build argument."""

from collections.abc import Iterable
from dataclasses import dataclass
from urllib.parse import quote, unquote

from gpuimg.console import Address, split_address
from gpuimg.errors import InputError
from gpuimg.locking.indexes import Indexes, in_parallel, reachable
from gpuimg.locking.lock import Package
from gpuimg.locking.sources import Source
from gpuimg.locking.variables import has_only_plain_parameters

# The words in the paths of public mirrors. Any other in this machine's settings may be a token.
_PLAIN_FOLDERS = ("", "anaconda", "cloud", "conda-forge", "packages", "pypi", "simple")


@dataclass(frozen=True)
class Download:
    rest: str  # of the address, after the argument
    argument: str = ""
    meaning: str = ""  # what to give for it

    def __str__(self) -> str:
        return f"${{{self.argument}}}{self.rest}" if self.argument else self.rest


def downloads_of(packages: list[Package], indexes: Indexes) -> dict[Package, Download]:
    downloads: dict[Package, Download] = {}
    arguments: dict[str, str] = {}  # by what they stand for
    for package, (source, file) in zip(
        packages, in_parallel(indexes.locate, packages), strict=True
    ):
        url = split_address(file.url)
        if file.path or url is None:
            raise InputError(
                f"{package.file} comes from {source}, which a Dockerfile cannot reach. Use `gpuimg build`."
            )
        hidden, rest, meaning = _split(url, source, package)
        argument = (
            arguments.setdefault(hidden, f"GPUIMG_SOURCE_{len(arguments) + 1}") if hidden else ""
        )
        downloads[package] = Download(as_plain_text(rest), argument, meaning)
    return downloads


def arguments_of(downloads: Iterable[Download]) -> dict[str, str]:
    return {download.argument: download.meaning for download in downloads if download.argument}


def as_plain_text(url: str) -> str:
    """No space, quote or $ reaches the Dockerfile."""
    return quote(url, safe=":/%+?&=")


def _split(url: Address, source: Source, package: Package) -> tuple[str, str, str]:
    """The start that must stay out of the Dockerfile, the rest, and what that start is in words."""
    written, filled = split_address(source.address), split_address(reachable(source))
    assert written is not None, "it was checked when it was read"
    plain = _PLAIN_FOLDERS if source.setting else ("", *written.path.split("/"))
    private = {unquote(part) for part in (filled or written).path.split("/") if part not in plain}
    parts = url.path.split("/")
    depth = max(
        (number for number, part in enumerate(parts) if unquote(part) in private), default=0
    )
    if depth == len(parts) - 1 or not has_only_plain_parameters(url.query):
        return str(url), "", f"the whole address of {package.file}"
    is_same_host = filled is not None and filled.host == url.host
    if not (depth or url.login or (is_same_host and (written.login or written.host != url.host))):
        return "", str(url), ""
    start = Address(url.scheme, "", url.host, "/".join(parts[: depth + 1]), "", "")
    host = written.host if is_same_host else url.host
    shape = f"{url.scheme}://[LOGIN@]{host}{'/FOLDER' * depth}"
    rest = str(url._replace(login="")).removeprefix(str(start))
    return str(start), rest, f"{shape}, as in the address that gpuimg has for it"
