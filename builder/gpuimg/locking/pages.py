"""Reads what a source lists: an index's page for a project, a page of links, or a folder.

An index answers in JSON (PEP 691) or HTML (PEP 503). pypi-simple reads only the HTML here, because
over a page of thousands of files it takes far longer than msgspec.
"""

import datetime
import posixpath
import re
from pathlib import Path
from urllib.parse import quote, unquote, urljoin, urlsplit

import msgspec
import requests
from packaging.utils import canonicalize_name

from gpuimg.locking.sources import ARCHIVE_SUFFIX

ACCEPT = (
    "application/vnd.pypi.simple.v1+json, "
    "application/vnd.pypi.simple.v1+html;q=0.2, text/html;q=0.01"
)

# What marks an HTML page as an index's page for a project, even if it lists no file.
_PROJECT_PAGE = re.compile(r"pypi:repository-version|links for ", re.IGNORECASE)
_NO_LIST = "its answer is no list of files, and may be a sign-in page"


class NoListError(ValueError):
    """Reports that a source's answer is no list of files.

    The message holds nothing of the answer, which may repeat the address.
    """


class IndexFile(msgspec.Struct, rename="kebab", gc=False):
    """Describes one file that a source lists, with the fields of PEP 691."""

    filename: str
    link: str = msgspec.field(name="url")
    hashes: dict[str, str] = {}
    requires_python: str | None = None
    size: int | None = None
    upload_time: datetime.datetime | None = None
    yanked: bool | str | None = False
    core_metadata: bool | dict[str, str] | None = False  # it is served beside the file
    # Not from the index:
    page: str = ""  # the address of the list that links to it
    version: str | None = None  # None for what is neither a wheel nor a source archive

    @property
    def url(self) -> str:
        """Return the file's full address, without the hash at its end."""
        return urljoin(self.page, self.link).partition("#")[0]

    @property
    def path(self) -> Path | None:
        """Return the file's path, if it is on this machine. Only a local list can name one."""
        is_local = self.page.startswith("file:") and self.url.startswith("file:")
        return Path(unquote(urlsplit(self.url).path)) if is_local else None

    @property
    def is_wheel(self) -> bool:
        return self.filename.endswith(".whl")


class _Page(msgspec.Struct):
    files: list[IndexFile]


def read_page(response: requests.Response, project: str) -> list[IndexFile]:
    """Return the files on an index's page for one project."""
    if "json" in response.headers.get("Content-Type", ""):
        try:
            files = msgspec.json.decode(response.content, type=_Page).files
        except msgspec.DecodeError:
            raise NoListError(_NO_LIST) from None
        for file in files:
            file.page = response.url
            file.version = _version_in(file.filename, project)
        return files
    html = _text_of(response)
    files = files_of(project, _links(html, response.url))
    if not files and not _PROJECT_PAGE.search(html):
        raise NoListError(_NO_LIST)
    return files


def is_page_of(project: str, url: str) -> bool:
    """Tell whether an address is that of the project's page on some index.

    An index may redirect to another spelling of the name, or to another index.
    """
    path = urlsplit(url).path.removesuffix("index.html").rstrip("/")
    return canonicalize_name(_last_part(path)) == project


def read_links(response: requests.Response) -> list[IndexFile]:
    """Return the archives on a page that links to the files of all its packages."""
    linked = _links(_text_of(response), response.url)
    files = [file for file in linked if ARCHIVE_SUFFIX.search(file.filename)]
    if not files:
        raise NoListError(_NO_LIST)
    return files


def read_project_names(response: requests.Response) -> set[str]:
    """Return the projects on an index's front page, where each link leads to the one it names."""
    from pypi_simple import RepositoryPage

    html = _text_of(response)
    if re.search(r"<(form|input)\b", html, re.IGNORECASE):
        return set()  # it may be a sign-in page
    names: set[str] = set()
    for link in RepositoryPage.from_html(html, response.url).links:
        name = canonicalize_name(link.text.strip("/"))
        if name == canonicalize_name(_last_part(link.url.rstrip("/"))):
            names.add(name)
    return names


def read_local(path: Path) -> list[IndexFile]:
    """Return the files in a folder of archives, on a page of links, or of one archive."""
    if path.is_dir():
        page = f"{path.as_uri()}/"
        return [
            IndexFile(file.name, quote(file.name), page=page) for file in sorted(path.iterdir())
        ]
    if not path.is_file():
        raise NoListError("there is no such folder or file")
    if ARCHIVE_SUFFIX.search(path.name):
        return [file_at(path.as_uri())]
    return _links(path.read_text(encoding="utf-8", errors="replace"), path.as_uri())


def file_at(url: str) -> IndexFile:
    """Return the file at an address that no list links to."""
    return IndexFile(_last_part(url), url, page=url)


def files_of(project: str, files: list[IndexFile]) -> list[IndexFile]:
    """Return the files that are named after the project, and set their versions."""
    words = map(re.escape, canonicalize_name(project).split("-"))
    start = re.compile("[-_.]+".join(words) + r"-v?\d", re.IGNORECASE)
    own = [file for file in files if start.match(file.filename)]
    for file in own:
        file.version = _version_in(file.filename, project)
    return own


def _text_of(response: requests.Response) -> str:
    return response.content.decode(errors="replace")


def _links(html: str, page: str) -> list[IndexFile]:
    """Return every file that an HTML page links to. `page` is the page's own address."""
    from pypi_simple import DistributionPackage, RepositoryPage, UnsupportedRepoVersionError

    try:
        links = RepositoryPage.from_html(html, page).links
    except UnsupportedRepoVersionError as error:
        raise NoListError(
            f"it answers in version {error.declared_version} of the index's format"
        ) from None
    files = []
    for linked in map(DistributionPackage.from_link, links):
        name = _last_part(linked.url)  # as in pip, since a link's text may hold its folder too
        file = IndexFile(
            filename=name if ARCHIVE_SUFFIX.search(name) else linked.filename,
            link=linked.url,
            hashes=linked.digests,
            requires_python=linked.requires_python,
            yanked=linked.is_yanked,
            core_metadata=linked.has_metadata,
            page=page,
        )
        files.append(file)
    return files


def _last_part(url: str) -> str:
    return unquote(posixpath.basename(urlsplit(url).path))


def _version_in(filename: str, project: str) -> str | None:
    """Return the version in the name of a wheel or source archive, or None for another file."""
    if filename.endswith(".whl"):
        return filename.partition("-")[2].partition("-")[0]
    suffix = ARCHIVE_SUFFIX.search(filename)
    return filename[len(project) + 1 : suffix.start()] if suffix else None
