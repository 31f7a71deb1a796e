"""`${NAME}` in an address, by which pip's files keep a login out of the repository."""

import os
import re
from urllib.parse import quote

from gpuimg.console import address_name, quotable, split_address
from gpuimg.errors import InputError

VARIABLE = re.compile(r"\$\{([A-Z0-9_]+)\}")
BROKEN_ADDRESS_ADVICE = "Correct it; in a login, write / as %2F, ? as %3F and # as %23."
_PLAIN_PARAMETERS = (
    "dl",
    "download",
    "inline",
    "raw",
    "ref",
    "sha",
)  # by which hosts choose a file or its form


def with_variables(address: str) -> str:
    """A value stays within its part of the address, whatever characters it holds."""
    for name in VARIABLE.findall(address):
        if not os.environ.get(name):
            raise InputError(
                f"The address {address_name(address)} needs the variable {name}. Set it."
            )
    parts = split_address(address)
    if parts is None:
        raise InputError(f"An address has no valid host and port. {BROKEN_ADDRESS_ADVICE}")

    def filled(text: str, safe: str) -> str:
        return VARIABLE.sub(
            lambda use: quote(os.environ[use[1]], safe=safe, errors="surrogateescape"), text
        )

    login, query = filled(parts.login, "%:"), filled(parts.query, "%")
    return str(
        parts._replace(
            login=login, host=filled(parts.host, "%:@/"), path=filled(parts.path, "%/"), query=query
        )
    )


def with_variables_for_secrets(address: str) -> str:
    """For a file that gets committed. Locking then asks for each variable by its name."""
    parts = split_address(address)
    if parts is None:
        return address if address.startswith("git+git@") else quotable(address)
    if parts.login != parts.public_login and not VARIABLE.fullmatch(parts.login.rpartition(":")[2]):
        parts = parts._replace(login=_variable_for(f"{parts.host.partition(':')[0]} login"))
    parameters = []
    for parameter in filter(None, parts.query.split("&")):
        key, is_pair, value = parameter.partition("=")
        if key in _PLAIN_PARAMETERS or VARIABLE.fullmatch(value or key):
            parameters.append(parameter)
        else:
            parameters.append(
                f"{key}={_variable_for(key)}" if is_pair and value else _variable_for("token")
            )
    return str(parts._replace(query="&".join(parameters)))


def has_only_plain_parameters(query: str) -> bool:
    return all(
        parameter.partition("=")[0] in _PLAIN_PARAMETERS
        for parameter in filter(None, query.split("&"))
    )


def _variable_for(words: str) -> str:
    name = re.sub(r"[^A-Z0-9]+", "_", words.upper())
    return f"${{GPUIMG_{name}}}"
