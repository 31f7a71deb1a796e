"""The addresses in requirements: a git repository or one file."""

import re
from urllib.parse import parse_qs, unquote, urlsplit

from gpuimg.locking.sources import ARCHIVE_SUFFIX, Source
from gpuimg.project.declared import local_source
from gpuimg.project.inputs import Inputs
from gpuimg.project.locking.package_facts import TENSORFLOW, twin_name
from gpuimg.project.requirements import Entry, with_ssh_scheme
from gpuimg.project.tree import UnreadableError


def named_sources(inputs: Inputs) -> list[Source]:
    """The indexes, pages and folders."""
    return [*inputs.declared.sources, *filter(None, inputs.declared.by_package.values())]


def sources_in(inputs: Inputs) -> list[Source]:
    """All that may be fetched from."""
    return [*named_sources(inputs), *(source_of(entry, inputs) for entry in direct_entries(inputs))]


def direct_entries(inputs: Inputs) -> list[Entry]:
    """Those that may be fetched from their address."""
    entries = (
        entry for entry in inputs.entries if (entry.url or entry.is_archive) and entry.may_apply
    )
    return [
        entry
        for entry in entries
        if entry.name not in inputs.ignored and twin_name(entry.name or "") != TENSORFLOW
    ]


def source_of(entry: Entry, inputs: Inputs) -> Source:
    """Where a requirement is fetched from, less its revision and fragment."""
    address = entry.path or split_url(entry)[0]
    if entry.path or (address.startswith("file:") and not is_git(entry)):
        return local_source(inputs.folder, address)
    return Source(address)


def is_git(entry: Entry) -> bool:
    return (entry.url or "").lower().startswith(("git+", "git:"))


def split_url(entry: Entry) -> tuple[str, str | None, dict[str, list[str]]]:
    """The address, the revision and the fields of the fragment."""
    url = with_ssh_scheme(entry.url or "")
    # GitHub has switched the git protocol off.
    url = re.sub(r"^git://github\.com/", "https://github.com/", url.removeprefix("git+"))
    try:
        parts = urlsplit(url)
    except ValueError:
        raise UnreadableError(entry.place, "the address is not valid. Correct it.") from None
    schemes = (
        ("https", "http", "ssh", "git", "file") if is_git(entry) else ("https", "http", "file")
    )
    if parts.scheme not in schemes or not (is_git(entry) or ARCHIVE_SUFFIX.search(parts.path)):
        cause = "only a git repository, a wheel or a source archive can be locked. Name a release under `packages`."
        raise UnreadableError(entry.place, cause)
    path, _, revision = parts.path.partition("@") if is_git(entry) else (parts.path, "", "")
    address = f"{parts.scheme}://{parts.netloc}{path}" + (f"?{parts.query}" if parts.query else "")
    return address, unquote(revision) or None, parse_qs(parts.fragment)
