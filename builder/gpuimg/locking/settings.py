"""The user's mirrors, proxies and certificates, from where pip, uv and conda keep them."""

import itertools
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote, unquote, urlsplit

import platformdirs
import tomli

from gpuimg.console import quotable, split_address
from gpuimg.errors import InputError
from gpuimg.locking.condarc import read_condarc
from gpuimg.locking.sources import Source, default_index
from gpuimg.locking.uv_tables import ROLE_OF_KEY, Role, UvIndex, uv_indexes
from gpuimg.locking.variables import BROKEN_ADDRESS_ADVICE

_ON = ("1", "true", "yes", "on")
_PIP_SECTIONS = ("global", "install", ":env:")  # each overrides those before it
_PIP_KEYS = (
    "index-url",
    "extra-index-url",
    "find-links",
    "no-index",
    "proxy",
    "cert",
    "trusted-host",
)
_UV_VARIABLES: dict[str, Role] = {
    "UV_DEFAULT_INDEX": "main",
    "UV_INDEX_URL": "main",
    "UV_INDEX": "extra",
    "UV_EXTRA_INDEX_URL": "extra",
    "UV_FIND_LINKS": "links",
}


@dataclass(frozen=True)
class Route:
    """How a tool reaches its indexes, beyond the usual variables, which every client reads by itself."""

    proxies: dict[str, str] = field(default_factory=dict)  # by scheme
    ca_bundle: str | None = None
    unverified_hosts: tuple[str, ...] = ()

    def verifies(self, url: str) -> bool:
        parts = urlsplit(url)
        return {parts.hostname, f"{parts.hostname}:{parts.port}"}.isdisjoint(self.unverified_hosts)


@dataclass(frozen=True)
class Settings:
    pypi: str
    conda_forge: str
    others: tuple[Source, ...] = ()  # further indexes, pages and folders
    pypi_setting: str = "the main index"
    uses_main_index: bool = True
    pip: Route = field(default_factory=Route)
    conda: Route = field(default_factory=Route)

    @property
    def main(self) -> Source:
        return _source(self.pypi, self.pypi_setting)

    @property
    def channel(self) -> Source:
        return Source(self.conda_forge, setting="the address of conda-forge")


def read_settings() -> Settings:
    pip, conda = _pip_configuration(), read_condarc()
    main, others = _sources(pip)
    conda_forge = _checked(
        _variable("GPUIMG_CONDA_FORGE") or conda.conda_forge, "your mirror of conda-forge"
    )
    conda_forge = conda_forge.rstrip("/") + "/"
    proxies = dict.fromkeys(("http", "https"), pip["proxy"]) if pip.get("proxy") else {}
    cert = pip.get("cert") and str(Path(pip["cert"]).expanduser())
    bundle = _variable("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "SSL_CERT_FILE")
    unverified = () if conda.verifies else (urlsplit(conda_forge).hostname or "",)
    return Settings(
        pypi=main.address,
        pypi_setting=str(main.setting),
        conda_forge=conda_forge,
        others=others,
        uses_main_index=bool(_variable("GPUIMG_PYPI"))
        or pip.get("no-index", "").lower() not in _ON,
        pip=Route(
            _with_schemes(proxies),
            cert or bundle or conda.ca_bundle,
            tuple(pip.get("trusted-host", "").split()),
        ),
        # Many users have no conda, so what pip needs serves for conda-forge too.
        conda=Route(
            _with_schemes(conda.proxies or proxies), conda.ca_bundle or bundle or cert, unverified
        ),
    )


def _sources(pip: dict[str, str]) -> tuple[Source, tuple[Source, ...]]:
    """The main index, and the others. Where uv and pip name different main ones, the second is among the others."""
    own = _variable("GPUIMG_PYPI")
    mains = [_source(_with_uv_login(_uv_index("main", own)), "GPUIMG_PYPI")] if own else []
    others: list[Source] = []
    for setting, index in _named_indexes(pip):
        if index.role == "explicit" or (index.role == "main" and own):
            continue
        source = _source(_with_uv_login(index), setting, is_flat=index.role == "links")
        (mains if index.role == "main" else others).append(source)
    main, *overruled = mains or [_source(default_index(), "the main index")]
    by_address = {
        source.address: source for source in (*others, *overruled) if source.address != main.address
    }
    return main, tuple(by_address.values())


def _named_indexes(pip: dict[str, str]) -> Iterator[tuple[str, UvIndex]]:
    for name, role in _UV_VARIABLES.items():
        values = os.environ.get(name, "")
        for value in values.split(",") if role == "links" else _words(values, role):
            if value.strip():
                yield name, _uv_index(role, value)
    for key, role in ROLE_OF_KEY.items():
        yield from (
            (f"pip's {key}", UvIndex(role, value)) for value in _words(pip.get(key, ""), role)
        )
    files = [platformdirs.user_config_path("uv") / "uv.toml", Path("/etc/uv/uv.toml")]
    if named := _variable("UV_CONFIG_FILE"):
        files = [Path(named)]
    for path in (
        () if os.environ.get("UV_NO_CONFIG", "").lower() in _ON else filter(os.path.isfile, files)
    ):
        try:
            table = tomli.loads(path.read_text(encoding="utf-8-sig"))
        except ValueError as error:
            raise InputError(f"Cannot read {path}: {error}\nCorrect it.") from None
        yield from (("uv.toml", index) for index in uv_indexes(table))


def _words(value: str, role: Role) -> list[str]:
    return [value] if role == "main" and value.strip() else value.split()


def _uv_index(role: Role, value: str) -> UvIndex:
    named = re.fullmatch(r"\s*([\w.-]+)=(.*)", value, re.DOTALL)
    return UvIndex(role, named[2], named[1]) if named else UvIndex(role, value)


def _with_uv_login(index: UvIndex) -> str:
    """uv keeps the login of a named index in variables of that name."""
    prefix = "UV_INDEX_" + re.sub(r"\W", "_", index.name).upper()
    login = [
        quote(os.environ.get(f"{prefix}_{part}", ""), safe="") for part in ("USERNAME", "PASSWORD")
    ]
    return (
        index.address.replace("://", f"://{':'.join(login)}@", 1) if any(login) else index.address
    )


def _source(written: str, setting: str, *, is_flat: bool = False) -> Source:
    address = written.strip()
    if address.startswith("file:") or not re.search("[:@]", address):
        path = (
            Path(unquote(urlsplit(address).path) if address.startswith("file:") else address)
            .expanduser()
            .resolve()
        )
        return Source(path.as_uri(), is_flat, setting, path)
    _checked(address, setting)
    return Source(
        address if is_flat or "?" in address else address.rstrip("/") + "/", is_flat, setting
    )


def _checked(address: str, setting: str) -> str:
    if split_address(address.strip()) is None:
        raise InputError(
            f"The address of {setting} has no valid host and port. {BROKEN_ADDRESS_ADVICE}"
        )
    return address.strip()


def _with_schemes(proxies: dict[str, str]) -> dict[str, str]:
    return {
        scheme: proxy if "://" in proxy else f"http://{proxy}" for scheme, proxy in proxies.items()
    }


def _variable(*names: str) -> str | None:
    return next(filter(None, map(os.environ.get, names)), None)


def _pip_configuration() -> dict[str, str]:
    """`pip config list` would refuse options that only the older pip of a user's other environment knows."""
    from pip._internal.configuration import Configuration
    from pip._internal.exceptions import ConfigurationError

    configuration = Configuration(isolated=False)
    found: dict[str, str] = {}
    try:
        configuration.load()
    except ConfigurationError as error:
        cause = "\n".join(map(quotable, str(error).splitlines()))
        raise InputError(f"pip cannot read its settings: {cause}\nCorrect them.") from None
    for section, key in itertools.product(_PIP_SECTIONS, _PIP_KEYS):
        with suppress(ConfigurationError):  # it is not set
            found[key] = configuration.get_value(f"{section}.{key}") or found.get(key, "")
    return found
