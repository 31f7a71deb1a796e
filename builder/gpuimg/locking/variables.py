"""Handles `${NAME}` in an address, by which pip's files keep a login out of the repository."""

import os
import re
from urllib.parse import quote

from gpuimg.addresses import address_name, quotable, split_address
from gpuimg.errors import InputError

VARIABLE = re.compile(r"\$\{([A-Z0-9_]+)\}")
BROKEN_ADDRESS_ADVICE = "Correct it; in a login, write / as %2F, ? as %3F and # as %23."
# The parameters of a query by which hosts choose a file or its form. Any other may be a secret.
_PLAIN_PARAMETERS = ("dl", "download", "inline", "raw", "ref", "sha")


def with_variables(address: str) -> str:
    """Fill in the address's variables from the environment.

    A value stays within its part of the address, whatever characters it holds.
    """
    for name in VARIABLE.findall(address):
        if not os.environ.get(name):
            raise InputError(
                f"The address {address_name(address)} needs the variable {name}. Set it."
            )
    parts = split_address(address)
    if parts is None:
        raise InputError(f"An address has no valid host and port. {BROKEN_ADDRESS_ADVICE}")
    filled = parts._replace(
        login=_fill_in(parts.login, unescaped="%:"),
        host=_fill_in(parts.host, unescaped="%:@/"),
        path=_fill_in(parts.path, unescaped="%/"),
        query=_fill_in(parts.query, unescaped="%"),
    )
    return str(filled)


def _fill_in(text: str, *, unescaped: str) -> str:
    def value_of(variable: re.Match[str]) -> str:
        return quote(os.environ[variable[1]], safe=unescaped, errors="surrogateescape")

    return VARIABLE.sub(value_of, text)


def with_variables_for_secrets(address: str) -> str:
    """Replace each secret in the address with a variable, for a file that gets committed.

    Locking then asks for each variable by its name.
    """
    parts = split_address(address)
    if parts is None:
        return address if address.startswith("git+git@") else quotable(address)
    password = parts.login.rpartition(":")[2]  # or a token that stands alone
    if parts.login != parts.public_login and not VARIABLE.fullmatch(password):
        host_name = parts.host.partition(":")[0]
        parts = parts._replace(login=_variable_for(f"{host_name} login"))
    query = "&".join(map(_without_secret, _parameters(parts.query)))
    return str(parts._replace(query=query))


def _without_secret(parameter: str) -> str:
    key, _, value = parameter.partition("=")
    if key in _PLAIN_PARAMETERS or VARIABLE.fullmatch(value or key):
        return parameter
    if value:
        return f"{key}={_variable_for(key)}"
    return _variable_for("token")


def has_only_plain_parameters(query: str) -> bool:
    """Tell whether the query is known to hold no secret."""
    keys = [parameter.partition("=")[0] for parameter in _parameters(query)]
    return all(key in _PLAIN_PARAMETERS for key in keys)


def _parameters(query: str) -> list[str]:
    return [parameter for parameter in query.split("&") if parameter]


def _variable_for(words: str) -> str:
    name = re.sub(r"[^A-Z0-9]+", "_", words.upper())
    return f"${{GPUIMG_{name}}}"
