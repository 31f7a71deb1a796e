"""Splits addresses (URLs) into their parts, and removes their secrets for messages and files."""

import re
from collections.abc import Callable
from typing import NamedTuple

# It ends at white space, less the punctuation of the sentence around it.
_ADDRESS_IN_TEXT = re.compile(
    r"""([a-z][a-z0-9+.-]{0,20}://\S*?)(?=[]).,:;'">`]{0,4}(\s|\Z))""", re.IGNORECASE
)
_ADDRESS = re.compile(
    r"(?P<scheme>[a-z][a-z0-9+.-]*)://"
    r"(?:(?P<login>[^/?#\\]*)@)?"  # clients end the host at a \ too
    r"(?P<host>(?:\[[0-9a-f:.]+\]|[\w.${}-]*)(?::[0-9]{0,5})?)"
    r"(?P<path>/[^?#]*)?(?:\?(?P<query>[^#]*))?(?:#(?P<fragment>.*))?",
    re.IGNORECASE | re.DOTALL,
)
# An @ that is followed by what looks like a host: NAME:PORT, a domain or an IPv4 address.
_LATER_HOST = re.compile(r"@([\w.-]+:\d+(/|\Z)|[\w.-]+\.[a-z]{2,}/|(\d+\.){3}\d+/)", re.IGNORECASE)


class Address(NamedTuple):
    """Holds the parts of an address. A part that the address lacks is empty."""

    scheme: str
    login: str
    host: str  # with its port
    path: str
    query: str
    fragment: str

    @property
    def public_login(self) -> str:
        """Return the login if it is only a user name for ssh, which is needed and no secret."""
        if self.scheme.endswith("ssh") and ":" not in self.login:
            return self.login
        return ""

    def __str__(self) -> str:
        text = f"{self.scheme}://"
        if self.login:
            text += f"{self.login}@"
        text += self.host + self.path
        if self.query:
            text += f"?{self.query}"
        if self.fragment:
            text += f"#{self.fragment}"
        return text


def split_address(address: str) -> Address | None:
    """Return the address's parts, or None if its host cannot be told from its login.

    That happens when a password holds a bare /, ? or #.
    """
    match = _ADDRESS.fullmatch(address)
    if match is None:
        return None
    parts = Address(**match.groupdict(""))
    if not parts.host:
        return parts if parts.scheme.endswith("file") else None
    after_host = address[match.end("host") :]
    if _LATER_HOST.search(after_host):
        return None
    if "@" in after_host and not _may_have_at_in_path(parts):
        return None
    return parts


def _may_have_at_in_path(parts: Address) -> bool:
    """Tell whether an @ after the host can be something other than the end of a login.

    It may stand before a revision of git, or in a real host's path, as in Azure Artifacts' views.
    """
    looks_like_host = parts.host.startswith("localhost") or bool(re.search(r"[.$[]", parts.host))
    return "git" in parts.scheme or looks_like_host


def address_name(address: str) -> str:
    """Return the address without its login and query, which are where credentials go."""
    if "://" not in address:
        return address  # a folder
    parts = split_address(address)
    if parts is None:
        return quotable(address)
    return str(parts._replace(login=parts.public_login, query="", fragment=""))


def without_secrets(text: str) -> str:
    """Remove the login and query of each address in a text that the user wrote."""
    return _replace_addresses(text, address_name)


def hosts_only(text: str) -> str:
    """Cut each address in another program's output down to its host.

    Such a program sees an address with its variables filled in, so the path may be secret too.
    """
    return _replace_addresses(text, _scheme_and_host)


def _scheme_and_host(address: str) -> str:
    parts = split_address(address)
    if parts is None or not parts.host:
        return address_name(address)
    hidden_path = "/..." if parts.path.strip("/") else ""
    return f"{parts.scheme}://{parts.host}{hidden_path}"


def quotable(line: str) -> str:
    """Cut a line that could not be parsed where an address may begin, so that it can be shown.

    All the rest goes, because nothing tells where a broken address ends.
    """
    may_hold_address = re.search(r":/|\S@|\?\S*=", line)
    if not may_hold_address:
        return line
    # The first word that begins with a scheme, or that holds a colon, an @ or a question mark.
    word = re.search(r"(?<!\S)(?P<scheme>[\"'\[]*[a-z+]{2,12}://)|(?<!\S)\S*(:\S|\S@|\?)", line)
    if word is None:
        return "..."
    return f"{line[: word.start()]}{word['scheme'] or ''}..."


def _replace_addresses(text: str, shorten: Callable[[str], str]) -> str:
    return _ADDRESS_IN_TEXT.sub(lambda address: shorten(address[1]), text)
