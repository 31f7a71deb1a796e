"""Requirements that name a git repository or a file's address."""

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
from gpuimg.project.locking.addresses import is_git, split_url
from gpuimg.project.requirements import Entry
from gpuimg.project.tree import UnreadableError


def fetch_direct(entry: Entry, source: Source, date: datetime.date, indexes: Indexes) -> Package:
    """Puts the file in the package cache. Its name and version are placeholders until its metadata is read."""
    _, revision, fragment = split_url(entry) if entry.url else ("", None, {})
    if source.path and not source.path.is_file():
        cause = f"there is no file {source.path}. Put it there, or name another source for it under `packages`."
        raise UnreadableError(entry.place, cause)
    file = re.sub(
        r"[^\w.+!-]",
        "_",
        unquote(posixpath.basename(urlsplit(source.address).path.rstrip("/"))),
        flags=re.ASCII,
    )
    fields = {"name": "unread", "version": "0", "origin": source.origin}
    fields |= {"subdirectory": fragment["subdirectory"][0]} if "subdirectory" in fragment else {}
    with temporary_folder() as folder:
        if is_git(entry):
            commit = archive_revision(source, revision, date, folder / "file")
            fields |= {
                "index": "git",
                "commit": commit,
                "file": f"{file.removesuffix('.git')}-{commit[:12]}.tar",
            }
        else:
            say(f"Fetching {printable(str(source))}")
            download_unlocked(indexes.file_of(source), folder / "file", indexes)
            fields |= {"index": "url"}
        sha256 = sha256_of(folder / "file")
        if fragment.get("sha256", [sha256]) != [sha256] or sha256 not in (
            entry.checked_hashes or [sha256]
        ):
            raise UnreadableError(
                entry.place,
                f"the file's SHA-256 is {sha256}, not the one stated. Check the address.",
            )
        # Hosts give every repository's archive the same few names, such as master.zip.
        fields.setdefault("file", file if file.endswith(".whl") else f"{sha256[:12]}-{file}")
        try:
            return move_to_cache(folder / "file", **fields)
        except msgspec.ValidationError as error:
            raise UnreadableError(
                entry.place, f"no lock can state this address: {error}. Correct it."
            ) from error
