"""Requirements that name a git repository or a file's address."""

import datetime
import hashlib
import posixpath
import re
import shutil
from pathlib import Path
from urllib.parse import unquote, urlsplit

import msgspec
import requests

from gpuimg.cache.folders import temporary_folder
from gpuimg.console import printable, say, without_logins
from gpuimg.errors import ServiceError
from gpuimg.locking.fetch import cached_path
from gpuimg.locking.git import archive_revision
from gpuimg.locking.indexes import TIMEOUT_SECONDS, Indexes
from gpuimg.locking.lock import Package
from gpuimg.project.locking.addresses import is_git, origin_of, split_url
from gpuimg.project.requirements import Entry
from gpuimg.project.tree import UnreadableError


def fetch_direct(entry: Entry, date: datetime.date, indexes: Indexes) -> Package:
    """Puts the file in the package cache. Its name and version are placeholders until its metadata is read."""
    address, revision, fragment = split_url(entry)
    file = re.sub(r"[^\w.+!-]", "_", unquote(posixpath.basename(urlsplit(address).path.rstrip("/"))), flags=re.ASCII)
    fields = {"name": "unread", "version": "0", "origin": origin_of(address)}
    fields |= {"subdirectory": fragment["subdirectory"][0]} if "subdirectory" in fragment else {}
    with temporary_folder() as folder:
        if is_git(entry):
            commit = archive_revision(address, revision, date, folder / "file")
            fields |= {"index": "git", "commit": commit, "file": f"{file.removesuffix('.git')}-{commit[:12]}.tar"}
        else:
            _download(address, folder / "file", indexes)
            fields |= {"index": "url"}
        content = (folder / "file").read_bytes()
        sha256 = hashlib.sha256(content).hexdigest()
        if fragment.get("sha256", [sha256]) != [sha256]:
            raise UnreadableError(
                entry.place, f"the file's SHA-256 is {sha256}, not the one stated. Check the address."
            )
        # Hosts give every repository's archive the same few names, such as master.zip.
        fields.setdefault("file", file if file.endswith(".whl") else f"{sha256[:12]}-{file}")
        try:
            package = msgspec.convert(fields | {"size": len(content), "sha256": sha256}, Package)
        except msgspec.ValidationError as error:
            raise UnreadableError(entry.place, f"no lock can state this address: {error}. Correct it.") from error
        cached_path(package).parent.mkdir(parents=True, exist_ok=True)
        shutil.move(folder / "file", cached_path(package))
    return package


def _download(address: str, path: Path, indexes: Indexes) -> None:
    say(f"Fetching {printable(without_logins(address))}")
    try:
        response = indexes.session.get(address, headers={"Accept-Encoding": "identity"}, timeout=TIMEOUT_SECONDS)
        response.raise_for_status()
    except requests.RequestException as error:
        cause = printable(without_logins(f"Cannot download {address}: {error}"))
        raise ServiceError(f"{cause}\nCheck the address and the network.") from error
    path.write_bytes(response.content)
