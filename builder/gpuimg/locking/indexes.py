"""Asks the sources what they list, and finds where a locked file is today. Any mirror serves a lock."""

import hashlib
import threading
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from multiprocessing.pool import ThreadPool
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import unquote, urlsplit

import requests
from packaging.utils import canonicalize_name
from requests.utils import should_bypass_proxies

from gpuimg.console import address_name, hosts_only
from gpuimg.edge import is_within_edge
from gpuimg.errors import InputError, ServiceError
from gpuimg.locking import pages
from gpuimg.locking.lock import Package
from gpuimg.locking.pages import IndexFile
from gpuimg.locking.settings import Settings, read_settings
from gpuimg.locking.sources import ARCHIVE_SUFFIX, Declared, Source, settle
from gpuimg.locking.variables import with_variables
from gpuimg.network import TIMEOUT_SECONDS, Session, cause_of

PARALLEL_REQUESTS = 6
CHUNK_BYTES = 1 << 18
_FORBIDDEN = requests.codes.forbidden
MIRROR_ADVICE = (
    "Check the network and proxy, or name a mirror in GPUIMG_PYPI or GPUIMG_CONDA_FORGE."
)

Item = TypeVar("Item")
Result = TypeVar("Result")


class NotOfferedError(ServiceError):
    """Every source answered, and none lists the file."""


class Indexes:
    def __init__(self, settings: Settings | None = None) -> None:
        self._settings, self._mutex = settings, threading.Lock()
        self.session = _Session(lambda: self.settings)
        self._listings: dict[tuple[str, Source], list[IndexFile]] = {}
        self._flat: dict[Source, list[IndexFile]] = {}
        self._front_pages: dict[Source, set[str]] = {}
        self._written: dict[str | None, Source] = {}  # by origin
        self._refusing: dict[str, list[Source]] = {}  # by project

    @property
    def settings(self) -> Settings:
        """Read when first needed, since asking pip takes longer than a command that downloads nothing."""
        with self._mutex:
            self._settings = self._settings or read_settings()
            return self._settings

    def add_others(self, sources: Iterable[Source]) -> None:
        """A project's indexes, files and repositories, as it writes them. Its lock names them without their logins."""
        self._written |= {source.origin: source for source in sources}

    def source_of(self, package: Package) -> Source:
        """As the project writes it. A lock alone cannot ask for a variable, or for a file of this machine."""
        assert package.origin is not None
        if written := self._written.get(address_name(package.origin)):
            return written
        if "${" in package.origin or (
            package.origin.startswith("file:") and package.index != "git"
        ):
            origin = address_name(package.origin)
            raise InputError(
                f"{package.name} comes from {origin}, which only its project can open. Build it there."
            )
        return Source(package.origin, is_flat=package.index == "links")

    def project_files(self, project: str, index: str | None = None) -> list[IndexFile]:
        """What the index offers of a project. By default, what this machine's sources settle on."""
        if index:
            return self.listing(project, Source(index))
        return [file for offer in settle(project, Declared(), self) for file in offer.files]

    def dated_files(self, project: str) -> list[IndexFile]:
        """From any of this machine's sources, so only to read their dates."""
        sources = (self.settings.main, *self.settings.others)
        return [
            file for source in sources for file in self.listing(project, source) if file.upload_time
        ]

    def tells_dates(self) -> bool:
        return bool(self.dated_files("pip"))

    def listing(self, project: str, source: Source) -> list[IndexFile]:
        """Raises where the source gives no answer. `settle` says whether its files may be taken."""
        key = canonicalize_name(project), source
        if key not in self._listings:
            try:
                self._listings[key] = self._look_up(*key)
            except (OSError, ValueError) as error:
                cause = str(error) if isinstance(error, pages.NoListError) else cause_of(error)
                advice = (
                    MIRROR_ADVICE if source == self.settings.main else _unsettled_advice(source)
                )
                raise ServiceError(
                    f"Cannot look up {project} at {source}: {cause}\n{advice}"
                ) from None
        return self._listings[key]

    def has_refused(self, project: str) -> bool:
        return project in self._refusing

    def refusals(self, project: str) -> str:
        """To follow a statement that something is missing, which it may not be."""
        refusing = " and ".join(
            dict.fromkeys(source.label for source in self._refusing.get(project, ()))
        )
        return (
            f" ({refusing} answered HTTP 403, which may also mean a wrong login)"
            if refusing
            else ""
        )

    def confirm_answer(self, project: str, source: Source) -> None:
        """An index on S3, such as PyTorch's, answers 403 for what it lacks. Its front page shows whether that is so."""
        if source not in self._refusing.get(project, ()):
            return
        if source not in self._front_pages:
            try:
                self._front_pages[source] = pages.read_project_names(
                    self._get(source, "", "text/html")
                )
            except (OSError, ValueError):
                self._front_pages[source] = set()
        if not self._front_pages[source] or project in self._front_pages[source]:
            raise ServiceError(
                f"{source} refuses to say what it has of {project} (HTTP 403).\n{_unsettled_advice(source)} "
                "If it answers so for all that it lacks, name it only under `package_indexes`, for its own packages."
            )

    def locate(self, package: Package) -> tuple[Source, IndexFile]:
        """The lock's hash settles which file it is, so a source that fails need not stop the others."""
        if package.index.startswith("conda-forge/"):
            url = f"{self.settings.conda_forge}{package.index.removeprefix('conda-forge/')}/{package.file}"
            return self.settings.channel, IndexFile(package.file, url)
        if package.index == "git":
            raise InputError(
                f"{package.name} comes from git, which a Dockerfile cannot check. Use `gpuimg build`."
            )
        if package.index == "url":
            return (source := self.source_of(package)), self.file_of(source)
        sources = (
            [self.source_of(package)]
            if package.origin
            else [self.settings.main, *self.settings.others]
        )
        failures, namesakes = [], []
        for source in sources:
            try:
                files = [
                    file
                    for file in self.listing(package.name, source)
                    if file.filename == package.file
                ]
            except ServiceError as error:
                failures.append(error)
                continue
            for file in files:
                if file.hashes.get("sha256") == package.sha256:
                    return source, file
                namesakes.append((source, file))
        if namesakes:
            return min(namesakes, key=lambda pair: "sha256" in pair[1].hashes)
        if failures:
            raise failures[0]
        raise NotOfferedError(
            f"{sources[0]} does not offer {package.file}{self.refusals(package.name)}.\n{MIRROR_ADVICE}"
        )

    def file_of(self, source: Source) -> IndexFile:
        """Of a source that is one file."""
        if source.path is None:
            return pages.file_at(reachable(source))
        return _within_edge(pages.file_at(source.path.as_uri()), source)

    def sha256(self, file: IndexFile) -> str:
        """A folder, or a server's plain listing of one, states no hashes."""
        if "sha256" not in file.hashes:
            digest, size = hashlib.sha256(), 0
            for chunk in self.chunks(file):
                digest.update(chunk)
                size += len(chunk)
            file.hashes, file.size = {"sha256": digest.hexdigest()}, size
        return file.hashes["sha256"]

    def chunks(self, file: IndexFile) -> Iterator[bytes]:
        """The content of a file whose hash is not known yet."""
        if file.path:
            if not file.path.is_file():
                raise InputError(
                    f"There is no file {file.path}. Put it there, or name another source for its package."
                )
            with file.path.open("rb") as content:
                yield from iter(lambda: content.read(CHUNK_BYTES), b"")
            return
        headers = {"Accept-Encoding": "identity"}
        try:
            with self.session.get(
                file.url, headers=headers, stream=True, timeout=TIMEOUT_SECONDS
            ) as response:
                response.raise_for_status()
                yield from response.iter_content(CHUNK_BYTES)
        except requests.RequestException as error:
            cause = f"Cannot download {file.filename} from {hosts_only(address_name(file.url))}: {cause_of(error)}"
            raise ServiceError(f"{cause}\nCheck the address, the login and the network.") from None

    def _look_up(self, project: str, source: Source) -> list[IndexFile]:
        if source.is_flat:
            if source not in self._flat:
                self._flat[source] = self._links(source)
            return [
                _within_edge(file, source) for file in pages.files_of(project, self._flat[source])
            ]
        if source.path:
            return _in_local_index(source.path, project)
        try:
            return pages.read_page(self._get(source, f"{project}/", pages.ACCEPT), project)
        except requests.HTTPError as error:
            status = error.response.status_code if error.response is not None else None
            if status == _FORBIDDEN:
                self._refusing.setdefault(project, []).append(source)
            elif status != requests.codes.not_found:
                raise
            elif error.response is not None and not pages.is_page_of(project, error.response.url):
                raise pages.NoListError(
                    "it redirects to a missing page, which may be for signing in"
                ) from None
            return []

    def _links(self, source: Source) -> list[IndexFile]:
        if source.path:
            return pages.read_local(source.path)
        if ARCHIVE_SUFFIX.search(address_name(source.address)):
            return [self.file_of(source)]
        return pages.read_links(self._get(source, "", "text/html"))

    def _get(self, source: Source, page: str, accept: str) -> requests.Response:
        address, _, query = reachable(source).partition("?")
        self.session.remember_login(address)
        if not source.is_flat:
            address = f"{address.rstrip('/')}/{page}"
        response = self.session.get(
            address, params=query, headers={"Accept": accept}, timeout=TIMEOUT_SECONDS
        )
        response.raise_for_status()
        return response


def reachable(source: Source) -> str:
    """With the values of the variables that the project writes in it."""
    return source.address if source.setting else with_variables(source.address)


def _unsettled_advice(source: Source) -> str:
    named_in = source.place or source.setting
    return (
        "No other source's package is taken in its place. Correct the address or the login, which ~/.netrc can hold. "
        f"If that source is no longer needed, remove it{f' from {named_in}' if named_in else ''}."
    )


def _in_local_index(index: Path, project: str) -> list[IndexFile]:
    if not index.is_dir():
        raise pages.NoListError("there is no such folder")
    listed = next(filter(Path.exists, [index / project / "index.html", index / project]), None)
    return pages.files_of(project, pages.read_local(listed)) if listed else []


def _within_edge(file: IndexFile, source: Source) -> IndexFile:
    """A link may lead elsewhere than the folder that was agreed to."""
    if file.path and source.edge and not is_within_edge(file.path, source.edge):
        raise InputError(
            f"{file.filename} of {source} leads out of {source.edge}. Put the file itself there."
        )
    return file


def in_parallel(request: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """The first failure, or Ctrl-C, ends it at once. An executor would wait for each stalled request."""
    with ThreadPool(PARALLEL_REQUESTS) as pool:
        results = dict(
            pool.imap_unordered(lambda index: (index, request(items[index])), range(len(items)))
        )
    return [results[index] for index in range(len(items))]


def index_failure(cause: str) -> ServiceError:
    return ServiceError(f"{cause}\n{MIRROR_ADVICE}")


class _Session(Session):
    def __init__(self, settings: Callable[[], Settings]) -> None:
        super().__init__()
        self._settings = settings
        self._logins: dict[tuple[str, str], tuple[str, str]] = {}

    def merge_environment_settings(
        self, url: Any, proxies: Any, stream: Any, verify: Any, cert: Any
    ) -> Any:
        """Given here, the tools' own settings win over the usual variables, as they do in those tools."""
        settings = self._settings()
        route = (
            settings.conda
            if address_name(url).startswith(address_name(settings.conda_forge))
            else settings.pip
        )
        proxies = {} if should_bypass_proxies(url, None) else dict(route.proxies)
        verify = route.verifies(url) and route.ca_bundle
        if verify is False:
            warnings.filterwarnings(
                "ignore", "Unverified HTTPS request"
            )  # the user has asked for it
        return super().merge_environment_settings(url, proxies, stream, verify, cert)

    def remember_login(self, address: str) -> None:
        """As in pip, it serves for the whole host, since an index may link to its files by their full addresses."""
        if any(login := _login_in(address)):
            self._logins[_host_of(address)] = login

    def prepare_request(self, request: requests.Request) -> requests.PreparedRequest:
        own = _login_in(request.url)
        request.auth = request.auth or (
            own if any(own) else self._logins.get(_host_of(request.url))
        )
        return super().prepare_request(request)


def _login_in(address: str) -> tuple[str, str]:
    """A token may stand alone, which requests would take for no login."""
    parts = urlsplit(address)
    return unquote(parts.username or ""), unquote(parts.password or "")


def _host_of(address: str) -> tuple[str, str]:
    parts = urlsplit(address)
    return parts.scheme, parts.netloc.rpartition("@")[2]
