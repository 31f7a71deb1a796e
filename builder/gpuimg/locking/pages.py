"""What a source lists: an index's page for one project (PEP 691 and PEP 503), a page of links, or a folder.

pypi-simple reads only the HTML form here. Over a page of thousands of files, it takes far longer than msgspec.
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

ACCEPT = "application/vnd.pypi.simple.v1+json, application/vnd.pypi.simple.v1+html;q=0.2, text/html;q=0.01"

_PROJECT_PAGE = re.compile(r"pypi:repository-version|links for ", re.IGNORECASE)
_NO_LIST = "its answer is no list of files, and may be a sign-in page"


class NoListError(ValueError):
    """The message holds nothing of the answer, which may repeat the address."""


class IndexFile(msgspec.Struct, rename="kebab", gc=False):
    filename: str
    link: str = msgspec.field(name="url")
    hashes: dict[str, str] = {}
    requires_python: str | None = None
    size: int | None = None
    upload_time: datetime.datetime | None = None
    yanked: bool | str | None = False
    core_metadata: bool | dict[str, str] | None = False  # it is served beside the file
    # Not from the index:
    page: str = ""
    version: str | None = None  # None for what is neither a wheel nor a source archive

    @property
    def url(self) -> str:
        return urljoin(self.page, self.link).partition("#")[0]

    @property
    def path(self) -> Path | None:
        """Only a list on this machine can name a file of this machine."""
        is_local = self.page.startswith("file:") and self.url.startswith("file:")
        return Path(unquote(urlsplit(self.url).path)) if is_local else None

    @property
    def is_wheel(self) -> bool:
        return self.filename.endswith(".whl")


class _Page(msgspec.Struct):
    files: list[IndexFile]


def read_page(response: requests.Response, project: str) -> list[IndexFile]:
    if "json" in response.headers.get("Content-Type", ""):
        try:
            files = msgspec.json.decode(response.content, type=_Page).files
        except msgspec.DecodeError:
            raise NoListError(_NO_LIST) from None
        for file in files:
            file.page, file.version = response.url, _version_in(file.filename, project)
        return files
    html = _text_of(response)
    files = files_of(project, _links(html, response.url))
    if not files and not _PROJECT_PAGE.search(html):
        raise NoListError(_NO_LIST)
    return files


def is_page_of(project: str, url: str) -> bool:
    """An index may redirect to another spelling of the name, or to another index."""
    path = urlsplit(url).path.removesuffix("index.html").rstrip("/")
    return canonicalize_name(_last_part(path)) == project


def read_links(response: requests.Response) -> list[IndexFile]:
    """Of a page for all packages."""
    files = [
        file
        for file in _links(_text_of(response), response.url)
        if ARCHIVE_SUFFIX.search(file.filename)
    ]
    if not files:
        raise NoListError(_NO_LIST)
    return files


def read_project_names(response: requests.Response) -> set[str]:
    """Of an index's front page, where each link leads to the project that it names."""
    from pypi_simple import RepositoryPage

    html = _text_of(response)
    if re.search(r"<(form|input)\b", html, re.IGNORECASE):
        return set()
    links = RepositoryPage.from_html(html, response.url).links
    names = (
        (canonicalize_name(link.text.strip("/")), _last_part(link.url.rstrip("/")))
        for link in links
    )
    return {name for name, target in names if name == canonicalize_name(target)}


def read_local(path: Path) -> list[IndexFile]:
    """A folder of archives, a page of links, or one archive."""
    if path.is_dir():
        return [
            IndexFile(it.name, quote(it.name), page=f"{path.as_uri()}/")
            for it in sorted(path.iterdir())
        ]
    if not path.is_file():
        raise NoListError("there is no such folder or file")
    if ARCHIVE_SUFFIX.search(path.name):
        return [file_at(path.as_uri())]
    return _links(path.read_text(encoding="utf-8", errors="replace"), path.as_uri())


def file_at(url: str) -> IndexFile:
    return IndexFile(_last_part(url), url, page=url)


def files_of(project: str, files: list[IndexFile]) -> list[IndexFile]:
    """Those that are named after the project, with their versions."""
    words = map(re.escape, canonicalize_name(project).split("-"))
    start = re.compile("[-_.]+".join(words) + r"-v?\d", re.IGNORECASE)
    own = [file for file in files if start.match(file.filename)]
    for file in own:
        file.version = _version_in(file.filename, project)
    return own


def _text_of(response: requests.Response) -> str:
    return response.content.decode(errors="replace")


def _links(html: str, page: str) -> list[IndexFile]:
    from pypi_simple import DistributionPackage, RepositoryPage, UnsupportedRepoVersionError

    try:
        links = RepositoryPage.from_html(html, page).links
    except UnsupportedRepoVersionError as error:
        raise NoListError(
            f"it answers in version {error.declared_version} of the index's format"
        ) from None
    files = []
    for it in map(DistributionPackage.from_link, links):
        name = _last_part(it.url)  # as in pip, since a link's text may hold its folder too
        name = name if ARCHIVE_SUFFIX.search(name) else it.filename
        file = IndexFile(
            name, it.url, it.digests, it.requires_python, yanked=it.is_yanked, page=page
        )
        files.append(msgspec.structs.replace(file, core_metadata=it.has_metadata))
    return files


def _last_part(url: str) -> str:
    return unquote(posixpath.basename(urlsplit(url).path))


def _version_in(filename: str, project: str) -> str | None:
    if filename.endswith(".whl"):
        return filename.partition("-")[2].partition("-")[0]
    suffix = ARCHIVE_SUFFIX.search(filename)
    return filename[len(project) + 1 : suffix.start()] if suffix else None
