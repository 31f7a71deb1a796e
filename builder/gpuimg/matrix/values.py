"""Defines the kinds of text that matrices and locks hold, and compares versions.

The patterns admit nothing that a Dockerfile or a shell would take for more than plain text.
"""

import functools
import re
from typing import Annotated

from msgspec import Meta, Struct

_IMAGE_PATTERN = (
    r"^([A-Za-z0-9][A-Za-z0-9.-]*(:[0-9]+)?/)?[a-z0-9][a-z0-9._/-]*"
    r"(:[A-Za-z0-9_][A-Za-z0-9_.-]*)?(@sha256:[0-9a-f]{64})?\Z"
)
VERSION_PATTERN = r"^[0-9]{1,6}(\.[0-9]{1,6}){0,3}\Z"

Name = Annotated[str, Meta(pattern=r"^[A-Za-z0-9_][A-Za-z0-9._+!-]*\Z", max_length=200)]
Version = Annotated[str, Meta(pattern=VERSION_PATTERN)]
MinorVersion = Annotated[str, Meta(pattern=r"^[0-9]{1,3}\.[0-9]{1,3}(\.[0-9]{1,6}){0,2}\Z")]
Capability = Annotated[str, Meta(pattern=r"^[1-9][0-9]?\.[0-9]\Z")]
Capabilities = tuple[Capability, ...]
ImageReference = Annotated[str, Meta(pattern=_IMAGE_PATTERN)]
Requirements = tuple[
    Annotated[str, Meta(pattern=r"^[A-Za-z0-9_][A-Za-z0-9_.,*+!<=>~|\[\] -]*\Z")], ...
]
# With no @, since a login would end up in locks. ~/.netrc is the place for one.
IndexAddress = Annotated[str, Meta(pattern=r"^https?://[A-Za-z0-9._~:/%+-]+\Z", max_length=2000)]
Soname = Annotated[str, Meta(pattern=r"^lib[A-Za-z0-9_]+\.so(\.[0-9]+)+\Z")]
Sonames = tuple[Soname, ...]
Variables = tuple[Annotated[str, Meta(pattern=r"^[A-Z][A-Z0-9_]*=[A-Za-z0-9_.,:=/+-]*\Z")], ...]
NameStarts = tuple[Annotated[str, Meta(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]*\Z")], ...]
FilePatterns = tuple[Annotated[str, Meta(pattern=r"^[A-Za-z][A-Za-z0-9_.*-]*\Z")], ...]


class Record(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    """Gives a file's records their rules: unknown fields are errors, and defaults are left out."""


def is_image_reference(text: str) -> bool:
    """Return whether the text is a well-formed name of an image."""
    return re.match(_IMAGE_PATTERN, text) is not None


def in_mirror(reference: str, mirror: str | None) -> str:
    """Return the image's reference with the mirror, if there is one, in its registry's place."""
    if not mirror:
        return reference
    path = reference.split("/", 1)[-1]
    return f"{mirror}/{path}"


def image_without_registry(reference: str) -> str:
    """Return the last two parts of the path, with the tag. A mirror changes only what precedes."""
    return "/".join(reference.partition("@")[0].split("/")[-2:])


def repository_of(reference: str) -> str:
    """Return the image's reference without its tag, its digest and Docker Hub's default prefix."""
    without_digest = reference.partition("@")[0]
    without_tag = re.sub(r":[^/]*$", "", without_digest)
    return without_tag.removeprefix("docker.io/").removeprefix("library/")


# `gpuimg list` asks these the same few questions tens of thousands of times.
@functools.lru_cache(1024)
def numbers(version: str) -> tuple[int, ...]:
    """Return the parts of a version as numbers, by which versions sort."""
    return tuple(int(part) for part in version.split("."))


@functools.lru_cache(1024)
def series_of(version: str) -> str:
    """Return the first two parts of a version: 2.6 for 2.6.5."""
    return ".".join(version.split(".")[:2])


@functools.lru_cache(1024)
def at_least(version: str, floor: str) -> bool:
    """Return whether the version is the floor or later.

    Only the parts that `version` has count, so that driver 470 stands for its whole branch.
    """
    given = numbers(version)
    return given >= numbers(floor)[: len(given)]


def agree(version: str, other: str) -> bool:
    """Return whether the parts that both versions have are equal, as those of 11 and 11.2 are."""
    return all(
        mine == theirs for mine, theirs in zip(numbers(version), numbers(other), strict=False)
    )
