"""Checks that a credential in an address reaches no message and no file that gpuimg writes."""

import random
import re
import string
from urllib.parse import quote

import pytest
import requests

from gpuimg import console
from gpuimg.addresses import address_name
from locked_projects import empty_project, main_index  # noqa: F401
from package_index import CACHE, PYPI, serving_index
from repositories import write_files

FILE = "corp_c-1.0-py3-none-any.whl"
# There is no %, because, as in pip, a variable may hold its value percent-encoded.
SIGNS = string.punctuation.replace("%", "") + " é"


@pytest.fixture(autouse=True)
def quiet_afterwards(monkeypatch):
    monkeypatch.setattr(console, "verbose", False)


def random_secret(chance, *, signs=SIGNS):
    """Return a secret and its pieces. Each piece is short, and in no text by chance."""
    pieces = [f"Z{number}Q" for number in range(chance.choice([1, 1, 2, 3, 9]))]
    return "".join(piece + chance.choice(signs) for piece in pieces[:-1]) + pieces[-1], pieces


def everything_from(project, *commands):
    """Run the commands, and return all that they print and all the files that they write."""
    text = ""
    for command in commands:
        before = {path: path.read_bytes() for path in project.folder.iterdir()}
        result = project(*command.split(), "--verbose", exits=None)
        assert "bug of its own" not in result.output
        written = (
            path.read_bytes()
            for path in project.folder.iterdir()
            if before.get(path) != path.read_bytes()
        )
        text += result.output + b"".join(written).decode()
    return text


def require_secret(server, part, secret, written):
    """Make the server ask for the secret, and return its origin and query with `written` for it."""
    if part == "login":
        server.login = f"me:{secret}"
        return server.origin.replace("//", f"//me:{written}@"), ""
    if part == "path":
        server.prefix = f"/{secret}"
        return f"{server.origin}/{written}", ""
    server.query = f"private_token={secret}"
    return server.origin, f"?private_token={written}"


def places():
    """Yield what holds the address, the part with the secret, and the way that it is written."""
    for part in ("login", "path", "query"):
        yield "setting", part, "written"
        for holder in ("index", "links", "file", "git"):
            yield holder, part, "variable"
            # A path that a project writes out names its address, so it cannot be a secret.
            if part != "path":
                yield holder, part, "written"


@pytest.mark.parametrize(("holder", "part", "way"), list(places()))
def test_a_secret_that_works_or_is_refused_stays_out_of_sight(
    project, monkeypatch, holder, part, way
):
    chance = random.Random(f"{holder} {part} {way}")
    secret, pieces = random_secret(chance)
    monkeypatch.setenv("TOKEN", secret)
    with serving_index(chance.choice([PYPI, CACHE])) as server:
        server.wheel("corp-c", "1.0")
        written = "${TOKEN}" if way == "variable" else quote(secret, safe="")
        origin, query = require_secret(server, part, secret, written)
        lines = {
            "setting": ["corp-c"],
            "index": [f"--extra-index-url {origin}/simple/{query}", "corp-c"],
            "links": [f"--find-links {origin}/links.html{query}", "corp-c"],
            "file": [f"corp-c @ {origin}/files/{FILE}{query}"],
            "git": [f"git+{origin}/code.git{query}"],
        }
        if holder == "setting":
            monkeypatch.setenv("PIP_EXTRA_INDEX_URL", f"{origin}/simple/{query}")
        project.write(*lines[holder])
        seen = everything_from(project, "lock", "lock --trust --json", "render --json")
        assert (project.folder / "gpuimg.lock").exists() == (holder != "git")
        assert ("ADD --checksum" in seen) == (holder != "git")
        server.fault = (chance.choice([401, 403, 404, 410]), b"")
        seen += everything_from(project, "lock --json", "render")
        if (part, way) != ("path", "written"):
            seen += everything_from(project, f"add other@{origin}/other-1.zip{query} --trust")
    assert [piece for piece in pieces if piece in seen] == []


def test_the_build_arguments_complete_each_address(index, project, monkeypatch):
    index.login = "me:Z0Q"
    index.prefix = "/Z1Q/team"
    start = index.origin.replace("//", "//me:Z0Q@") + index.prefix
    monkeypatch.setenv("GPUIMG_PYPI", f"{start}/simple")
    monkeypatch.setenv("GPUIMG_CONDA_FORGE", "http://127.0.0.1:9/t/Z2Q/conda-forge")
    project.lock("numpy")
    result = project("render")
    assert not re.search("Z.Q", result.output)
    assert "${GPUIMG_SOURCE_1}/conda-forge/linux-64/" in result.stdout
    shown_origin = index.origin.replace("//", "//[LOGIN@]")
    assert f"GPUIMG_SOURCE_2=..., which is {shown_origin}/FOLDER/FOLDER," in result.stderr
    rest = re.search(r"\$\{GPUIMG_SOURCE_2\}(\S+/(numpy\S+))", result.stdout)
    assert requests.get(start + rest[1], timeout=60).content == index.contents[rest[2]]


BARE_ADDRESSES = [
    "http://me:{}@127.0.0.1:9/a-1.zip",
    "http://{}@127.0.0.1:9/a-1.zip",
    "http://127.0.0.1:9/a-1.zip?key={}",
]
FILES = [
    ("requirements.txt", "--extra-index-url {}\ncorp-c"),
    ("requirements.txt", "corp-c @ {}\nnot a package"),
    ("requirements.txt", "tensorflow @ {}"),
    ("requirements.txt", "corp c @@ {}"),
    ("requirements.txt", "--no-such-option {}"),
    ("requirements.txt", "-r {}"),
    ("gpuimg.yaml", "version: 1\ntarget: tf1.15-turing\nindexes: [{}]"),
    ("gpuimg.yaml", "version: 1\ntarget: tf1.15-turing\nindexes: {}"),
    ("gpuimg.yaml", "version: 1\ntarget: tf1.15-turing\nindexes:\n\t- {}"),
    ("environment.yml", "dependencies:\n- pip:\n  - -i {}\n  - corp-c"),
    ("Pipfile", "[[source]]\nurl = '''{}'''\n[packages]\ncorp-c = '*'"),
    ("Pipfile", "[packages]\ncorp-c = {{git = '''{}'''}}"),
    ("Dockerfile", "RUN pip install corp-c --extra-index-url '{}'"),
]


@pytest.mark.parametrize("seed", range(len(FILES) * len(BARE_ADDRESSES)))
def test_a_secret_that_breaks_its_line_or_its_address_stays_out_of_sight(
    project, monkeypatch, seed
):
    monkeypatch.setattr("time.sleep", lambda _: None)
    name, text = FILES[seed % len(FILES)]
    address = BARE_ADDRESSES[seed // len(FILES)]
    # Every address ends at a space, and a query at a # or an &.
    signs = "/:@+=!$*()[]"
    if "?" not in address:
        signs += "?#&" * 3
    secret, pieces = random_secret(random.Random(seed), signs=signs)
    project.write()
    write_files(
        project.folder, {name: text.format(address.format(secret)), "train.py": "import tensorflow"}
    )
    init = "init --tensorflow 1.15 --gpu turing --force"
    seen = everything_from(project, "lock --trust --json", init, f"{init} --json", "lock --trust")
    assert [piece for piece in pieces if piece in seen] == []


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("pip.conf", "index-url = http://me:Z0Q Z1Q@127.0.0.1:9"),
        ("condarc", "channels: [http://me:Z0Q/Z1Q@127.0.0.1:9"),
    ],
)
def test_damaged_settings_are_quoted_without_their_secret(
    project, monkeypatch, tmp_path, file, text
):
    monkeypatch.setenv("CONDARC" if file == "condarc" else "PIP_CONFIG_FILE", str(tmp_path / file))
    (tmp_path / file).write_text(text)
    project.write("numpy")
    seen = everything_from(project, "lock")
    assert file in seen
    assert "Z0Q" not in seen
    assert "Z1Q" not in seen


@pytest.mark.parametrize(
    "address",
    [
        "https://pkgs.example/org/_packaging/feed@Local/pypi/simple/",
        "git+https://example.org/a.git@v1.2",
        "git+ssh://git@server/a.git@feature/b",
        "http://[::1]:8080/simple/",
    ],
)
def test_an_address_with_no_secret_is_named_whole(address):
    assert address_name(address) == address
