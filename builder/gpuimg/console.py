"""Progress goes to stderr, so that stdout holds only results. Here too is how a message or a file names an address."""

import re
import shutil
import sys
import textwrap
from collections.abc import Callable
from typing import NamedTuple, TextIO

verbose = False  # set by --verbose

_ADDRESS_IN_TEXT = re.compile(
    r"""([a-z][a-z0-9+.-]{0,20}://\S*?)(?=[]).,:;'">`]{0,4}(\s|\Z))""", re.IGNORECASE
)
_ADDRESS = re.compile(
    r"(?P<scheme>[a-z][a-z0-9+.-]*)://(?:(?P<login>[^/?#\\]*)@)?"  # clients end the host at a \ too
    r"(?P<host>(?:\[[0-9a-f:.]+\]|[\w.${}-]*)(?::[0-9]{0,5})?)"
    r"(?P<path>/[^?#]*)?(?:\?(?P<query>[^#]*))?(?:#(?P<fragment>.*))?",
    re.IGNORECASE | re.DOTALL,
)
_LATER_HOST = re.compile(r"@([\w.-]+:\d+(/|\Z)|[\w.-]+\.[a-z]{2,}/|(\d+\.){3}\d+/)", re.IGNORECASE)


def say(message: str) -> None:
    print(fitted(message, sys.stderr), file=sys.stderr, flush=True)


def fitted(text: str, stream: TextIO) -> str:
    """For a terminal, long lines break between words, but never within a `command` that one would copy."""
    if not stream.isatty():
        return text
    width = (
        shutil.get_terminal_size().columns or 80
    )  # Python 3.10 gives 0 for a terminal with no size
    return "\n".join(
        line if len(line) <= width else _wrapped(line, width) for line in text.split("\n")
    )


def _wrapped(line: str, width: int) -> str:
    # It goes on under the last column of a table's row, or else a little further in than it began.
    columns = re.match(r" *\S.{0,20}  (?=\S)", line)
    indent = " " * (columns.end() if columns else len(line) - len(line.lstrip(" ")) + 2)
    glued = re.sub(r"`[^`]*`", lambda command: command[0].replace(" ", "\0"), line)
    lines = textwrap.wrap(
        glued, width, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False
    )
    return "\n".join(lines).replace("\0", " ")


def say_detail(message: str) -> None:
    """For --verbose alone. People paste these lines into bug reports."""
    if verbose and message.strip():
        print(printable(hosts_only(message.rstrip())), file=sys.stderr, flush=True)


def printable(text: str) -> str:
    """What an image or a log holds must not steer the terminal, nor turn the direction of its text."""
    return re.sub(
        r"\x1b\[[0-9;]*m|[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]",
        "",
        _escaped(text),
    )


def _escaped(text: str) -> str:
    """Python holds the bytes of a name that is not UTF-8 as characters that cannot be written."""
    return text.encode(errors="backslashreplace").decode()


class Address(NamedTuple):
    scheme: str
    login: str
    host: str  # with its port
    path: str
    query: str
    fragment: str

    @property
    def public_login(self) -> str:
        """The user name of ssh is no secret, and is needed."""
        return self.login if self.scheme.endswith("ssh") and ":" not in self.login else ""

    def __str__(self) -> str:
        login, query = self.login and f"{self.login}@", self.query and f"?{self.query}"
        return f"{self.scheme}://{login}{self.host}{self.path}{query}{self.fragment and '#'}{self.fragment}"


def split_address(address: str) -> Address | None:
    """None where the host cannot be told from the login, as when a password holds a bare /, ? or #."""
    match = _ADDRESS.fullmatch(address)
    if match is None:
        return None
    parts, rest = Address(**match.groupdict("")), address[match.end("host") :]
    if parts.scheme.endswith("file") and not parts.host:
        return parts
    # An @ may also stand before a revision of git, or in a path, as in the views of Azure Artifacts.
    may_hold_at = (
        "git" in parts.scheme
        or parts.host.startswith("localhost")
        or re.search(r"[.$[]", parts.host)
    )
    if not parts.host or _LATER_HOST.search(rest) or ("@" in rest and not may_hold_at):
        return None
    return parts


def address_name(address: str) -> str:
    """Its scheme, host and path. The login and the query are where credentials go."""
    if "://" not in address:
        return address  # a folder
    parts = split_address(address)
    if parts is None:
        return quotable(address)
    return str(Address(parts.scheme, parts.public_login, parts.host, parts.path, "", ""))


def without_secrets(text: str) -> str:
    """For text that holds addresses as the user wrote them."""
    return _with_each_address(text, address_name)


def hosts_only(text: str) -> str:
    """For what other programs say. They know an address with its variables filled in, so its path goes too."""

    def host_of(address: str) -> str:
        parts = split_address(address)
        if parts is None or not parts.host:
            return address_name(address)
        return f"{parts.scheme}://{parts.host}{'/...' if parts.path.strip('/') else ''}"

    return _with_each_address(text, host_of)


def quotable(line: str) -> str:
    """A line that could not be read, up to where an address may begin. Nothing tells where a broken one ends."""
    if not re.search(r":/|\S@|\?\S*=", line):
        return line
    start = re.search(r"(?<!\S)(?P<scheme>[\"'\[]*[a-z+]{2,12}://)|(?<!\S)\S*(:\S|\S@|\?)", line)
    return f"{line[: start.start()]}{start['scheme'] or ''}..." if start else "..."


def _with_each_address(text: str, rename: Callable[[str], str]) -> str:
    return _ADDRESS_IN_TEXT.sub(lambda address: rename(address[1]), text)


def human_duration(seconds: float) -> str:
    return f"{seconds:.1f} s" if seconds < 120 else f"{seconds / 60:.0f} minutes"


def human_size(size: float) -> str:
    return f"{size / 1e9:.2f} GB" if size >= 1e9 else f"{size / 1e6:.0f} MB"
