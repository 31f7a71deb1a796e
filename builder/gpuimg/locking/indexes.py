"""Asks the sources what they list, and finds where a locked file is today, on any mirror."""

import hashlib
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from multiprocessing.pool import ThreadPool
from pathlib import Path
from typing import NamedTuple, TypeVar

import requests
from packaging.utils import canonicalize_name

from gpuimg.addresses import address_name, hosts_only
from gpuimg.errors import InputError, ServiceError
from gpuimg.locking import pages
from gpuimg.locking.index_session import IndexSession
from gpuimg.locking.lock import Package
from gpuimg.locking.pages import IndexFile
from gpuimg.locking.settings import Settings, read_settings
from gpuimg.locking.sources import ARCHIVE_SUFFIX, DeclaredSources, Source, choose_offers
from gpuimg.locking.variables import with_variables
from gpuimg.network import TIMEOUT_SECONDS, cause_of
from gpuimg.untrusted_paths import is_safely_inside

PARALLEL_REQUESTS = 6
CHUNK_BYTES = 1 << 18
MIRROR_ADVICE = (
    "Check the network and proxy, or name a mirror in GPUIMG_PYPI or GPUIMG_CONDA_FORGE."
)

Item = TypeVar("Item")
Result = TypeVar("Result")


class NotOfferedError(ServiceError):
    """Reports that every source answered, and none lists the file."""


class LocatedFile(NamedTuple):
    """Holds where a locked package can be had today."""

    source: Source
    file: IndexFile


class Indexes:
    """Asks the sources of packages, and remembers their answers for the rest of the command.

    A `project` here is the index's word for a package's name, and "the project" is the user's.
    """

    def __init__(self, settings: Settings | None = None) -> None:
        self._settings = settings
        self._settings_mutex = threading.Lock()
        self.session = IndexSession(lambda: self.settings)
        self._listings: dict[tuple[str, Source], list[IndexFile]] = {}  # by project and source
        self._flat_listings: dict[Source, list[IndexFile]] = {}  # all the files of a flat source
        self._front_pages: dict[Source, set[str]] = {}  # the projects that each names
        self._project_sources: dict[str | None, Source] = {}  # by origin
        self._refusing: dict[str, list[Source]] = {}  # those that answered 403, by project

    @property
    def settings(self) -> Settings:
        """Return this machine's settings. They are read when first needed, since that is slow."""
        with self._settings_mutex:
            self._settings = self._settings or read_settings()
            return self._settings

    def add_sources(self, sources: Iterable[Source]) -> None:
        """Take note of the project's indexes, files and repositories, as it writes them.

        Its lock names them without their logins, which downloading needs.
        """
        self._project_sources |= {source.origin: source for source in sources}

    def source_of(self, package: Package) -> Source:
        """Return the source of a package that has an `origin`, as the project writes it.

        A lock alone cannot ask for a variable, or for a file of this machine.
        """
        assert package.origin is not None
        origin = address_name(package.origin)
        if origin in self._project_sources:
            return self._project_sources[origin]
        is_local_file = package.origin.startswith("file:") and package.index != "git"
        if is_local_file or "${" in package.origin:
            raise InputError(
                f"{package.name} comes from {origin}, which only its project can open. "
                "Build it there."
            )
        return Source(package.origin, is_flat=package.index == "links")

    def project_files(self, project: str, index: str | None = None) -> list[IndexFile]:
        """Return a project's files on that index, or else on this machine's source for it."""
        if index:
            return self.listing(project, Source(index))
        files = []
        for offer in choose_offers(project, DeclaredSources(), self):
            files += offer.files
        return files

    def dated_files(self, project: str) -> list[IndexFile]:
        """Return a project's files that have a date, from all of this machine's sources.

        Use them only for their dates, since some may be a stranger's.
        """
        files = []
        for source in (self.settings.main, *self.settings.others):
            files += [file for file in self.listing(project, source) if file.upload_time]
        return files

    def tells_dates(self) -> bool:
        """Tell whether this machine's sources say when each file was uploaded."""
        return bool(self.dated_files("pip"))

    def listing(self, project: str, source: Source) -> list[IndexFile]:
        """Return what one source lists of a project, or raise if it gives no answer.

        `choose_offers` says whether those files may be taken.
        """
        key = canonicalize_name(project), source
        if key not in self._listings:
            try:
                self._listings[key] = self._look_up(*key)
            except (OSError, ValueError) as error:
                cause = str(error) if isinstance(error, pages.NoListError) else cause_of(error)
                is_main = source == self.settings.main
                advice = MIRROR_ADVICE if is_main else _no_answer_advice(source)
                raise ServiceError(
                    f"Cannot look up {project} at {source}: {cause}\n{advice}"
                ) from None
        return self._listings[key]

    def has_refused(self, project: str) -> bool:
        """Tell whether any source has answered HTTP 403 for the project."""
        return project in self._refusing

    def refusals(self, project: str) -> str:
        """Return a remark on the sources that answered 403 for the project, or an empty text.

        It follows a statement that something is missing, which may then be untrue.
        """
        labels = dict.fromkeys(source.label for source in self._refusing.get(project, ()))
        if not labels:
            return ""
        return f" ({' and '.join(labels)} answered HTTP 403, which may also mean a wrong login)"

    def confirm_answer(self, project: str, source: Source) -> None:
        """Refuse to go on if the source answered 403 for a project that it may have.

        An index on S3, such as PyTorch's, answers 403 for what it lacks. Its front page shows
        whether that is so.
        """
        if source not in self._refusing.get(project, ()):
            return
        listed = self._front_page(source)
        if not listed or project in listed:
            raise ServiceError(
                f"{source} refuses to say what it has of {project} (HTTP 403).\n"
                f"{_no_answer_advice(source)} If it answers so for all that it lacks, "
                "name it only under `package_indexes`, for its own packages."
            )

    def _front_page(self, source: Source) -> set[str]:
        """Return the projects that the index's front page names, or none if it cannot be read."""
        if source not in self._front_pages:
            try:
                names = pages.read_project_names(self._get(source, "", "text/html"))
            except (OSError, ValueError):
                names = set()
            self._front_pages[source] = names
        return self._front_pages[source]

    def locate(self, package: Package) -> LocatedFile:
        """Find where a locked package can be downloaded."""
        if package.index.startswith("conda-forge/"):
            platform = package.index.removeprefix("conda-forge/")
            url = f"{self.settings.conda_forge}{platform}/{package.file}"
            return LocatedFile(self.settings.channel, IndexFile(package.file, url))
        if package.index == "git":
            raise InputError(
                f"{package.name} comes from git, which a Dockerfile cannot check. "
                "Use `gpuimg build`."
            )
        if package.index == "url":
            source = self.source_of(package)
            return LocatedFile(source, self.file_of(source))
        if package.origin:
            return self._find_listed(package, [self.source_of(package)])
        return self._find_listed(package, [self.settings.main, *self.settings.others])

    def _find_listed(self, package: Package, sources: list[Source]) -> LocatedFile:
        """Find the package's file in the first source that lists it with the lock's hash.

        That hash settles which file it is, so a source that fails need not stop the others.
        """
        failures = []
        same_name = []
        for source in sources:
            try:
                listed = self.listing(package.name, source)
            except ServiceError as error:
                failures.append(error)
                continue
            for file in listed:
                if file.filename != package.file:
                    continue
                if file.hashes.get("sha256") == package.sha256:
                    return LocatedFile(source, file)
                same_name.append(LocatedFile(source, file))
        if same_name:
            # One that states no hash may yet be right. The download checks it either way.
            without_hash = [found for found in same_name if "sha256" not in found.file.hashes]
            return (without_hash or same_name)[0]
        if failures:
            raise failures[0]
        raise NotOfferedError(
            f"{sources[0]} does not offer {package.file}{self.refusals(package.name)}.\n"
            f"{MIRROR_ADVICE}"
        )

    def file_of(self, source: Source) -> IndexFile:
        """Return the file of a source that is one file."""
        if source.path is None:
            return pages.file_at(with_variables_filled(source))
        return _refuse_link_out(pages.file_at(source.path.as_uri()), source)

    def sha256(self, file: IndexFile) -> str:
        """Return a file's SHA-256, and download the file if its source states none.

        A folder, or a server's plain listing of one, states no hashes.
        """
        if "sha256" not in file.hashes:
            digest = hashlib.sha256()
            size = 0
            for chunk in self.chunks(file):
                digest.update(chunk)
                size += len(chunk)
            file.hashes = {"sha256": digest.hexdigest()}
            file.size = size
        return file.hashes["sha256"]

    def chunks(self, file: IndexFile) -> Iterator[bytes]:
        """Yield the content of a file whose hash is not known yet."""
        if file.path:
            if not file.path.is_file():
                raise InputError(
                    f"There is no file {file.path}. Put it there, "
                    "or name another source for its package."
                )
            with file.path.open("rb") as content:
                while chunk := content.read(CHUNK_BYTES):
                    yield chunk
            return
        headers = {"Accept-Encoding": "identity"}
        try:
            with self.session.get(
                file.url, headers=headers, stream=True, timeout=TIMEOUT_SECONDS
            ) as response:
                response.raise_for_status()
                yield from response.iter_content(CHUNK_BYTES)
        except requests.RequestException as error:
            host = hosts_only(address_name(file.url))
            raise ServiceError(
                f"Cannot download {file.filename} from {host}: {cause_of(error)}\n"
                "Check the address, the login and the network."
            ) from None

    def _look_up(self, project: str, source: Source) -> list[IndexFile]:
        """Ask a source for a project's files. HTTP 403 and 404 both give none, but 403 is noted."""
        if source.is_flat:
            if source not in self._flat_listings:
                self._flat_listings[source] = self._flat_listing(source)
            files = pages.files_of(project, self._flat_listings[source])
            return [_refuse_link_out(file, source) for file in files]
        if source.path:
            return _in_local_index(source.path, project)
        try:
            return pages.read_page(self._get(source, f"{project}/", pages.ACCEPT), project)
        except requests.HTTPError as error:
            response = error.response
            if response is None:
                raise
            if response.status_code == requests.codes.forbidden:
                self._refusing.setdefault(project, []).append(source)
                return []
            if response.status_code != requests.codes.not_found:
                raise
            if not pages.is_page_of(project, response.url):
                raise pages.NoListError(
                    "it redirects to a missing page, which may be for signing in"
                ) from None
            return []

    def _flat_listing(self, source: Source) -> list[IndexFile]:
        """Return all the files of a source that is one page, folder or file."""
        if source.path:
            return pages.read_local(source.path)
        if ARCHIVE_SUFFIX.search(address_name(source.address)):
            return [self.file_of(source)]
        return pages.read_links(self._get(source, "", "text/html"))

    def _get(self, source: Source, page: str, accept: str) -> requests.Response:
        """Request a page of a source, with the source's login and query."""
        address, _, query = with_variables_filled(source).partition("?")
        self.session.remember_login(address)
        if not source.is_flat:
            address = f"{address.rstrip('/')}/{page}"
        response = self.session.get(
            address, params=query, headers={"Accept": accept}, timeout=TIMEOUT_SECONDS
        )
        response.raise_for_status()
        return response


def with_variables_filled(source: Source) -> str:
    """Return the source's address, with the variables that the project writes in it filled in."""
    return source.address if source.setting else with_variables(source.address)


def _no_answer_advice(source: Source) -> str:
    named_in = source.place or source.setting
    where = f" from {named_in}" if named_in else ""
    return (
        "No other source's package is taken in its place. "
        "Correct the address or the login, which ~/.netrc can hold. "
        f"If that source is no longer needed, remove it{where}."
    )


def _in_local_index(index: Path, project: str) -> list[IndexFile]:
    """Return a project's files from a folder that is laid out as an index."""
    if not index.is_dir():
        raise pages.NoListError("there is no such folder")
    for listing in (index / project / "index.html", index / project):
        if listing.exists():
            return pages.files_of(project, pages.read_local(listing))
    return []


def _refuse_link_out(file: IndexFile, source: Source) -> IndexFile:
    """Return the file, unless a link leads it out of the folder that the user agreed to."""
    if file.path and source.confined_to and not is_safely_inside(file.path, source.confined_to):
        raise InputError(
            f"{file.filename} of {source} leads out of {source.confined_to}. "
            "Put the file itself there."
        )
    return file


def in_parallel(request: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """Make the request for each item, several at a time, and return the results in order.

    The first failure, or Ctrl-C, ends it at once. An executor would wait for each stalled request.
    """

    def numbered_result(number: int) -> tuple[int, Result]:
        return number, request(items[number])

    numbers = range(len(items))
    with ThreadPool(PARALLEL_REQUESTS) as pool:
        results = dict(pool.imap_unordered(numbered_result, numbers))
    return [results[number] for number in numbers]


def index_failure(cause: str) -> ServiceError:
    """Return the error for an index that failed, with the advice to name a mirror."""
    return ServiceError(f"{cause}\n{MIRROR_ADVICE}")
