"""Gathers the user's mirrors, proxies and certificates from where pip, uv and conda keep them."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote, unquote, urlsplit

import platformdirs
import tomli

from gpuimg.addresses import split_address
from gpuimg.errors import InputError
from gpuimg.locking.condarc import read_condarc
from gpuimg.locking.pip_config import read_pip_config
from gpuimg.locking.sources import Source, default_index
from gpuimg.locking.uv_tables import ROLE_OF_KEY, Role, UvIndex, uv_indexes
from gpuimg.locking.variables import BROKEN_ADDRESS_ADVICE

_TRUE_WORDS = ("1", "true", "yes", "on")
_UV_VARIABLES: dict[str, Role] = {
    "UV_DEFAULT_INDEX": "main",
    "UV_INDEX_URL": "main",
    "UV_INDEX": "extra",
    "UV_EXTRA_INDEX_URL": "extra",
    "UV_FIND_LINKS": "links",
}


@dataclass(frozen=True)
class Route:
    """Holds the proxies and certificates by which one tool reaches its indexes.

    They come on top of the usual variables, which every client reads by itself.
    """

    proxies: dict[str, str] = field(default_factory=dict)  # by scheme
    ca_bundle: str | None = None
    unverified_hosts: tuple[str, ...] = ()

    def verifies(self, url: str) -> bool:
        """Tell whether the certificate of the address's host is to be checked."""
        parts = urlsplit(url)
        spellings = {parts.hostname, f"{parts.hostname}:{parts.port}"}
        return spellings.isdisjoint(self.unverified_hosts)


@dataclass(frozen=True)
class Settings:
    """Holds where this machine gets its packages, and how it reaches those places."""

    pypi: str  # the main index: PyPI, or what takes its place
    conda_forge: str
    others: tuple[Source, ...] = ()  # further indexes, pages and folders
    pypi_setting: str = "the main index"  # what names `pypi`, for messages
    uses_main_index: bool = True
    pip: Route = field(default_factory=Route)
    conda: Route = field(default_factory=Route)

    @property
    def main(self) -> Source:
        """Return the main index as a source."""
        return _source(self.pypi, self.pypi_setting)

    @property
    def channel(self) -> Source:
        """Return conda-forge as a source."""
        return Source(self.conda_forge, setting="the address of conda-forge")


class _Configured(NamedTuple):
    setting: str  # the variable or file that names the index, for messages
    entry: UvIndex


def read_settings() -> Settings:
    """Read gpuimg's own variables, and the settings of pip, uv and conda."""
    pip = read_pip_config()
    conda = read_condarc()
    main, *others = _sources(pip)
    is_index_off = pip.get("no-index", "").lower() in _TRUE_WORDS

    conda_forge = _first_variable("GPUIMG_CONDA_FORGE") or conda.conda_forge
    conda_forge = conda_forge.strip()
    _refuse_broken_address(conda_forge, "your mirror of conda-forge")
    conda_forge = conda_forge.rstrip("/") + "/"

    pip_proxies = dict.fromkeys(("http", "https"), pip["proxy"]) if "proxy" in pip else {}
    pip_bundle = str(Path(pip["cert"]).expanduser()) if "cert" in pip else None
    common_bundle = _first_variable("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "SSL_CERT_FILE")
    pip_route = Route(
        proxies=_with_schemes(pip_proxies),
        ca_bundle=pip_bundle or common_bundle or conda.ca_bundle,
        unverified_hosts=tuple(pip.get("trusted-host", "").split()),
    )
    # Many users have no conda, so what pip needs serves for conda-forge too.
    conda_route = Route(
        proxies=_with_schemes(conda.proxies or pip_proxies),
        ca_bundle=conda.ca_bundle or common_bundle or pip_bundle,
        unverified_hosts=() if conda.verifies else (urlsplit(conda_forge).hostname or "",),
    )
    return Settings(
        pypi=main.address,
        pypi_setting=str(main.setting),
        conda_forge=conda_forge,
        others=tuple(others),
        uses_main_index=bool(_first_variable("GPUIMG_PYPI")) or not is_index_off,
        pip=pip_route,
        conda=conda_route,
    )


def _sources(pip: dict[str, str]) -> list[Source]:
    """Return the main index, and then the other sources, each once.

    GPUIMG_PYPI replaces any other main index. Where uv and pip name different main ones, the second
    is among the others.
    """
    mains: list[Source] = []
    others: list[Source] = []
    own = _first_variable("GPUIMG_PYPI")
    if own:
        mains.append(_source(_with_uv_login(_parse_uv_index("main", own)), "GPUIMG_PYPI"))
    for setting, index in (*_in_uv_variables(), *_in_pip_config(pip), *_in_uv_files()):
        if index.role == "explicit" or (index.role == "main" and own):
            continue
        source = _source(_with_uv_login(index), setting, is_flat=index.role == "links")
        if index.role == "main":
            mains.append(source)
        else:
            others.append(source)
    main = mains[0] if mains else _source(default_index(), "the main index")
    by_address = {source.address: source for source in (*others, *mains[1:])}
    by_address.pop(main.address, None)
    return [main, *by_address.values()]


def _in_uv_variables() -> Iterator[_Configured]:
    for name, role in _UV_VARIABLES.items():
        text = os.environ.get(name, "")
        values = text.split(",") if role == "links" else _split_addresses(text, role)
        for value in values:
            if value.strip():
                yield _Configured(name, _parse_uv_index(role, value))


def _in_pip_config(pip: dict[str, str]) -> Iterator[_Configured]:
    for key, role in ROLE_OF_KEY.items():
        for address in _split_addresses(pip.get(key, ""), role):
            yield _Configured(f"pip's {key}", UvIndex(role, address))


def _in_uv_files() -> Iterator[_Configured]:
    if os.environ.get("UV_NO_CONFIG", "").lower() in _TRUE_WORDS:
        return
    files = [platformdirs.user_config_path("uv") / "uv.toml", Path("/etc/uv/uv.toml")]
    if named := _first_variable("UV_CONFIG_FILE"):
        files = [Path(named)]
    for path in filter(os.path.isfile, files):
        try:
            table = tomli.loads(path.read_text(encoding="utf-8-sig"))
        except ValueError as error:
            raise InputError(f"Cannot read {path}: {error}\nCorrect it.") from None
        for index in uv_indexes(table):
            yield _Configured("uv.toml", index)


def _split_addresses(text: str, role: Role) -> list[str]:
    """Split a setting at white space, unless it names the main index, of which there is one."""
    if role == "main" and text.strip():
        return [text]
    return text.split()


def _parse_uv_index(role: Role, value: str) -> UvIndex:
    """Read ADDRESS or NAME=ADDRESS, as uv's variables hold them."""
    named = re.fullmatch(r"\s*(?P<name>[\w.-]+)=(?P<address>.*)", value, re.DOTALL)
    if named:
        return UvIndex(role, named["address"], named["name"])
    return UvIndex(role, value)


def _with_uv_login(index: UvIndex) -> str:
    """Return the index's address, with the login that uv keeps in variables of the index's name."""
    prefix = "UV_INDEX_" + re.sub(r"\W", "_", index.name).upper()
    user = quote(os.environ.get(f"{prefix}_USERNAME", ""), safe="")
    password = quote(os.environ.get(f"{prefix}_PASSWORD", ""), safe="")
    if not user and not password:
        return index.address
    return index.address.replace("://", f"://{user}:{password}@", 1)


def _source(written: str, setting: str, *, is_flat: bool = False) -> Source:
    """Make a source of the address or the path that a setting holds."""
    address = written.strip()
    is_file_address = address.startswith("file:")
    if is_file_address or not re.search("[:@]", address):
        local = unquote(urlsplit(address).path) if is_file_address else address
        path = Path(local).expanduser().resolve()
        return Source(path.as_uri(), is_flat=is_flat, setting=setting, path=path)
    _refuse_broken_address(address, setting)
    if not is_flat and "?" not in address:
        address = address.rstrip("/") + "/"
    return Source(address, is_flat=is_flat, setting=setting)


def _refuse_broken_address(address: str, setting: str) -> None:
    if split_address(address) is None:
        raise InputError(
            f"The address of {setting} has no valid host and port. {BROKEN_ADDRESS_ADVICE}"
        )


def _with_schemes(proxies: dict[str, str]) -> dict[str, str]:
    """Put http:// before each proxy that is written as only a host and port."""
    return {
        scheme: proxy if "://" in proxy else f"http://{proxy}" for scheme, proxy in proxies.items()
    }


def _first_variable(*names: str) -> str | None:
    """Return the value of the first of these variables that is set and not empty."""
    for name in names:
        if value := os.environ.get(name):
            return value
    return None
