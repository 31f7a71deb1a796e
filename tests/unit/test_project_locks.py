"""Project locks of wheels, against a made-up index.

Source packages and NGC are in engines/test_projects.py.
"""

import json
import random

import pytest
from msgspec.structs import replace
from packaging.requirements import Requirement

from gpuimg.image.render import package_stages, render_dockerfile
from gpuimg.locking.csv_table import read_rows
from gpuimg.locking.fetch import cached_path, fetch
from gpuimg.locking.indexes import Indexes
from gpuimg.locking.lock import Package, ProjectPart, Repair, format_lock, read_lock
from gpuimg.locking.package_facts import COMPANIONS, companions
from gpuimg.locking.sources import DeclaredSources
from gpuimg.locking.store import cache_stack_lock
from gpuimg.matrix.request import Flags
from gpuimg.project.config import find_project
from gpuimg.project.inputs import read_inputs
from gpuimg.project.locking.catalog import Catalog
from gpuimg.project.locking.freshness import why_outdated
from gpuimg.selection import Selection, choose
from gpuimg.shipped import DATA
from locked_projects import LINUX, OLDER_LINUX, STACK, empty_project, main_index  # noqa: F401
from package_index import CACHE, KINDS, PYPI, PYTORCH, serving_index
from repositories import write_files


def test_each_package_is_of_the_era_or_the_first_that_fits_after_it(index, project):
    for version, date in {"1.0": "2019-11-01", "2.0": "2020-05-01", "3.0": "2021-01-01"}.items():
        index.wheel("plots", version, "late", date=date)
    index.wheel("plots", "2.1", date="2020-05-02", yanked=True)
    index.wheel("plots", "2.2rc1", date="2020-05-03")
    index.wheel("late", "1.0", date="2020-01-01", tag=OLDER_LINUX)
    index.wheel("late", "2.0", date="2021-01-01", tag=LINUX)
    index.wheel("late", "3.0", date="2022-01-01", tag=LINUX)
    assert project.lock("plots", "numpy") == ({"plots": "2.0", "late": "2.0"}, {})
    assert project.locked.layers.tensorflow[1].version == "1.18.5"


def test_a_bound_that_the_stacks_own_package_does_not_declare_holds(index, project):
    """Markdown 3.3.3, and so TensorBoard, cannot load beside importlib-metadata 5."""
    installed = (
        index.wheel("tensorflow-gpu", "1.15.5", "markdown"),
        index.wheel("markdown", "3.3.3", "importlib-metadata"),
        index.wheel("importlib-metadata", "3.4.0"),
        index.wheel("pip", "24.0"),
    )
    cache_stack_lock(replace(STACK, layers=replace(STACK.layers, cuda=(), tensorflow=installed)))
    index.wheel("markdown", "3.3.6", "importlib-metadata")
    index.wheel("importlib-metadata", "6.0")
    locked, _ = project.lock("importlib-metadata==6.0")
    assert locked == {"importlib-metadata": "6.0", "markdown": "3.3.6"}


def test_only_what_the_stack_forces_leaves_the_era(index, project):
    releases = {
        "1.0": "2016-01-01",
        "2.0": "2018-09-01",
        "2.2.4": "2019-01-01",
        "2.3.1": "2019-10-07",
    }
    for version, date in releases.items():
        index.wheel("keras", version, "numpy", date=date)
        index.wheel("plots", version, "numpy", date=date)
        index.wheel("images", version, date=date, tag=LINUX)
        index.wheel("science", version, "numpy", date=date, tag=LINUX)
    index.wheel("numpy", "1.18.0", date="2019-12-22", tag=LINUX)
    names = "keras", "plots", "images", "science"
    # The stack's NumPy is of December, and what was compiled before it runs with it.
    in_2019 = {"keras": "2.2.4", "plots": "2.2.4", "images": "2.2.4", "science": "2.2.4"}
    assert project.lock(*names, date="2019-02-07")[0] == in_2019
    assert str(project.locked.project.date) == "2019-02-07"
    # Python 3.7 broke what was older.
    assert project.lock(*names, date="2016-06-01")[0] == in_2019 | {
        "keras": "1.0",
        "plots": "2.0",
        "images": "2.0",
        "science": "2.0",
    }
    assert "as of 2018-10-01, since older ones break on Python 3.7" in project("lock").stderr


@pytest.mark.parametrize(
    ("date", "settings", "versions"),
    [
        ("2022-03-17", "system: [ffmpeg]", {"ffmpeg": ("4.4", "5.0")}),
        ("2022-03-17", "system: [ffmpeg=6]", {"ffmpeg": ("6.0", "6.1")}),
        ("2019-10-16", "system: [libprotobuf]", {"libprotobuf": ("3.14",)}),
        (
            "2018-01-01",
            "system: [libprotobuf, libgl]\npackages: [protobuf==3.11.0]",
            {"libprotobuf": ("3.11",)},
        ),
    ],
)
def test_programs_are_of_the_era_and_fit_the_stack(index, project, date, settings, versions):
    index.wheel("protobuf", "3.11.0")
    assert project.lock("tensorflow==1.15.0", settings=settings, date=date)[1].keys() == {
        "tensorflow==1.15.0"
    }
    locked = {package.name: package.version for package in project.locked.layers.system}
    assert all(locked[name].startswith(series) for name, series in versions.items())


def test_a_program_that_is_younger_than_the_project_says_so(project):
    [(_, reason)] = project.lock(settings="system: [ripgrep]", date="2016-01-01")[1].values()
    assert reason == "conda-forge has none of 2016-01-01 that can be installed"


def test_no_nvcc_of_another_cuda_is_taken(project):
    message = project.refusal(settings="system: [cuda-nvcc]", exits=3)
    assert "no cuda-nvcc that goes with the image's cuda 10.0" in message
    assert "-devel" in message


@pytest.mark.parametrize(
    ("bound", "version"), [(">=1.1.*", "1.2"), (">=1.0.*,<1.2.*", "1.1"), ("<=1.1.*", "1.0")]
)
def test_a_star_after_a_bound_is_read_as_pip_once_read_it(index, project, bound, version):
    for release in ("1.0", "1.1", "1.2"):
        index.wheel("plots", release)
    index.wheel("user", "1.0", f"plots ({bound})")
    assert project.lock(f"plots{bound}") == ({"plots": version}, {})
    assert project.lock("user")[0]["plots"] == version


def test_packages_of_other_systems_are_left_out(index, project):
    index.wheel("tensorflow-metal", "0.8.0", tag="cp310-cp310-macosx_12_0_arm64")
    index.source("pywinpty", "0.5", {})
    assert project.lock("tensorflow-metal==0.8.0", "pywinpty==0.5") == (
        {},
        {
            "tensorflow-metal==0.8.0": (None, "it is for macOS or Windows"),
            "pywinpty==0.5": (None, "it is for Windows"),
        },
    )


@pytest.mark.parametrize("line_end", [" ", " \\\n    ", " \\ \n    "])
def test_hashes_choose_the_file_and_a_wrong_one_is_refused(index, project, line_end):
    plain = index.wheel("plots", "1.0")
    index.wheel("plots", "1.0", tag=LINUX)
    project.lock(f"plots==1.0{line_end}--hash=sha256:{plain.sha256}")
    assert project.locked.layers.project == (plain,)
    project.write(f"plots==1.0{line_end}--hash=sha256:{'0' * 64}")
    assert "states other hashes" in project("build", "--locked", exits=2).stderr
    assert "requirements.txt:1: no file of plots 1.0" in project("lock", exits=2).stderr


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("numpy==1.18.5 --hash=sha256:", "numpy-1.18.5-cp37-cp37m-manylinux1_x86_64.whl is taken"),
        ("plots==0.9 --hash=sha256:", "plots-1.0-py3-none-any.whl is taken"),
        ("plots>=1 --hash=sha256:", "only a SHA-256 beside an exact version"),
        ("plots==1.0 --hash=sha512:", "only a SHA-256 beside an exact version"),
    ],
)
def test_a_hash_that_does_not_decide_is_named_and_leaves_the_lock_fresh(
    index, project, line, reason
):
    index.wheel("plots", "1.0")
    changes = project.lock(line + "0" * 64)[1]
    assert changes[f"--hash of {line[:5]}"][1].startswith(reason)
    assert (
        why_outdated(
            project.locked, read_inputs(find_project(project.folder)), Selection(Flags()).matrix
        )
        is None
    )


def test_an_index_that_states_no_hashes_serves_too(index, project):
    plain = index.wheel("plots", "1.0")
    compiled = index.wheel("plots", "1.0", tag=LINUX)
    for file in index.projects["plots"]:
        file["hashes"] = {}
    for line, package in [("plots", compiled), (f"plots==1.0 --hash=sha256:{plain.sha256}", plain)]:
        project.lock(line)
        assert project.locked.layers.project == (package,)


def test_a_variable_in_a_files_address_serves_later_builds_and_is_never_printed(
    project, monkeypatch, capsys
):
    monkeypatch.setenv("TOKEN", "long-s3cret")
    with serving_index() as other:
        other.login = "me:long-s3cret"
        wheel = other.wheel("private", "1.0")
        host = other.url.replace("//", "//me:${TOKEN}@").removesuffix("simple/")
        project.lock(f"{host}${{TOKEN}}/{wheel.file}", options=["--trust"])
        cached_path(wheel).unlink()
        selection = Selection(Flags())
        fetch(choose(selection, None).find().layers.project, selection.locker.indexes)
        assert cached_path(wheel).exists()
        other.login = "another:login"
        shown = project("lock", exits=4).stderr
        project.write(f"--extra-index-url {host}${{TOKEN}}", "private")
        shown += project("lock", "--trust", exits=4).stderr
    assert shown.count("401") == 2
    assert (
        "s3cret"
        not in shown + capsys.readouterr().err + (project.folder / "gpuimg.lock").read_text()
    )


def test_a_lock_of_version_1_stands_although_a_line_for_another_system_once_overruled_a_file(
    index, project
):
    index.wheel("plots", "1.0")
    settings = "packages: ['plots==2.0; sys_platform == \"win32\"']"
    project.lock(settings=settings)
    lock, matrix = project.locked, Selection(Flags()).matrix
    project.write("plots==1.0", settings=settings)
    inputs = read_inputs(find_project(project.folder))
    assert why_outdated(replace(lock, version=1), inputs, matrix) is None
    assert "have changed" in why_outdated(lock, inputs, matrix)


def test_a_variable_in_an_index_needs_trust_and_stays_out_of_the_lock(project, monkeypatch):
    with serving_index() as other:
        other.login = "me:s3cret"
        wheel = other.wheel("private", "1.0")
        lines = "--extra-index-url " + other.url.replace("//", "//me:${TOKEN}@"), "private"
        assert "send this machine's variable TOKEN to http://127.0.0.1" in project.refusal(*lines)
        assert "needs the variable TOKEN" in project("lock", "--trust", exits=2).stderr
        monkeypatch.setenv("TOKEN", "s3cret")
        assert project.lock(*lines)[0] == {"private": "1.0"}
        assert "s3cret" not in (project.folder / "gpuimg.lock").read_text()
        selection = Selection(Flags())  # as a later build, which has only the lock's address
        fetch(choose(selection, None).find().layers.project, selection.locker.indexes)
    assert cached_path(wheel).exists()


def test_a_line_for_another_system_replaces_no_line_of_a_file(index, project):
    for version in ("1.0", "2.0"):
        index.wheel("plots", version)
    assert project.lock(
        "plots==1.0", settings="packages: ['plots==2.0; sys_platform == \"win32\"']"
    )[0] == {"plots": "1.0"}


def test_too_many_packages_are_refused_before_any_is_read(project):
    assert "past the limit of 2,000" in project.refusal(
        settings=f"packages: [{'not a package, ' * 10_000}]"
    )


def test_a_later_package_gets_a_step_of_its_own_and_leaves_the_others_as_they_are(index, project):
    for name in ("plots", "bars", "tables"):
        index.wheel(name, "1.0")
    index.wheel("plots", "0.9")

    def layers(*requirements):
        project.lock(*requirements)
        return [
            [package.name for package in layer]
            for layer in (project.locked.layers.project, project.locked.layers.added)
        ]

    assert layers("plots") == [["plots"], []]
    before = package_stages(project.locked)
    assert layers("plots", "bars") == [["plots"], ["bars"]]
    assert (
        layers("plots", "bars", "tables")
        == layers("plots", "bars", "tables")
        == [["plots"], ["bars", "tables"]]
    )
    assert before.items() < package_stages(project.locked).items()
    assert layers("plots==0.9", "bars") == [["bars", "plots"], []]


def test_add_changes_no_file_when_the_package_cannot_be_locked(project):
    project.lock("numpy")
    before = {path: path.read_bytes() for path in project.folder.iterdir()}
    assert (
        "no-such-thing: no index has a package" in project("add", "no-such-thing", exits=3).stderr
    )
    assert {path: path.read_bytes() for path in project.folder.iterdir()} == before


@pytest.mark.parametrize(
    "line",
    [
        "tensorflow-gpu==1.12",
        "TensorFlow_GPU>=2",
        "tf-nightly<1",
        "tensorflow @ http://127.0.0.1:9/tf.whl",
    ],
)
def test_tensorflow_is_never_replaced(index, project, line):
    index.wheel("tensorflow-gpu", "1.12.0")
    layer, changes = project.lock(line)
    assert layer == {}
    assert [reason for _, reason in changes.values()] == [
        "the stack's TensorFlow is never replaced"
    ]


def test_nor_is_it_replaced_for_a_dependency(index, project):
    index.wheel("exact", "1.0", "tensorflow==1.12.0")
    index.wheel("modern", "1.0", "tensorflow>=1.14")
    index.wheel("modern", "2.0", "tensorflow>=2")
    index.wheel("stubborn", "1.0", "tensorflow-cpu[and-cuda]>=2")
    layer, changes = project.lock("exact", "modern==2.0", "stubborn")
    assert layer == {"exact": "1.0", "modern": "1.0", "stubborn": "1.0"}
    assert changes["modern==2.0"] == ("1.0", "modern 2.0 needs tensorflow>=2")
    assert set(changes) == {"modern==2.0", "tensorflow==1.12.0", "tensorflow-cpu>=2"}


def test_pins_that_cannot_hold_move_to_the_nearest_release(index, project):
    index.source("science", "0.8", {})  # from before there were wheels
    index.wheel("science", "1.0", tag=OLDER_LINUX)
    index.source("science", "1.0", {})
    for version in ("1.1", "1.2"):
        index.wheel("science", version, tag=LINUX)
        index.wheel("gone", version)
    index.wheel("picky", "1.0")
    index.wheel("picky", "1.1", headers="Requires-Python: >=3.8\n")
    layer, changes = project.lock(
        "science==1.0", "numpy==1.14.5", "gone==1.2.1", "picky==1.1", "futures==3.2.0"
    )
    assert layer == {"gone": "1.2", "numpy": "1.16.0", "picky": "1.0", "science": "1.1"}
    assert changes == {
        "science==1.0": ("1.1", "it has no wheel for Python 3.7"),
        "numpy==1.14.5": ("1.16.0", "TensorFlow 1.15 needs numpy<1.19,>=1.16"),
        "gone==1.2.1": ("1.2", "no index has such a release"),
        "picky==1.1": ("1.0", "it needs Python >=3.8"),
        "futures==3.2.0": (None, "it is a backport of what Python 3.7 has"),
    }
    assert project.locked.project.changes[1].place == "requirements.txt:2"


def test_source_releases_serve_where_wheels_only_came_with_later_pythons(index):
    for version in ("1.0", "2.0"):
        index.source("parallel", version, {})
    index.wheel("parallel", "2.0", tag="cp312-cp312-manylinux2014_x86_64")
    catalog = Catalog(Indexes(), DeclaredSources(), python="3.7.12", glibc="2.28")
    assert [
        str(release.version) for release in catalog.releases("parallel") if not release.obstacle
    ] == ["1.0"]


def test_a_pin_gives_way_to_another_pin_but_not_to_a_free_package(index, project):
    index.wheel("tables", "1.0", "numpy>=1.15")
    index.wheel("tables", "2.0", "numpy>=1.17")
    assert project.lock("numpy==1.16.6", "tables") == ({"numpy": "1.16.6", "tables": "1.0"}, {})
    layer, changes = project.lock("numpy==1.16.6", "tables==2.0")
    assert layer == {"numpy": "1.17.0", "tables": "2.0"}
    assert changes == {"numpy==1.16.6": ("1.17.0", "tables 2.0 needs numpy>=1.17")}


def test_the_freeze_of_another_tensorflow_does_not_lower_its_internals(index, project):
    index.wheel("protobuf", "3.7.0")
    assert project.lock("tensorflow==1.15.0", "protobuf==3.7.0")[0] == {"protobuf": "3.7.0"}
    layer, changes = project.lock("tensorflow==1.8.0", "protobuf==3.7.0", "numpy==1.16.6")
    assert layer == {"numpy": "1.16.6"}
    assert changes["protobuf==3.7.0"][0] == "3.14.0"


def test_what_tensorflow_fails_to_bound_is_capped(index, project):
    index.wheel("protobuf", "4.21.0")
    index.wheel("schemas", "1.0", "protobuf>=3")
    index.wheel("schemas", "2.0", "protobuf>=4")
    assert project.lock("schemas")[0] == {"schemas": "1.0"}


def test_companions_match_tensorflow(index, project):
    for version in ("0.7.0", "0.8.0", "0.10.0"):
        index.wheel("tensorflow-probability", version)
    for version in ("2.2.4", "2.3.1", "2.4.3"):
        index.wheel("keras", version)
    index.wheel("tensorflow-addons", "0.10.0")
    layer, changes = project.lock("keras", "tensorflow_probability==0.10.0")
    assert layer == {"keras": "2.3.1", "tensorflow-probability": "0.8.0"}
    assert "TensorFlow 1.15 goes with" in changes["tensorflow-probability==0.10.0"][1]
    assert "goes with no release of tensorflow-addons" in project.refusal(
        "tensorflow-addons", exits=3
    )


def test_the_companions_table_is_in_order():
    rows = [
        (row["package"], *map(int, row["from_tensorflow"].split(".")))
        for row in read_rows(COMPANIONS)
    ]
    assert rows == sorted(rows)
    assert "0.18.0" in companions("2.10")["tensorflow-addons"]
    assert "0.9.1" in companions("2.1")["tensorflow-addons"]


def test_markers_extras_constraints_overrides_and_ignores(index, project):
    index.wheel(
        "web",
        "1.0",
        'fast; extra == "speed"',
        'old; python_version < "3.7"',
        "unwanted",
        "zones (>dev)",
    )
    for name in ("fast", "zones", "unused", "chosen"):
        index.wheel(name, "1.0")
        index.wheel(name, "2.0")
    layer, changes = project.lock(
        *(
            "web[speed]",
            "-c limits.txt",
            'windows-only; sys_platform == "win32"',
            "chosen==2.0",
            "-e .",
        ),
        settings="ignore: [Unwanted]\npackages: [chosen==1.0]",
        files={"limits.txt": "fast<2\nunused==1.0"},
    )
    assert layer == {"chosen": "1.0", "fast": "1.0", "web": "1.0", "zones": "2.0"}
    assert {asked: locked for asked, (locked, _) in changes.items()} == {
        ".": None,
        "unwanted": None,
    }


def test_ignoring_a_package_of_the_stack_keeps_it_as_it_is(index, project):
    index.wheel("tables", "1.0", "numpy")
    index.wheel("tables", "2.0", "numpy<1.17")
    layer, changes = project.lock(
        "numpy==1.16.6", "tables", settings="ignore: [numpy, tensorflow-gpu]"
    )
    assert layer == {"tables": "1.0"}
    assert changes == {"numpy==1.16.6": ("1.18.5", "gpuimg.yaml ignores it, so the stack's stays")}


def test_every_hopeless_package_is_named_with_its_line(index, project):
    index.wheel("ancient", "1.0", tag=OLDER_LINUX)
    message = project.refusal("numpy", "no-such-thing", "ancient", exits=3)
    assert "requirements.txt:2: no-such-thing: no index has a package of that name" in message
    assert "requirements.txt:3: ancient: it has no wheel for Python 3.7" in message
    index.wheel("needy", "1.0", "ancient")
    assert "needy 1.0 needs ancient (it has no wheel for Python 3.7)" in project.refusal(
        "needy", exits=3
    )


@pytest.mark.parametrize("seed", range(8))
def test_whatever_is_not_met_is_listed(index, project, seed):
    chance, names = random.Random(seed), [f"p{number}" for number in range(6)]

    def requirement(name):
        return f"{name}{chance.choice(['==', '>=', '<='])}{chance.randint(1, 4)}"

    needs = {}
    for position, name in enumerate(names):
        for version in "123":
            needs[name, version] = [
                requirement(other) for other in names[position + 1 :] if chance.random() < 0.4
            ]
            index.wheel(name, version, *needs[name, version])
    roots = list(map(requirement, chance.sample(names, 4)))
    layer, changes = project.lock(*roots)
    asked = map(Requirement, [*roots, *(need for pair in layer.items() for need in needs[pair])])
    assert {str(it) for it in asked if layer[it.name] not in it.specifier} == set(changes)


@pytest.mark.parametrize("kind", KINDS, ids=lambda kind: kind.name)
def test_every_kind_of_index_gives_the_same_lock_behind_a_login(index, project, monkeypatch, kind):
    index.kind, index.login = kind, "me:p@ss"
    monkeypatch.setenv("GPUIMG_PYPI", index.url.replace("//", "//me:p%40ss@"))
    wheels = {index.wheel("plots", "1.0", "colours<2"), index.wheel("colours", "1.0")}
    index.wheel("colours", "2.0")
    project.lock("plots")
    assert set(project.locked.layers.project) == wheels
    fetch(wheels, Indexes())
    assert ("HTTP 403" in project.refusal("absent", exits=3)) == (kind.missing == 403)


@pytest.mark.parametrize("kind", [PYPI, CACHE], ids=["metadata files", "plain ranges"])
def test_locking_reads_under_a_twentieth_of_the_wheels(index, project, kind):
    index.kind, weights = kind, {"weights": random.Random(0).randbytes(4_000_000)}
    index.wheel("model", "1.0", "layers", contents=weights)
    index.wheel("layers", "1.0", contents=weights)
    assert project.lock("model")[0] == {"model": "1.0", "layers": "1.0"}
    assert index.sent < 0.05 * sum(package.size for package in project.locked.layers.project)


def test_a_line_that_conda_froze_means_the_indexs_package_and_says_so(index, project, matrix):
    index.wheel("plots", "2.0")
    lines = (
        f"{name} @ file:///tmp/build/80754af9/{name}_1605205327372/work"
        for name in ("plots", "gast")
    )
    layer, changes = project.lock(*lines)
    assert (layer, list(changes)) == ({"plots": "2.0"}, ["plots @ file:..."])
    assert why_outdated(project.locked, read_inputs(find_project(project.folder)), matrix) is None


def test_pytorchs_index_keeps_its_own_builds_and_hides_none_of_what_it_repeats(index, project):
    for version, date in {"6.0": "2019-04-01", "7.0": "2020-01-01", "9.0": "2022-01-01"}.items():
        index.wheel("pillow", version, date=date)
    index.wheel("pillow", "10.0", date="2023-07-01")
    index.wheel("torch", "1.4.0")
    index.wheel("torch", "1.5.0", date="2020-04-21")
    index.wheel("torch", "1.13.1", date="2022-12-15")
    index.wheel("plots", "1.0")
    with serving_index(PYTORCH) as other:
        other.wheel("pillow", "9.0")
        for version in ("1.5.0+cu101", "1.13.1+cu117"):
            other.wheel("torch", version, "pillow", tag="cp37-cp37m-linux_x86_64")
        extra, options = f"--extra-index-url {other.url}", ["--trust"]
        expected = {"torch": "1.5.0+cu101", "pillow": "7.0", "plots": "1.0"}
        assert project.lock(extra, "torch", "plots", options=options) == (expected, {})
        assert project.lock(extra, "pillow", date="2024-01-01")[0] == {"pillow": "9.0"}
        assert project.lock(extra, "pillow>9") == ({"pillow": "10.0"}, {})
        assert "`package_indexes`" in project.lock(extra, "torch==1.4.0")[1]["torch==1.4.0"][1]
        from_pypi = project.lock(
            extra, "torch==1.4.0", "pillow==6.0", settings="package_indexes: {torch: pypi}"
        )
        assert from_pypi == ({"torch": "1.4.0", "pillow": "6.0"}, {})
        assert {package.index for package in project.locked.layers.project} == {"pypi"}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_as_windows_saves_them_give_the_same_lock(project, encoding):
    project.lock("numpy==1.16.6")
    clean = project.locked
    project.write("NumPy == 1.16.6  # for the loader")
    for name in ("gpuimg.yaml", "requirements.txt"):
        path = project.folder / name
        path.write_bytes(path.read_text().replace("\n", "\r\n").encode(encoding))
    project("lock")
    assert project.locked == clean


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ('apt: ["git\\nRUN evil"]', "gpuimg.yaml:5"),
        ("system: ['ffmpeg; rm -rf /']", "gpuimg.yaml:5"),
        ("system: ['elsewhere::ffmpeg']", "gpuimg.yaml:5"),
        ("indexes: [/etc]", "gpuimg.yaml:5"),
        ("packages:\n  - numpy\n  - numpy 1.16 please", "gpuimg.yaml:7"),
        ("packages: [hg+https://127.0.0.1:9/code]", "gpuimg.yaml:5: only a git repository"),
        ("hook: ../outside.sh", "gpuimg.yaml:5: '../outside.sh' lies outside the project"),
        ("hook: link.sh", "'link.sh' lies outside the project"),
        ("hook: absent.sh", "gpuimg.yaml:5: there is no file"),
        ("apt: [git]", "has no apt"),
        ("compat: keras1", "gpuimg.yaml:5"),
        ("python: 2.7", "gpuimg.yaml:5"),
        ("run: {env: [' SECRET']}", "gpuimg.yaml:5"),
    ],
)
def test_bad_settings_are_refused_with_their_place(project, settings, message):
    (project.folder.parent / "outside.sh").write_text("true")
    (project.folder / "link.sh").symlink_to("../outside.sh")
    assert message in project.refusal(settings=settings)


def test_a_hook_stays_one_instruction_and_is_marked(project):
    hook = 'echo "$HOME" \\\nFROM elsewhere\ncat <<EOF\nRUN evil\nEOF\n'
    project.lock(settings="hook: hook.sh", files={"hook.sh": hook}, options=["--trust"])
    lines = render_dockerfile(project.locked).splitlines()
    [position] = [
        number for number, line in enumerate(lines) if "evil" in line or "elsewhere" in line
    ]
    assert lines[position - 1].startswith("# NOT LOCKED")
    assert json.loads(lines[position].removeprefix("RUN ")) == ["bash", "-e", "-c", hook]


@pytest.mark.parametrize(
    ("line", "settings"),
    [
        ("--extra-index-url http://127.0.0.1:9/simple", ""),
        ("git+file:///somewhere/else", ""),
        ("git+http://127.0.0.1:9/code", ""),
        ("--find-links link", ""),
        ("code @ file:///somewhere/code-1.0-py3-none-any.whl", ""),
        ("", "base_image: 127.0.0.1:9/theirs"),
        ("http://127.0.0.1:9/code-1.0.tar.gz", ""),
        ("", "indexes: ['http://name:secret@127.0.0.1:9/simple']"),
        ("true", "hook: requirements.txt"),
        ("", "network: [crepe]"),
        ("git+https://${TOKEN}@127.0.0.1:9/code", ""),
        ("", "run: {env: [TOKEN]}"),
        ("", "run: {mounts: [' /etc:/data']}"),
        ("", "run: {mounts: ['link:/data']}"),
    ],
)
@pytest.mark.parametrize("command", ["lock", "build", "run"])
def test_reaching_beyond_the_project_needs_trust(index, project, command, line, settings):
    (project.folder / "link").symlink_to("..")
    project.write(line, settings=settings)
    message = project(command, exits=2).stderr
    assert "--trust" in message
    assert "secret" not in message
    assert index.requests == []


def test_trust_is_remembered_until_the_settings_change(project):
    project.lock(settings="run: {env: [MODE=fast], mounts: ['data:/data']}")
    project.lock(settings="run: {mounts: ['/srv:/data:ro']}", options=["--trust"])
    project.lock("numpy", settings="run: {mounts: ['/srv:/data:ro']}")
    assert "mount /srv for reading and writing" in project.refusal(
        settings="run: {mounts: ['/srv:/data']}"
    )


def test_another_index_comes_first_and_is_locked_without_its_login(index, project):
    index.wheel("private", "9.0")
    with serving_index() as other:
        other.wheel("private", "1.0", "numpy")
        address = other.url.replace("//", "//name:secret@")
        assert project.lock(f"--extra-index-url {address}", "private", options=["--trust"])[0] == {
            "private": "1.0"
        }
    assert project.locked.layers.project[0].origin == other.url
    assert "secret" not in (project.folder / "gpuimg.lock").read_text()


def test_a_private_package_that_cannot_be_used_is_not_replaced_by_a_strangers(index, project):
    for version in ("0.9", "9.0"):
        index.wheel("private", version)
    with serving_index() as other:
        other.wheel("private", "1.0", "absent")
        for asked in ("private", "private==1.0", "private==9.0"):
            project.write(f"--extra-index-url {other.url}", asked)
            assert "absent" in project("lock", "--trust", exits=3).stderr


@pytest.mark.parametrize("strangers", ["1.0", "9.0"])
def test_a_private_package_with_no_wheel_for_this_python_is_not_replaced_by_a_strangers(
    index, project, strangers
):
    index.wheel("private", strangers)
    with serving_index() as other:
        other.wheel("private", "1.0", tag="cp311-cp311-manylinux1_x86_64")
        project.write(f"--extra-index-url {other.url}", "private")
        assert "no wheel for Python" in project("lock", "--trust", exits=3).stderr


def test_a_pin_that_no_index_has_never_moves_to_a_strangers_release(index, project):
    index.wheel("private", "1.5.1")
    with serving_index() as other:
        other.wheel("private", "1.0")
        asked = f"--extra-index-url {other.url}", "private==1.5"
        assert project.lock(*asked, options=["--trust"])[0] == {"private": "1.0"}


def test_the_lock_is_kept_until_what_was_asked_changes(index, project):
    def layer():
        selection = Selection(Flags())
        lock = choose(selection, None).find()
        assert lock == project.locked
        return {package.name: package.version for package in lock.layers.project}

    index.wheel("plots", "1.0")
    project.write("plots", "numpy")
    assert layer() == {"plots": "1.0"}
    index.wheel("plots", "1.1")
    project.write("numpy  # arrays", "plots", settings="run: {ports: [6006]}")
    assert layer() == {"plots": "1.0"}
    project.write("plots>=1")
    assert layer() == {"plots": "1.1"}

    # A lock that came with the repository cannot add a source that was never trusted.
    lock = project.locked
    foreign = Package(
        name="x",
        version="1",
        index="url",
        origin="http://127.0.0.1:9/",
        file="x",
        size=1,
        sha256="0" * 64,
    )
    (project.folder / "gpuimg.lock").write_text(
        format_lock(replace(lock, layers=replace(lock.layers, project=(foreign,))))
    )
    assert layer() == {"plots": "1.1"}


@pytest.mark.parametrize(
    "fields",
    [
        {
            "name": "x",
            "index": "url",
            "origin": "http://127.0.0.1:9/tensorflow-1.0-py3-none-any.whl",
        },
        {
            "name": "x",
            "index": "other",
            "origin": "http://127.0.0.1:9/tensorflow-1.0-py3-none-any.whl",
        },
        {"name": "TensorFlow_GPU", "index": "pypi"},
        {"name": "x", "index": "pypi", "built_online": True},
    ],
)
def test_a_shipped_lock_cannot_bring_what_was_left_out_for_being_tensorflow(
    project, matrix, fields
):
    project.lock("tensorflow @ http://127.0.0.1:9/tensorflow-1.0-py3-none-any.whl")
    inputs, lock = read_inputs(find_project(project.folder)), project.locked
    assert why_outdated(lock, inputs, matrix) is None
    planted = Package(version="1", file="x", size=1, sha256="0" * 64, **fields)
    assert why_outdated(
        replace(lock, layers=replace(lock.layers, project=(planted,))), inputs, matrix
    )


@pytest.mark.parametrize("stack", ["tf2.6-cuda", "tf1.15-ngc23.03"])
def test_a_shipped_lock_cannot_put_its_own_packages_beneath_apt(stack):
    part = ProjectPart(inputs="0" * 64, date=STACK.stack.recipe.date, unlocked_apt=("tree",))
    lock = replace(read_lock(DATA / "locks" / f"{stack}.lock"), project=part)
    instructions = [line for line in render_dockerfile(lock).splitlines() if line[:1].isalpha()]
    assert instructions[:2] == [f"FROM {lock.base_image}", "RUN apt-get update \\"]


def test_a_shipped_lock_cannot_choose_its_own_base(project, matrix):
    write_files(project.folder, {"gpuimg.yaml": "version: 1\ntarget: tf2.6-ampere\n"})
    inputs = read_inputs(find_project(project.folder))
    part = ProjectPart(inputs=inputs.fingerprint, date=STACK.stack.recipe.date)
    lock = replace(read_lock(DATA / "locks" / "tf2.6-cuda.lock"), project=part)
    assert why_outdated(lock, inputs, matrix) is None
    foreign = replace(lock, stack=replace(lock.stack, image="127.0.0.1:9/nvidia/cuda:11"))
    assert "the matrix has none from that repository" in why_outdated(foreign, inputs, matrix)

    (project.folder / "gpuimg.lock").write_text(
        format_lock(replace(lock, base_image="127.0.0.1:9/theirs"))
    )
    selection = Selection(Flags(driver="any"))
    assert choose(selection, None).find().base_image == lock.stack.image


def test_projects_are_found_from_below_and_have_images_of_their_own(tmp_path):
    for parent in "ab":
        write_files(
            tmp_path / parent / "My Project",
            {"gpuimg.yaml": "version: 1\ntarget: tf2.6", "src/train.py": ""},
        )
    first, second = (
        find_project(tmp_path / parent / "My Project" / "src").image_name for parent in "ab"
    )
    assert first != second
    assert first.startswith("gpuimg-my-project-")


def test_outside_a_project_a_target_is_needed(project):
    assert "gpuimg init" in project("lock", exits=2).stderr


def test_locking_again_drops_a_repair_that_came_with_the_repository(index, project):
    index.wheel("intruder", "1.0")
    project.lock()
    lock = project.locked
    part = replace(lock.project, repairs=(Repair(name="intruder", failed=(), error="none"),))
    (project.folder / "gpuimg.lock").write_text(format_lock(replace(lock, version=3, project=part)))
    project("lock")
    assert project.locked == lock


def test_conda_packages_that_the_stack_has_are_not_taken_twice(project):
    layer, changes = project.lock(settings="conda: [tensorflow-gpu=1.14, cudnn, libgcc-ng, numpy]")
    assert (layer, project.locked.layers.system) == ({}, ())
    assert changes["tensorflow-gpu==1.14.*"][0] == "1.15.5"
    assert changes["cudnn"] == changes["libgcc-ng"] == (None, "the image has its own")
