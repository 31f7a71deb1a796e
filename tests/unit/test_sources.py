"""Checks that a package which a named source offers, or might, is never taken from another.

Throughout, a private source has corp-c 1.0, and the main index a stranger's.
"""

import itertools
import json
import random
import re
import shutil
from contextlib import suppress

import pytest
from msgspec.structs import replace

from gpuimg.errors import InputError, NothingFitsError
from gpuimg.locking.fetch import cached_path, fetch
from gpuimg.locking.indexes import Indexes
from gpuimg.locking.lock import Package, read_lock
from gpuimg.locking.sources import Source, is_pypi
from gpuimg.matrix.request import Flags
from gpuimg.project.locking.solve_project import _ProjectSolver
from gpuimg.project.project_lock import _external_wheel_of
from gpuimg.selection import Selection, choose
from gpuimg.shipped import DATA
from locked_projects import LINUX, OLDER_LINUX, empty_project, main_index  # noqa: F401
from package_index import KINDS, PYTORCH, serving_index
from repositories import write_files

FILE = "corp_c-1.0-py3-none-any.whl"
HTML = {"Content-Type": "text/html"}
SIGN_IN = b'<a href="/help">Help</a><form action="/login"><input type="password"></form>'
FAULTS = {
    "401": (401, b""),
    "403": (403, b""),
    "a sign-in page": (200, SIGN_IN, HTML),
    "an empty page": (200, b"", HTML),
    "an error in JSON": (200, b'{"error": "sign in"}', {"Content-Type": "application/json"}),
    "410": (410, b""),
}
# How the private source is named: a line of requirements.txt, a line of gpuimg.yaml, or a variable.
NAMINGS = [
    "--extra-index-url {index}",
    "--index-url {index}",
    "--find-links {page}",
    "--find-links {folder}",
    "indexes: ['{index}']",
    "find_links: ['{page}']",
    "package_indexes: {{corp-c: '{index}', corp-a: '{index}'}}",
    "PIP_EXTRA_INDEX_URL={index}",
    "PIP_FIND_LINKS={page}",
    "PIP_FIND_LINKS={folder}",
    "UV_INDEX=corp={index}",
    "UV_EXTRA_INDEX_URL={index}",
    "UV_FIND_LINKS={folder}",
    "UV_CONFIG_FILE={uv_toml}",
]


@pytest.fixture
def private(index):
    """Serve an empty private index, and put a stranger's corp-c on the main one."""
    index.wheel("corp-c", "99.0", module="stranger")
    with serving_index() as private:
        yield private


def name_source(naming, private, project, monkeypatch, *requirements):
    """Write a project with the requirements, and name the private source in one of NAMINGS."""
    folder = project.folder.parent / "wheelhouse"
    write_files(folder, private.contents | {"uv.toml": f"[[index]]\nurl = '{private.url}'"})
    places = {
        "index": private.url,
        "page": f"{private.origin}/links.html",
        "uv_toml": folder / "uv.toml",
    }
    text = naming.format(folder=folder, **places)
    option = settings = ""
    if text.startswith("-"):
        option = text
    elif text[0].isupper():
        monkeypatch.setenv(*text.split("=", 1))
    else:
        settings = text
    project.write(option, *requirements, settings=settings)


def corp_packages(project):
    """Return the hash of each locked package of the company's, by its name."""
    return {
        it.name: it.sha256 for it in project.locked.layers.project if it.name.startswith("corp")
    }


def download_anew(project):
    """Download the project's locked packages again, as a later build does."""
    selection = Selection(Flags())
    packages = choose(selection, None).find().layers.project
    for package in packages:
        shutil.rmtree(cached_path(package).parent, ignore_errors=True)
    fetch(packages, selection.locker.indexes)


# The states of the private source, each with the exit code of locking.
EXIT_CODES = {"sound": 0, "no wheel fits": 3, "no answer": 4}
CASES = list(itertools.product(EXIT_CODES, NAMINGS))


@pytest.mark.parametrize("seed", range(len(CASES)))
def test_no_source_and_no_answer_gives_a_strangers_package(
    index, private, project, monkeypatch, seed
):
    state, naming = CASES[seed]
    chance = random.Random(seed)
    private.kind = chance.choice(KINDS)
    # With 1.0, the stranger copies even the file's name.
    for version in chance.sample(["0.5", "1.0", "1.0.1", "2.0"], 2):
        index.wheel("corp-c", version, module="stranger")
    tag = OLDER_LINUX if state == "no wheel fits" else "py3-none-any"
    own = private.wheel("corp-c", "1.0", tag=tag)
    bound = chance.choice(["", "==1.0", ">=2", "==99.0", "<1"])
    private.wheel("corp-a", "1.0", f"corp-c{bound}")
    name_source(naming, private, project, monkeypatch, chance.choice([f"corp-c{bound}", "corp-a"]))
    if state == "no answer":
        private.fault = FAULTS[chance.choice(sorted(FAULTS))]
        if "folder" in naming:
            shutil.rmtree(project.folder.parent / "wheelhouse")
    result = project("lock", "--trust", exits=EXIT_CODES[state])
    if state == "sound":
        assert corp_packages(project)["corp-c"] == own.sha256
        download_anew(project)
    elif state == "no wheel fits":
        assert "no wheel for Python 3.7 (corp-c is taken only from" in result.stderr
    else:
        source = "wheelhouse" if "folder" in naming else private.origin
        assert source in result.stderr.partition("Error")[2]
    assert not any("/files/corp" in path for path in index.requests)


@pytest.mark.parametrize("fault", FAULTS)
def test_an_extra_index_that_does_not_answer_stops_the_lock(private, project, monkeypatch, fault):
    private.fault = FAULTS[fault]
    monkeypatch.setenv("PIP_EXTRA_INDEX_URL", private.url)
    assert f"{private.origin}/... (pip's extra-index-url)" in project.refusal("corp-c", exits=4)


def test_a_403_means_absent_only_if_the_front_page_lists_others_and_not_this(private, project):
    private.kind = PYTORCH
    line = f"--extra-index-url {private.url}"
    private.wheel("other", "1.0")
    assert project.lock(line, "corp-c", options=["--trust"])[0] == {"corp-c": "99.0"}
    private.wheel("corp-c", "1.0")
    private.forbidden = {"corp-c"}
    assert "refuses to say what it has of corp-c" in project.refusal(line, "corp-c", exits=4)


@pytest.mark.parametrize(
    "naming", [*NAMINGS[:4], NAMINGS[7], "package_indexes: {{protobuf: '{index}'}}"]
)
@pytest.mark.parametrize("version", ["3.14.0", "3.13.0+corp"])
def test_the_stacks_copy_does_not_stand_in_for_a_private_package(
    private, project, monkeypatch, naming, version
):
    own = private.wheel("protobuf", version, module="patched")
    name_source(naming, private, project, monkeypatch, "protobuf")
    project("lock", "--trust")
    assert [package.sha256 for package in project.locked.layers.project] == [own.sha256]


def test_a_private_package_that_does_not_fit_the_stack_stops_the_lock_until_it_is_ignored(
    private, project
):
    private.wheel("numpy", "1.21.0+corp", tag=LINUX)
    project.write(f"--extra-index-url {private.url}", "numpy")
    assert "numpy is taken only from" in project("lock", "--trust", exits=3).stderr
    locked = project.lock(f"--extra-index-url {private.url}", "numpy", settings="ignore: [numpy]")
    assert locked[0] == {}


@pytest.mark.parametrize("option", ["--index-url", "--extra-index-url"])
def test_a_copy_of_a_public_package_leaves_the_stack_alone(index, private, project, option):
    private.wheel("numpy", "1.17.0", tag=LINUX)
    assert project.lock(f"{option} {private.url}", "numpy", options=["--trust"]) == ({}, {})


def test_a_private_package_is_not_renamed(index, private, project):
    index.wheel("sklearn", "0.0")
    index.wheel("scikit-learn", "0.22")
    for version in ("1.0", "2.0"):
        private.wheel("sklearn", version)
    locked = project.lock(f"--extra-index-url {private.url}", "sklearn<2", options=["--trust"])
    assert locked[0] == {"sklearn": "1.0"}


def test_a_404_after_a_redirect_counts_only_on_the_packages_own_page(index, private, project):
    with serving_index() as other:
        private.fault = 302, b"", {"Location": f"{other.url}Corp_C/"}
        assert Indexes().listing("corp-c", Source(private.url)) == []
        private.fault = 302, b"", {"Location": f"{other.origin}/sso/login"}
        project.write(f"--extra-index-url {private.url}", "corp-c")
        assert "redirects to a missing page" in project("lock", "--trust", exits=4).stderr


def test_the_index_for_tests_is_not_taken_for_pypi():
    assert not is_pypi("https://testpypi.example.python.org/simple")


@pytest.mark.parametrize("option", ["-i", "-f"])
def test_a_dead_source_is_named_with_its_line(project, closed_port, option):
    project.write("corp-c", f"{option} http://127.0.0.1:{closed_port}/simple")
    assert "remove it from requirements.txt:2." in project("lock", "--trust", exits=4).stderr


def test_a_private_package_that_cannot_be_taken_says_why(private, project):
    private.wheel("corp-c", "1.0", yanked=True)
    project.write(f"--extra-index-url {private.url}", "corp-c")
    assert "corp-c that fits is yanked" in project("lock", "--trust", exits=3).stderr
    private.projects["corp-c"][0]["filename"] = "corp_c-1.0-py3.7.egg"
    assert "none of its files is a wheel" in project("lock", exits=3).stderr


def test_an_address_that_is_all_a_variable_is_refused_with_the_way_to_write_it(project):
    assert "https://${LOGIN}@" in project.refusal("--find-links ${WHEELS}", "corp-c")


def test_index_url_takes_the_main_indexs_place(private, project):
    project.write(f"--index-url {private.url}", "corp-c")
    assert "no index has a package of that name" in project("lock", "--trust", exits=3).stderr


@pytest.mark.parametrize("order", [1, -1])
def test_a_mirror_of_pypi_outranks_no_private_index_wherever_it_stands(
    index, private, project, monkeypatch, order
):
    own = private.wheel("corp-c", "1.0")
    with serving_index() as mirror:
        mirror.projects, mirror.contents = index.projects, index.contents
        first, second = [mirror.url, private.url][::order]
        project.lock(
            f"--index-url {first}", f"--extra-index-url {second}", "corp-c", options=["--trust"]
        )
        assert corp_packages(project) == {"corp-c": own.sha256}
        monkeypatch.setenv("GPUIMG_PYPI", first)
        monkeypatch.setenv("PIP_EXTRA_INDEX_URL", second)
        project.lock("corp-c")
        assert corp_packages(project) == {"corp-c": own.sha256}
        private.wheel("pip", "24.0")  # so it passes on PyPI's packages too
        assert "offer different packages named corp-c" in project.refusal("corp-c", exits=3)


def test_a_moved_pin_puts_no_address_of_this_machine_into_the_lock(private, project, monkeypatch):
    private.wheel("corp-c", "1.0")
    monkeypatch.setenv("PIP_EXTRA_INDEX_URL", private.url)
    assert "only from pip's extra-index-url" in project.lock("corp-c>=2")[1]["corp-c>=2"][1]
    assert private.origin not in (project.folder / "gpuimg.lock").read_text()


def test_two_partial_copies_of_a_public_package_are_that_package(
    index, project, monkeypatch, tmp_path
):
    for version in ("1.0", "2.0", "3.0"):
        file = index.wheel("plots", version).file
        write_files(tmp_path / version, {file: index.contents[file]})
    monkeypatch.setenv("PIP_FIND_LINKS", f"{tmp_path}/3.0 {tmp_path}/1.0")
    assert project.lock("plots<3") == ({"plots": "2.0"}, {})


def test_a_dead_extra_index_does_not_stop_what_is_locked(
    index, private, project, monkeypatch, closed_port
):
    index.wheel("plots", "1.0")
    index.wheel("corp-c", "1.0", module="stranger")
    private.wheel("corp-c", "1.0")
    monkeypatch.setenv("PIP_EXTRA_INDEX_URL", private.url)
    project.lock("corp-c", "plots")
    monkeypatch.setenv(
        "PIP_EXTRA_INDEX_URL", f"http://127.0.0.1:{closed_port}/simple {private.url}"
    )
    download_anew(project)


@pytest.mark.parametrize(
    "line", ["corp-c @ file://{outside}/" + FILE, f"./wheels/{FILE}", "--find-links wheels"]
)
def test_a_file_of_this_machine_is_locked_by_its_hash(index, private, project, tmp_path, line):
    own = private.wheel("corp-c", "1.0")
    options = ["--trust"] if "outside" in line else []
    index.wheel("plots", "1.0", "corp-c")
    for folder in (tmp_path, project.folder / "wheels"):
        write_files(folder, private.contents)
    project.lock(line.format(outside=tmp_path), "plots", options=options)
    assert corp_packages(project) == {"corp-c": own.sha256}
    assert str(project.folder) not in (project.folder / "gpuimg.lock").read_text()
    download_anew(project)
    for folder in (tmp_path, project.folder / "wheels"):
        (folder / FILE).write_text("another")
    with pytest.raises(InputError, match="has changed since it was locked"):
        download_anew(project)


@pytest.mark.parametrize("path", [FILE, "src/corp-c"])
def test_a_file_of_another_machine_stops_the_lock(private, project, tmp_path, path):
    project.write(f"corp-c @ file://{tmp_path}/absent/{path}")
    assert "requirements.txt:1" in project("lock", "--trust", exits=2).stderr


@pytest.mark.parametrize("target", ["../..", "../.git"])
def test_a_link_in_a_folder_of_wheels_is_not_followed_out_of_the_project(private, project, target):
    private.wheel("corp-c", "1.0")
    (project.folder / "wheels").mkdir()
    write_files(project.folder / "wheels" / target, private.contents)
    (project.folder / "wheels" / FILE).symlink_to(f"{target}/{FILE}")
    assert "leads out of" in project.refusal("--find-links wheels", "corp-c")


def test_an_index_cannot_name_a_file_of_this_machine(private, project, tmp_path):
    private.wheel("corp-c", "1.0")
    private.projects["corp-c"][0] |= {
        "url": (write_files(tmp_path, private.contents) / FILE).as_uri(),
        "hashes": {},
    }
    project.write(f"--extra-index-url {private.url}", "corp-c")
    assert f"Cannot download {FILE}" in project("lock", "--trust", exits=4).stderr


@pytest.mark.parametrize(
    "files",
    [
        {"lib/setup.py": "setup(\n    name='corp_c',\n)"},
        {"lib/setup.cfg": "[metadata]\nname = corp-c"},
        {"lib/pyproject.toml": "[project]\nversion = '1'\nname = 'Corp.C'"},
    ],
    ids=lambda files: next(iter(files)),
)
def test_a_folder_of_the_project_is_not_replaced_for_a_dependency(index, private, project, files):
    index.wheel("plots", "1.0", "corp-c")
    assert project.lock("-e ./lib", "plots", files=files)[0] == {"plots": "1.0"}


@pytest.mark.parametrize("line", ["--extra-index-url {0}/simple", "corp-c @ {0}/files/" + FILE])
def test_what_builds_a_source_package_keeps_to_the_rule(private, project, monkeypatch, line):
    own = private.wheel("corp-c", "1.0")
    tools = []
    layers = _ProjectSolver._layers

    def with_a_build(solver, packages):
        tools.extend(solver._resolve_tools(["corp-c"]))
        with suppress(NothingFitsError):
            tools.extend(solver._resolve_tools(["corp-c>=2"]))
        return layers(solver, packages)

    monkeypatch.setattr(_ProjectSolver, "_layers", with_a_build)
    project.write(line.format(private.origin))
    project("lock", "--trust")
    assert [tool.sha256 for tool in tools if tool.name == "corp-c"] == [own.sha256]


def test_trust_is_never_asked_for_another_host_than_the_one_that_would_be_reached(private, project):
    settings = f"indexes: ['{private.origin}\\@127.0.0.1:9/simple']"
    assert "no valid host" in project.refusal(settings=settings)


def test_git_gets_no_stored_login_without_trust(private, project, monkeypatch, tmp_path):
    private.login = "me:stored"
    monkeypatch.setenv(
        "HOME", str(write_files(tmp_path, {".netrc": "machine 127.0.0.1 login me password stored"}))
    )
    project.write(f"git+{private.origin}/code.git")
    message = project("lock", exits=None).stderr
    assert private.requests == []
    assert "--trust" in message


def test_a_repositorys_lock_cannot_name_the_address_of_tensorflow():
    lock = next(
        it for it in map(read_lock, sorted(DATA.glob("locks/tf1.15-*.lock"))) if it.lacks_tensorflow
    )
    wheel = Package(
        name="a",
        version="1",
        index="other",
        origin=lock.stack.recipe.index,
        file="a",
        size=1,
        sha256="0",
    )
    assert _external_wheel_of(lock.with_tensorflow(wheel), lock.stack) == wheel
    foreign = replace(wheel, origin="http://127.0.0.1:9/")
    assert _external_wheel_of(lock.with_tensorflow(foreign), lock.stack) is None


POETRY = (
    "[tool.poetry.dependencies]\ncorp-c = {}\n"
    "[[tool.poetry.source]]\nname = 'corp'\nurl = 'INDEX'\n"
)
PROJECT = "[project]\nname = 'app'\ndependencies = ['corp-c']\n"
SETUP = "setup(dependency_links=['{}'], install_requires=['corp-c'])"
REPOSITORIES = {
    "setup.py, a page": {"setup.py": SETUP.format("ORIGIN/links.html")},
    "setup.py, an address": {"setup.py": SETUP.format(f"ORIGIN/files/{FILE}#egg=corp_c-1.0")},
    "setup.cfg": {
        "setup.cfg": "[options]\ninstall_requires = corp-c\ndependency_links = ORIGIN/links.html"
    },
    "Makefile": {
        "requirements.txt": "corp-c",
        "Makefile": "all:\n\tpip install -i INDEX -r requirements.txt",
    },
    "Makefile, a variable": {
        "requirements.txt": "corp-c",
        "Makefile": "export PIP_EXTRA_INDEX_URL := INDEX",
    },
    "tox.ini": {
        "requirements.txt": "corp-c",
        "tox.ini": "[testenv]\nsetenv =\n  PIP_INDEX_URL = INDEX",
    },
    "README, by the project's name": {
        "pyproject.toml": PROJECT,
        "README.md": "pip install app -i INDEX",
    },
    "Rye": {"pyproject.toml": PROJECT + "[[tool.rye.sources]]\nname = 'corp'\nurl = 'INDEX'"},
    "conda": {"environment.yml": "dependencies:\n- pip:\n  - --extra-index-url INDEX\n  - corp-c"},
    "conda, with =": {
        "environment.yml": "dependencies:\n- pip:\n  - --index-url=INDEX\n  - corp-c"
    },
    "conda, links": {
        "environment.yml": "dependencies:\n- pip:\n  - -f ORIGIN/links.html\n  - corp-c"
    },
    "Pipfile": {"Pipfile": "[[source]]\nname = 'pypi'\nurl = 'INDEX'\n[packages]\ncorp-c = '*'"},
    "Pipfile.lock": {
        "Pipfile.lock": json.dumps(
            {
                "_meta": {"sources": [{"name": "corp", "url": "INDEX"}]},
                "default": {"corp-c": {"version": "==1.0"}},
            }
        )
    },
    "Poetry": {"pyproject.toml": POETRY.format("'1.0'")},
    "Poetry, explicit": {
        "pyproject.toml": POETRY.format("{version = '*', source = 'corp'}")
        + "priority = 'explicit'"
    },
    "poetry.lock": {
        "poetry.lock": "[[package]]\nname = 'corp-c'\nversion = '1.0'\n"
        "source = {type = 'legacy', url = 'INDEX'}"
    },
    "PDM": {"pyproject.toml": PROJECT + "[[tool.pdm.source]]\nname = 'corp'\nurl = 'INDEX'"},
    "uv": {"pyproject.toml": PROJECT + "[[tool.uv.index]]\nurl = 'INDEX'"},
    "uv, explicit": {
        "pyproject.toml": PROJECT
        + "[tool.uv]\nindex = [{name = 'corp', url = 'INDEX', explicit = true}]\n"
        "sources = {corp-c = {index = 'corp'}}"
    },
    "uv, an address": {
        "pyproject.toml": PROJECT + f"[tool.uv.sources]\ncorp-c = {{url = 'ORIGIN/files/{FILE}'}}"
    },
    "uv.toml": {"pyproject.toml": PROJECT, "uv.toml": "extra-index-url = ['INDEX']"},
    "uv.lock": {
        "uv.lock": "[[package]]\nname = 'corp-c'\nversion = '1.0'\nsource = {registry = 'INDEX'}"
    },
    "pip.conf": {
        "requirements.txt": "corp-c",
        "pip.conf": "[global]\nextra-index-url =\n    'INDEX'  # ours",
    },
    "Dockerfile": {
        "requirements.txt": "corp-c",
        "Dockerfile": "RUN pip install -i INDEX -r requirements.txt",
    },
    "Dockerfile, ENV": {"Dockerfile": "ENV PIP_EXTRA_INDEX_URL=INDEX\nRUN pip install corp-c"},
    "README": {
        "requirements.txt": "corp-c",
        "README.md": "    pip install -r requirements.txt --extra-index-url INDEX",
    },
    "a list with a bad line": {
        "requirements.txt": "--extra-index-url INDEX\ncorp-c\nnot a package"
    },
}


def init(project, private, files):
    """Write the files, with the private source's addresses for INDEX and ORIGIN, and run init."""
    filled = {"train.py": "import tensorflow"}
    for name, text in files.items():
        text = re.sub(r"\bINDEX\b", private.url, text)  # but not within PIP_INDEX_URL
        filled[name] = text.replace("ORIGIN", private.origin)
    write_files(project.folder, filled)
    project("init", "--tensorflow", "1.15", "--gpu", "turing")


@pytest.mark.parametrize("name", REPOSITORIES)
def test_init_keeps_the_source_that_a_repository_declares(private, project, name):
    own = private.wheel("corp-c", "1.0")
    init(project, private, REPOSITORIES[name])
    project("lock", "--trust")
    assert corp_packages(project) == {"corp-c": own.sha256}


@pytest.mark.parametrize(
    "files",
    [
        # The private index lacks corp-c here, as one does that answers 404 without a login.
        {"pyproject.toml": POETRY.format("{version = '*', source = 'corp'}")},
        {"Pipfile": "[packages]\ncorp-c = {version = '*', index = 'of-my-own-settings'}"},
        {"Dockerfile": "RUN pip install --extra-index-url $PRIVATE corp-c"},
        {"requirements.txt": "--extra-index-url http://me:a/b@127.0.0.1:9/simple\ncorp-c"},
        {"pyproject.toml": PROJECT + "[tool.uv.sources]\ncorp-c = {workspace = true}"},
        {"setup.py": SETUP.format("git+ORIGIN/corp-c.git@v1")},
        {"uv.lock": "[[package]]\nname = 'corp-c'\nversion = '1.0'\nsource = {editable = '.'}"},
        {
            "environment.yml": "channels: [ORIGIN/corp]\ndependencies: [corp-c, numpy]",
            "a.py": "import corp_c",
        },
    ],
    ids=range(8),
)
def test_init_lets_no_stranger_stand_in_for_a_source_that_it_cannot_keep(private, project, files):
    init(project, private, files)
    assert project("lock", "--trust", exits=None).exit_code > 1 or corp_packages(project) == {}


@pytest.mark.parametrize("file", ["Makefile", "README.md"])
@pytest.mark.parametrize(
    "arguments", ["https://testpypi.invalid/simple app", "https://tools.invalid/simple linter"]
)
def test_init_takes_no_index_from_a_command_that_installs_something_else(
    private, project, file, arguments
):
    commands = f"\tpip install -r requirements.txt\n\tpip install -i {arguments}"
    init(
        project, private, {"requirements.txt": "corp-c", "pyproject.toml": PROJECT, file: commands}
    )
    assert ".invalid" not in (project.folder / "gpuimg.yaml").read_text()


@pytest.mark.parametrize(
    ("link", "written"),
    [
        (
            "https://github.com/corp/c/tarball/v1#egg=corp-c-1.0",
            "corp-c @ git+https://github.com/corp/c@v1",
        ),
        ("git+https://me:hunter2@git.invalid/corp-c.git@a/b", "_LOGIN}@git.invalid/corp-c.git@a/b"),
        (
            "git+https://git.invalid/all#egg=corp_c&subdirectory=c",
            "@ git+https://git.invalid/all#subdirectory=c",
        ),
    ],
)
def test_init_keeps_the_repository_that_a_dependency_link_names(private, project, link, written):
    init(project, private, {"setup.py": SETUP.format(link)})
    assert written in (project.folder / "gpuimg.yaml").read_text()


def test_init_takes_no_source_from_a_variable_that_is_only_named(private, project):
    files = {
        "tox.ini": "passenv = PIP_INDEX_URL HOME",
        "Makefile": "PIP_INDEX_URL ?=",
        "requirements.txt": "corp-c",
    }
    init(project, private, files)
    assert "indexes" not in (project.folder / "gpuimg.yaml").read_text()
