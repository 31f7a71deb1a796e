"""Lists the addresses in a project's files, and reads those of a git repository or one file."""

import re
from typing import NamedTuple
from urllib.parse import parse_qs, unquote, urlsplit

from gpuimg.locking.package_facts import TENSORFLOW, twin_name
from gpuimg.locking.sources import ARCHIVE_SUFFIX, Source
from gpuimg.project.declared import local_source
from gpuimg.project.inputs import Inputs
from gpuimg.project.requirements import RequirementEntry, with_ssh_scheme
from gpuimg.project.tree import UnreadableError


class RequirementUrl(NamedTuple):
    """Holds the parts of a requirement's URL."""

    address: str
    revision: str | None  # of a git repository
    fragment: dict[str, list[str]]  # its fields, such as `subdirectory` and `sha256`


def named_sources(inputs: Inputs) -> list[Source]:
    """Return the indexes, pages and folders that the project names."""
    return [*inputs.declared.sources, *filter(None, inputs.declared.by_package.values())]


def sources_in(inputs: Inputs) -> list[Source]:
    """Return every source that the project's files let gpuimg fetch from."""
    direct = [source_of(entry, inputs) for entry in direct_entries(inputs)]
    return named_sources(inputs) + direct


def direct_entries(inputs: Inputs) -> list[RequirementEntry]:
    """Return the requirements that may be fetched from an address of their own."""
    entries = []
    for entry in inputs.entries:
        if not (entry.url or entry.is_archive) or not entry.may_apply:
            continue
        if entry.name not in inputs.ignored and twin_name(entry.name or "") != TENSORFLOW:
            entries.append(entry)
    return entries


def source_of(entry: RequirementEntry, inputs: Inputs) -> Source:
    """Return where a requirement is fetched from, less its revision and fragment."""
    address = entry.path or split_url(entry).address
    if entry.path or (address.startswith("file:") and not is_git(entry)):
        return local_source(inputs.folder, address)
    return Source(address)


def is_git(entry: RequirementEntry) -> bool:
    """Tell whether a requirement names a git repository."""
    return (entry.url or "").lower().startswith(("git+", "git:"))


def split_url(entry: RequirementEntry) -> RequirementUrl:
    """Take a requirement's URL apart. Refuse one that names no git repository and no archive."""
    url = with_ssh_scheme(entry.url or "")
    # GitHub has switched the git protocol off.
    url = re.sub(r"^git://github\.com/", "https://github.com/", url.removeprefix("git+"))
    try:
        parts = urlsplit(url)
    except ValueError:
        raise UnreadableError(entry.place, "the address is not valid. Correct it.") from None
    path = parts.path
    revision = ""
    if is_git(entry):
        can_be_locked = parts.scheme in ("https", "http", "ssh", "git", "file")
        path, _, revision = path.partition("@")
    else:
        is_archive = bool(ARCHIVE_SUFFIX.search(path))
        can_be_locked = is_archive and parts.scheme in ("https", "http", "file")
    if not can_be_locked:
        cause = (
            "only a git repository, a wheel or a source archive can be locked. "
            "Name a release under `packages`."
        )
        raise UnreadableError(entry.place, cause)
    address = f"{parts.scheme}://{parts.netloc}{path}"
    if parts.query:
        address += f"?{parts.query}"
    return RequirementUrl(address, unquote(revision) or None, parse_qs(parts.fragment))
