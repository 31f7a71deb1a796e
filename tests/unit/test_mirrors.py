"""Checks that gpuimg works where pip and conda do: uv, rattler and requests use their settings."""

import datetime
import hashlib
import json
import os
import re
import sys

import pytest
from msgspec.structs import replace

from gpuimg.errors import InputError, ServiceError
from gpuimg.locking.conda import CondaSolver
from gpuimg.locking.fetch import fetch
from gpuimg.locking.indexes import Indexes
from gpuimg.locking.lock import read_lock
from gpuimg.locking.pip_config import read_pip_config
from gpuimg.locking.settings import read_settings
from gpuimg.locking.wheels import WheelSolver
from package_index import CACHE, KINDS, serving_index
from registries import use_tls
from repositories import write_files
from support import ROOT, output_of

RECIPE = replace(
    read_lock(ROOT / "locks/tf1.15-scratch.lock").stack.recipe,
    wheels=("model",),
    installers=("pip",),
)
MIRROR = "https://mirror.example/cloud"


@pytest.fixture(autouse=True)
def home(monkeypatch, tmp_path):
    """Give the test a home folder with none of this machine's own settings."""
    of_indexes = ("GPUIMG_PYPI", "GPUIMG_CONDA", "PIP_", "UV_", "CONDA")
    of_certificates = ("SSL_CERT", "REQUESTS_CA", "CURL_CA")
    for name in list(os.environ):
        if name.startswith(of_indexes + of_certificates) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    for name in ("GPUIMG_CACHE", "HOME", "XDG_CONFIG_HOME"):
        monkeypatch.setenv(name, str(tmp_path))
    monkeypatch.setenv("SSL_CERT_FILE", "")  # the solver sets it, and this undoes that
    monkeypatch.delenv("SSL_CERT_FILE")
    return tmp_path


def fill_index(index):
    """Give the index wheels and a conda package, and return the wheels that RECIPE should get."""
    index.wheel("helper", "2.0", date="2024-01-01")
    wheels = (
        index.wheel("helper", "1.0"),
        index.wheel("model", "1.0", "helper"),
        index.wheel("pip", "24.0"),
    )
    index.contents["a-1-0.tar.bz2"] = b"a"
    record = {
        "name": "a",
        "version": "1",
        "build": "0",
        "build_number": 0,
        "size": 1,
        "subdir": "noarch",
        "timestamp": 1_600_000_000_000,
        "sha256": hashlib.sha256(b"a").hexdigest(),
    }
    index.contents["repodata.json"] = json.dumps({"packages": {"a-1-0.tar.bz2": record}}).encode()
    return wheels


def use_pips_index(wheels):
    """Solve RECIPE, check that it gets these wheels, and download them."""
    indexes = Indexes()
    assert WheelSolver(indexes, RECIPE, wheels).environment() == wheels
    fetch(wheels, indexes)


def use_condas_channel():
    """Solve and download the one conda package."""
    indexes = Indexes()
    solver = CondaSolver(indexes.settings, glibc="2.28", date=datetime.date(2026, 1, 1))
    [package] = solver.alone(["a"])
    fetch([package], indexes)


@pytest.mark.parametrize("kind", KINDS, ids=lambda kind: kind.name)
def test_a_stack_is_locked_on_every_kind_of_index_with_dates_or_without(monkeypatch, kind):
    with serving_index(kind) as index:
        index.login = "me:secret"
        monkeypatch.setenv("UV_DEFAULT_INDEX", f"company={index.url.replace('//', '//me:secret@')}")
        use_pips_index(fill_index(index))


def test_a_stack_is_locked_from_an_extra_index(monkeypatch):
    with serving_index() as main, serving_index() as extra:
        monkeypatch.setenv("PIP_INDEX_URL", main.url)
        monkeypatch.setenv("PIP_EXTRA_INDEX_URL", extra.url)
        use_pips_index(fill_index(extra))


def test_a_stack_takes_no_strangers_package_for_that_of_an_extra_index(monkeypatch):
    with serving_index() as main, serving_index() as extra:
        monkeypatch.setenv("PIP_INDEX_URL", main.url)
        monkeypatch.setenv("PIP_EXTRA_INDEX_URL", extra.url)
        main.wheel("helper", "99.0")
        public = main.wheel("model", "1.0", "helper"), main.wheel("pip", "24.0")
        use_pips_index((extra.wheel("helper", "1.0"), *public))


@pytest.mark.parametrize(
    ("pip", "conda"),
    [("cert = {}", "ssl_verify: {}"), ("trusted-host = 127.0.0.1", "ssl_verify: false"), ("", "")],
    ids=["their own bundles", "unverified", "the system's store"],
)
def test_a_companys_certificates(home, monkeypatch, pip, conda):
    with serving_index(CACHE, lambda index: use_tls(index, home)) as index:
        index.origin = index.origin.replace("http", "https")
        certificate = home / "store/authority.pem"
        wheels = fill_index(index)
        for_pip = f"[global]\nindex_url = {index.url}\n"
        for_conda = f"channel_alias: {index.origin}\n"
        write_files(home, {"pip/pip.conf": for_pip, ".condarc": for_conda})
        for use in (lambda: use_pips_index(wheels), use_condas_channel):
            with pytest.raises(ServiceError):
                use()
        for_pip += pip.format(certificate)
        for_conda += conda.format(certificate)
        write_files(home, {"pip/pip.conf": for_pip, ".condarc": for_conda})
        if not pip:
            monkeypatch.setenv("SSL_CERT_DIR", str(certificate.parent))
        use_pips_index(wheels)
        use_condas_channel()


def test_each_tools_proxy_carries_its_own_packages(home, monkeypatch, closed_port):
    nowhere = f"http://127.0.0.1:{closed_port}"
    monkeypatch.setenv("http_proxy", nowhere)
    with serving_index() as pips, serving_index() as condas:
        pip = f"[global]\nindex-url = {nowhere}/simple\n[install]\nproxy = {pips.origin}"
        conda = f"channel_alias: {nowhere}\nproxy_servers: {{http: '{condas.origin}', https: null}}"
        write_files(home, {"pip/pip.conf": pip, ".condarc": conda})
        fill_index(condas)
        use_pips_index(fill_index(pips))
        use_condas_channel()
    assert {"conda-forge" in path for path in pips.requests} == {False}
    assert {"conda-forge" in path for path in condas.requests} == {True}


@pytest.mark.parametrize(
    "files",
    [
        {".condarc": f"channel_alias: {MIRROR}/"},
        {
            ".condarc": "channels: [defaults]\n"
            f"custom_channels:\n  conda-forge: {MIRROR}\n  pytorch: elsewhere"
        },
        {
            ".condarc": f"\ufeffchannels:\r\n  - {MIRROR}/conda-forge/\r\n"
            "  - defaults\r\nproxy_servers:\r\n"
        },
        {"conda/condarc": f"custom_multichannels: {{conda-forge: [{MIRROR}/conda-forge]}}"},
        {".conda/condarc.d/a.yml": f"mirrored_channels: {{conda-forge: [{MIRROR}/conda-forge]}}"},
        {
            "conda/.condarc": "custom_channels: {conda-forge: $MIRROR}",
            ".condarc": "custom_channels: {other: a}",
        },
    ],
)
def test_the_ways_to_name_a_mirror_of_conda_forge(home, monkeypatch, files):
    monkeypatch.setenv("MIRROR", MIRROR)
    write_files(home, files)
    assert read_settings().conda_forge == f"{MIRROR}/conda-forge/"


@pytest.mark.parametrize(
    "text",
    [
        "custom_multichannels: {conda-forge: [conda-forge, bioconda]}",
        "channels: [file:///srv/conda-forge, cloud/conda-forge, conda-forge, null]",
        "ssl_verify: 0\nproxy_servers: {http: false}\ncustom_channels:\n  pytorch:",
    ],
)
def test_what_names_no_mirror_of_conda_forge(home, text):
    usual = read_settings().conda_forge
    write_files(home, {".condarc": text})
    assert read_settings().conda_forge == usual


def test_settings_as_people_write_them(home, monkeypatch):
    pip = f"[global]\nuse-feature = 2020-resolver\nindex_url = {MIRROR}\ncert = ~/ca.pem"
    write_files(
        home, {"pip/pip.conf": pip, ".condarc": "proxy_servers: {https: 'proxy.example:3128'}"}
    )
    settings = read_settings()
    assert settings.pypi == f"{MIRROR}/"
    assert settings.pip.ca_bundle == f"{home}/ca.pem"
    assert settings.pip.proxies == {}
    assert settings.conda.proxies == {"https": "http://proxy.example:3128"}
    monkeypatch.setenv("PIP_INDEX_URL", "https://other.example/simple")
    assert read_settings().pypi == "https://other.example/simple/"


SYSTEM = "system/pip/pip.conf"
LEGACY = ".pip/pip.conf"
USER = "pip/pip.conf"
NAMED = "named.conf"
WINS = "index-url = http://127.0.0.1:9/wins"
LOSES = "index-url = http://127.0.0.1:9/loses"
PIP_PRECEDENCE = {
    "the system's file counts": {SYSTEM: f"[install]\n{WINS}"},
    "a user's over the system's": {SYSTEM: f"[global]\n{LOSES}", LEGACY: f"[global]\n{WINS}"},
    "the present over the legacy": {LEGACY: f"[global]\n{LOSES}", USER: f"[global]\n{WINS}"},
    "install over any global": {SYSTEM: f"[install]\n{WINS}", USER: f"[global]\n{LOSES}"},
    "a named file hides the user's": {USER: f"[install]\n{LOSES}", NAMED: f"[global]\n{WINS}"},
    "empty values and other commands": {
        USER: f"[global]\n--{WINS}\n[install]\nINDEX_URL =\n[download]\n{LOSES}"
    },
}


@pytest.mark.parametrize("case", PIP_PRECEDENCE)
def test_pips_files_are_ranked_as_pip_ranks_them(home, monkeypatch, case):
    write_files(home, PIP_PRECEDENCE[case])
    monkeypatch.setenv("XDG_CONFIG_DIRS", str(home / "system"))
    monkeypatch.setenv("PIP_CONFIG_FILE", str(home / NAMED))
    monkeypatch.setenv("COLUMNS", "500")
    # The help shows the index that pip would use as the option's default.
    pips_help = output_of(sys.executable, "-m", "pip", "install", "--help")
    [pips_choice] = re.findall(r"http://127\.0\.0\.1:9/\w+", pips_help)
    assert read_pip_config()["index-url"] == pips_choice == "http://127.0.0.1:9/wins"


def test_an_empty_cert_names_no_bundle(monkeypatch):
    """requests would take an empty name for "do not verify"."""
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("PIP_CERT", "")
    settings = read_settings()
    assert settings.pip.ca_bundle is None
    assert settings.conda.ca_bundle is None


def test_a_token_alone_and_a_login_in_uvs_variables(monkeypatch):
    with serving_index() as index:
        index.login = "token:"
        wheels = fill_index(index)
        monkeypatch.setenv("PIP_INDEX_URL", index.url.replace("//", "//token@"))
        use_pips_index(wheels)
        monkeypatch.delenv("PIP_INDEX_URL")
        index.login = "me:p/w"
        monkeypatch.setenv("UV_DEFAULT_INDEX", f"my-co={index.url}")
        monkeypatch.setenv("UV_INDEX_MY_CO_USERNAME", "me")
        monkeypatch.setenv("UV_INDEX_MY_CO_PASSWORD", "p/w")
        use_pips_index(wheels)


@pytest.mark.parametrize(
    "files", [{"pip/pip.conf": "index-url = https://me:secret@a.b"}, {".condarc": "- a"}], ids=str
)
def test_damaged_settings_are_named_without_their_login(home, files):
    write_files(home, files)
    with pytest.raises(InputError, match=next(iter(files))) as refusal:
        read_settings()
    assert "secret" not in str(refusal.value)
