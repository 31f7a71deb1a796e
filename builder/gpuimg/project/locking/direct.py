"""Fetches the requirements that name a git repository or a file's address."""

import datetime
import posixpath
import re
from urllib.parse import unquote, urlsplit

import msgspec

from gpuimg.cache.folders import temporary_folder
from gpuimg.console import printable, say
from gpuimg.locking.fetch import download_unlocked, move_to_cache, sha256_of
from gpuimg.locking.git import archive_revision
from gpuimg.locking.indexes import Indexes
from gpuimg.locking.lock import Package
from gpuimg.locking.sources import Source
from gpuimg.project.locking.requirement_sources import RequirementUrl, is_git, split_url
from gpuimg.project.requirements import RequirementEntry
from gpuimg.project.tree import UnreadableError


def fetch_direct(
    entry: RequirementEntry, source: Source, date: datetime.date, indexes: Indexes
) -> Package:
    """Put a requirement's file, or an archive of its git repository, in the package cache.

    The package's name and version are placeholders until its metadata is read.
    """
    url = split_url(entry) if entry.url else RequirementUrl("", None, {})
    if source.path and not source.path.is_file():
        cause = (
            f"there is no file {source.path}. "
            "Put it there, or name another source for it under `packages`."
        )
        raise UnreadableError(entry.place, cause)
    name = _file_name(source)
    fields = {"name": "unread", "version": "0", "origin": source.origin}
    if "subdirectory" in url.fragment:
        fields["subdirectory"] = url.fragment["subdirectory"][0]
    with temporary_folder() as folder:
        path = folder / "file"
        if is_git(entry):
            commit = archive_revision(source, url.revision, date, path)
            _check_hash(entry, url, sha256_of(path))
            file = f"{name.removesuffix('.git')}-{commit[:12]}.tar"
            fields |= {"index": "git", "commit": commit, "file": file}
        else:
            say(f"Fetching {printable(str(source))}")
            download_unlocked(indexes.file_of(source), path, indexes)
            sha256 = sha256_of(path)
            _check_hash(entry, url, sha256)
            # Hosts give every repository's archive the same few names, such as master.zip.
            file = name if name.endswith(".whl") else f"{sha256[:12]}-{name}"
            fields |= {"index": "url", "file": file}
        try:
            return move_to_cache(path, **fields)
        except msgspec.ValidationError as error:
            raise UnreadableError(
                entry.place, f"no lock can state this address: {error}. Correct it."
            ) from error


def _file_name(source: Source) -> str:
    """Return the last part of the address, in characters that are safe in a file's name."""
    name = unquote(posixpath.basename(urlsplit(source.address).path.rstrip("/")))
    return re.sub(r"[^\w.+!-]", "_", name, flags=re.ASCII)


def _check_hash(entry: RequirementEntry, url: RequirementUrl, sha256: str) -> None:
    """Refuse a file whose hash is not the one in `#sha256=`, or among those of `--hash`."""
    fits_url = "sha256" not in url.fragment or url.fragment["sha256"] == [sha256]
    fits_options = not entry.checked_hashes or sha256 in entry.checked_hashes
    if not (fits_url and fits_options):
        cause = f"the file's SHA-256 is {sha256}, not the one stated. Check the address."
        raise UnreadableError(entry.place, cause)
