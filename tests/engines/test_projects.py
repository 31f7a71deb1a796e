"""Projects on the small stacks: source and system packages, git, hooks, trial imports and NGC."""

import hashlib
import json
import shutil
import zipfile
from io import BytesIO
from pathlib import Path

import pytest

from environments import compile_so
from gpuimg.locking.fetch import cached_path
from gpuimg.locking.lock import read_lock
from gpuimg.project.config import find_project
from gpuimg.project.mending import MOST_TRIES
from package_index import serving_index, wheel_bytes
from repositories import write_files
from support import SMALL_MATRIX, output_of

pytestmark = pytest.mark.engine

EXTENSION = """
#include <Python.h>
static struct PyModuleDef definition = {PyModuleDef_HEAD_INIT, "fast", "compiled"};
PyMODINIT_FUNC PyInit_fast(void) { return PyModule_Create(&definition); }
"""


def setup_script(name, arguments="", before=""):
    return f"{before}\nfrom setuptools import *\nsetup(name='{name}', version='1.0', {arguments})\n"


@pytest.fixture
def index():
    with serving_index() as index:
        yield index


def write_project(folder, index, settings, files=None, target="tf1.1-turing-scratch"):
    text = f"version: 1\ntarget: {target}\ndate: 2020-06-01\nindexes: ['{index.url}']\n{settings}"
    return write_files(folder, {"gpuimg.yaml": text, **(files or {})})


def build(bench, folder, *options):
    """The small stacks have no TensorFlow, so their images fail the audit and stay untagged."""
    result = bench.gpuimg(
        "build", "--json", "--trust", "--matrix", SMALL_MATRIX, *options, cwd=folder, exits=1
    )
    [image] = json.loads(result.stdout)["images"]
    return image


def commit(repository, text, date):
    files = {"lib/setup.py": setup_script("tool", "py_modules=['tool']"), "lib/tool.py": text}
    git = (
        "git",
        "-C",
        write_files(repository, files),
        "-c",
        "user.name=Test",
        "-c",
        "user.email=test@localhost",
    )
    output_of(*git, "init")
    output_of(*git, "add", ".")
    output_of(
        "env",
        f"GIT_COMMITTER_DATE={date}T12:00:00Z",
        *git,
        "commit",
        "--no-gpg-sign",
        "-m",
        "Change",
    )
    return output_of(*git, "rev-parse", "HEAD").strip()


def test_a_project_locks_and_builds(bench, index, tmp_path):
    witness = tmp_path / "setup-ran-here"
    # It needs one package to build that it declares in setup.py, and one that it only imports.
    before = f"import os, sys, six\nos.system('touch {witness}')"
    arguments = (
        "py_modules=['old'], setup_requires=['helper'], "
        "install_requires=['py%d%d' % sys.version_info[:2]]"
    )
    index.source("old", "1.0", {"setup.py": setup_script("old", arguments, before), "old.py": ""})
    index.wheel("helper", "1.0")
    index.wheel("py36", "1.0")
    index.wheel("viewer", "1.0", module="import ctypes; ctypes.CDLL('libabsent.so.1')")
    of_the_era = commit(tmp_path / "tool", "ERA = 'then'", "2020-01-01")
    commit(tmp_path / "tool", "ERA = 'now'", "2024-01-01")
    files = {
        "requirements.txt": f"old\nviewer\ngit+file://{tmp_path}/tool#subdirectory=lib\n",
        "hook.sh": "word='$HOME \"a\"'\r\ncat > /hooked <<EOF\r\n$word\r\nEOF\r\n",
        "train.py": "import old, tool\nimport viewer\nimport yaml\n",
    }
    settings = "requirements: [requirements.txt]\nsystem: [tree, libogg]\nhook: hook.sh"
    folder = write_project(tmp_path / "project", index, settings, files)

    bench.gpuimg("lock", "--trust", "--matrix", SMALL_MATRIX, cwd=folder)
    packages = {
        package.name: package for package in read_lock(folder / "gpuimg.lock").layers.project
    }
    assert set(packages) == {"old", "py36", "tool", "viewer"}
    assert {file.partition("-")[0] for file in packages["old"].built_with} == {
        "helper",
        "pip",
        "setuptools",
        "six",
        "wheel",
    }
    assert packages["tool"].commit == of_the_era
    shutil.rmtree(cached_path(packages["tool"]).parent)  # as on a machine that has only the lock

    image = build(bench, folder)
    assert not witness.exists()
    trial = {
        finding["message"]: finding
        for finding in image["findings"]
        if finding["id"].startswith("import-")
    }
    assert set(trial) == {
        "train.py:2 imports viewer, which fails in the image.",
        "train.py:3 imports yaml, which is not in the image.",
    }
    assert "`system`" in trial["train.py:2 imports viewer, which fails in the image."]["fix"]
    script = """
        python -c "import ctypes, old, tool; ctypes.CDLL('libogg.so.0'); print(tool.ERA)"
        tree --version > /dev/null; cat /hooked
        python -c "import helper" 2> /dev/null || echo no helper
    """
    assert bench.shell(image["id"], script).splitlines() == ["then", '$HOME "a"', "no helper"]

    bench.engine.tag(image["id"], f"{find_project(folder).image_name}:tf1.1-turing-scratch")
    audit = bench.gpuimg(
        "audit", "--gpu=ampere", "--matrix", SMALL_MATRIX, cwd=folder, exits=1
    ).stdout
    assert (
        audit
        == bench.gpuimg(
            "audit", image["id"], "--gpu=ampere", "--matrix", SMALL_MATRIX, exits=1
        ).stdout
    )


def test_a_source_package_that_does_not_build_moves_or_shows_its_log(docker, index, tmp_path):
    for name in ("broken", "mended"):
        index.source(name, "1.0", {"setup.py": "raise SystemExit('audio.h is missing')"})
    index.wheel("mended", "1.1")
    lock = ("lock", "--trust", "--matrix", SMALL_MATRIX)
    moved = docker.gpuimg(*lock, cwd=write_project(tmp_path, index, "packages: [mended==1.0]"))
    assert "mended==1.0 -> 1.1: it does not build from source (gpuimg.yaml:5)" in moved.stderr
    index.wheel("unpinned", "0.9")
    index.source("unpinned", "1.0", {"setup.py": "raise SystemExit('video.h is missing')"})
    moved = docker.gpuimg(*lock, cwd=write_project(tmp_path, index, "packages: [unpinned]"))
    assert "unpinned-1.0.tar.gz does not build:\n    video.h is missing" in moved.stderr
    assert "unpinned==1.0 -> 0.9: it does not build from source" in moved.stderr
    index.wheel("broken", "0.0.0", date="2016-01-01")  # a placeholder
    refused = docker.gpuimg(
        *lock, cwd=write_project(tmp_path, index, "packages: [broken]"), exits=3
    )
    assert (
        "Cannot use broken 1.0: it does not build from source.\naudio.h is missing"
        in refused.stderr
    )


def test_a_source_package_that_downloads_says_what_to_allow_and_then_builds(bench, index, tmp_path):
    index.contents["weights"] = b"WEIGHTS = 7"
    address = index.url.replace("simple/", "files/weights")
    download = f"import urllib.request; urllib.request.urlretrieve('{address}', 'pitch.py')"
    index.source(
        "pitch", "1.0", {"setup.py": setup_script("pitch", "py_modules=['pitch']", download)}
    )
    index.wheel("pitch", "0.9")
    offline = "import os; assert not open('/proc/net/route').readlines()[1:], 'it has a network'"
    index.source("other", "1.0", {"setup.py": setup_script("other", before=offline)})
    folder = write_project(tmp_path, index, "packages: [other, pitch]")
    refused = bench.gpuimg("lock", "--trust", "--matrix", SMALL_MATRIX, cwd=folder, exits=3)
    assert "add `network: [pitch]` to gpuimg.yaml" in refused.stderr
    image = build(
        bench, write_project(tmp_path, index, "packages: [other, pitch]\nnetwork: [Pitch]")
    )
    assert bench.shell(image["id"], "python -c 'import pitch; print(pitch.WEIGHTS)'") == "7\n"


def test_daily_work_adds_checks_and_moves(bench, index, lenient, tmp_path):
    gpuimg = bench.gpuimg.with_environment(**lenient)
    options = "--matrix", SMALL_MATRIX, "--trust"
    stamp = "import os; open('old.py', 'w').write('BUILD = %r' % os.urandom(8).hex())"
    index.source("old", "1.0", {"setup.py": setup_script("old", "py_modules=['old']", stamp)})
    index.wheel("bars", "1.0")
    check = "check: |\n  python -c 'import old; print(old.BUILD)' >> builds\n  sh proof.sh\n"
    check += "run: {mounts: ['.:/alias', '.git:/git:ro']}\n"
    proof = (
        "touch .git/hook /alias/.git/hook /git/hook; test -e .git/HEAD -a -e /git/HEAD || exit\n"
    )
    proof += "test $(wc -l < /proc/net/route) -le 1 && which git curl wget unzip awk less ps"
    folder = write_project(
        tmp_path / "first", index, f"{check}packages: [old]", {"proof.sh": proof, ".git/HEAD": ""}
    )

    def outcome(*command, exits=0, cwd=folder):
        [image] = json.loads(gpuimg(*command, "--json", *options, cwd=cwd, exits=exits).stdout)[
            "images"
        ]
        return image, json.loads(Path(image["receipt"]).read_text())["checks"][-1]

    first, result = outcome("build", "--no-simulate")
    assert (result["name"], result["status"]) == ("check", "passed")
    histories = "cat /opt/*/conda-meta/history"  # they would hold the time of the build
    assert bench.shell(first["id"], histories) == ""
    added, _ = outcome("add", "bars")
    assert added["id"] != first["id"]
    assert "packages: [old, bars]" in (folder / "gpuimg.yaml").read_text()
    before, after = (folder / "builds").read_text().split()
    assert before == after
    assert not (folder / ".git/hook").exists()

    moved = shutil.copytree(folder, tmp_path / "second")
    run = "run", "--matrix", SMALL_MATRIX
    assert "--trust" in gpuimg(*run, "--", "true", cwd=moved, exits=2).stderr
    assert (
        gpuimg(*run, "--trust", "--", "python", "-c", "import bars; print(1)", cwd=moved).stdout
        == "1\n"
    )

    (folder / "proof.sh").write_text("echo the loss is NaN; exit 3")
    failed, result = outcome("build", "--no-simulate", exits=1)
    assert failed["tag"] == added["tag"]
    assert failed["passed"] is False
    assert failed["evidence"] == "declared"
    assert result["detail"] == "it exited with 3"
    assert failed["findings"][-1]["evidence"] == ["the loss is NaN"]
    (folder / "proof.sh").write_text("sleep 600")
    write_files(folder, {"gpuimg.yaml": (folder / "gpuimg.yaml").read_text() + "check_seconds: 1"})
    assert outcome("build", "--no-simulate", exits=1)[1]["detail"].endswith("did not end in 1 s")


@pytest.mark.slow
def test_a_compiler_is_added_for_an_extension(docker, index, tmp_path):
    script = setup_script("fast", "ext_modules=[Extension('fast', ['fast.c'])]")
    index.source("fast", "1.0", {"setup.py": script, "fast.c": EXTENSION})
    image = build(docker, write_project(tmp_path, index, "packages: [fast]"))
    assert docker.shell(image["id"], "python -c 'import fast; print(fast.__doc__)'") == "compiled\n"


def test_a_project_on_a_cuda_base_gets_apts_packages_and_files_by_their_address(
    docker, small_mirror, index, tmp_path
):
    control = (
        "Package: greeter\nVersion: 1\nArchitecture: all\n"
        "Maintainer: Tests\nDescription: A greeting\n"
    )
    write_files(tmp_path / "deb", {"DEBIAN/control": control, "usr/share/greeting": "hello\n"})
    output_of("dpkg-deb", "--build", tmp_path / "deb")
    deb = index.contents["greeter.deb"] = (tmp_path / "deb.deb").read_bytes()
    checksum = hashlib.sha256(deb).hexdigest()
    listed = f"{control}Filename: greeter.deb\nSize: {len(deb)}\nSHA256: {checksum}\n"
    index.contents["Packages"] = listed.encode()
    sources = f"echo 'deb [trusted=yes] {index.origin}/files/ ./' > /etc/apt/sources.list"
    write_files(
        tmp_path / "base",
        {"Dockerfile": f"FROM {small_mirror}/nvidia/cuda:small-runtime\nRUN {sources}"},
    )
    base = "gpuimg-test/cuda-with-apt"
    docker.ask("build", "--network=none", "-t", base, tmp_path / "base")

    wheel = index.wheel("direct", "1.0", "indirect")
    archive = index.source(
        "old", "1.0", {"setup.py": setup_script("old", "py_modules=['old']"), "old.py": "A = 1"}
    )
    index.wheel("indirect", "1.0")
    del index.projects["direct"], index.projects["old"]
    files = f"{index.origin}/files"
    lines = f"direct @ {files}/{wheel.file}#sha256={wheel.sha256}\n{files}/{archive.file}"
    settings = "requirements: [requirements.txt]\napt: [greeter]"
    folder = write_project(
        tmp_path / "project", index, settings, {"requirements.txt": lines}, "tf1.1-turing-cuda"
    )
    image = build(docker, folder, "--base-image", base)
    script = """
        cat /usr/share/greeting
        python -c 'import direct, indirect, old; print(direct.VERSION, old.A)'
    """
    assert docker.shell(image["id"], script).split() == ["hello", "1.0", "1"]

    write_project(folder, index, settings.replace("greeter", "greetr"), target="tf1.1-turing-cuda")
    failed = docker.gpuimg(
        "build", "--trust", "--matrix", SMALL_MATRIX, "--base-image", base, cwd=folder, exits=None
    )
    assert failed.returncode != 0
    assert "Unable to locate package greetr" in failed.stderr


@pytest.mark.parametrize("base", ["scratch", "cuda", "ngc99.01"])
def test_the_images_opengl_comes_before_the_one_that_apptainer_brings(
    docker, small_mirror, index, tmp_path, base
):
    """As apptainer's 99-base.sh and etc/nvliblist.conf have it.

    Like the libGL of its issue 945, this one needs what the image lacks. The step that sets the
    image's own apart runs in bash on scratch, and in dash on the other bases.
    """
    host = compile_so(tmp_path / "libGL.so.1", "extern int newer_glibc; int *p = &newer_glibc;")
    target = f"tf1.1-turing-{base}"
    project = write_project(tmp_path / "project", index, "system: [libgl]", target=target)
    image = build(docker, project, "--base-mirror", small_mirror)

    def loads(path):
        program = 'import ctypes; ctypes.CDLL("libGL.so.1")'
        script = f"LD_LIBRARY_PATH={path}:/.singularity.d/libs python -c '{program}'"
        return docker.shell(
            image["id"],
            f"{script} 2>&1 || true",
            f"--volume={host}:/.singularity.d/libs/libGL.so.1",
        )

    assert "newer_glibc" in loads("/usr/local/nvidia/lib")
    assert loads("$LD_LIBRARY_PATH") == ""


def test_nvidias_tensorflow_stays_whatever_is_asked(docker, small_mirror, index, tmp_path):
    context = tmp_path / "base"
    base = "gpuimg-test/ngc-with-tensorflow"
    for name, version, requires in [
        ("nvidia-tensorflow", "1.1.0+nv99.1", ["arrays>=1.5", "nvidia-absent"]),
        ("arrays", "2.0", []),
        ("tables", "1.0", []),
    ]:
        zipfile.ZipFile(BytesIO(wheel_bytes(name, version, requires))).extractall(context / "site")
    dockerfile = f"""
        FROM {small_mirror}/nvidia/tensorflow:small
        COPY site /usr/local/lib/python3.6/dist-packages
    """
    write_files(context, {"Dockerfile": dockerfile, "site/tensorflow.py": "BUILD = 'NVIDIA'"})
    docker.ask("build", "--network=none", "-t", base, context)

    for name in ("tensorflow", "tensorflow-gpu"):
        index.wheel(name, "1.12.0")
    for version in ("1.0", "1.5", "2.0"):
        index.wheel("arrays", version)
    index.wheel("tables", "2.0")
    index.wheel("models", "1.0", "tensorflow>=1.12", "tables")
    files = {"requirements.txt": "tensorflow-gpu==1.12\narrays==1.0\nmodels\n"}
    settings = "requirements: [requirements.txt]\nsystem: [tree]"
    folder = write_project(tmp_path / "project", index, settings, files, "tf1.1-turing-ngc99.01")
    image = build(docker, folder, "--base-image", base)

    lock = read_lock(folder / "gpuimg.lock")
    assert [f"{package.name} {package.version}" for package in lock.layers.project] == [
        "arrays 1.5",
        "models 1.0",
    ]
    assert "tensorflow-gpu==1.12 -> 1.1.0: the stack's TensorFlow is never replaced" in str(
        lock.project.changes[0]
    )
    script = """
        python -c "import tensorflow, arrays, models; print(tensorflow.BUILD, arrays.VERSION)"
        tree --version > /dev/null; python -m pip list --format=freeze | grep -i tensorflow
    """
    assert docker.shell(image["id"], script).splitlines() == [
        "NVIDIA 1.5",
        "nvidia-tensorflow==1.1.0+nv99.1",
    ]


def test_a_build_finds_releases_that_import_and_keeps_them(bench, index, lenient, tmp_path):
    gpuimg = bench.gpuimg.with_environment(**lenient)
    index.wheel("app", "1.0", "web", date="2019-01-01", module="from web import quote")
    index.wheel("web", "1.1", date="2018-12-01", module="quote = 1")
    index.wheel("web", "2.0", date="2019-06-01")
    index.wheel("web", "3.0", date="2020-01-01")
    index.wheel("bars", "1.0")
    folder = write_project(tmp_path, index, "packages: [app==1.0]", {"train.py": "import app"})

    def run(*command, exits=0):
        result = gpuimg(*command, "--matrix", SMALL_MATRIX, "--trust", cwd=folder, exits=exits)
        layers = read_lock(folder / "gpuimg.lock").layers
        return result.stderr, {package.name: package.version for package in layers.of_project}

    assert run("lock")[1]["web"] == "3.0"
    said, locked = run("build", "--no-simulate", "--locked", exits=1)
    assert "error [import-failed] train.py:1 imports app" in said
    assert locked["web"] == "3.0"

    said, locked = run("build", "--no-simulate")
    assert locked == {"app": "1.0", "web": "1.1"}
    assert "web -> 1.1: web==3.0 with app==1.0 fails: ImportError: cannot import name" in said
    said, locked = run("add", "bars")
    assert locked == {"app": "1.0", "web": "1.1", "bars": "1.0"}
    assert "Trying web" not in said

    # What goes wrong in a run gets a command that works.
    index.wheel("tables", "1.0")
    said = run_in(gpuimg, folder, "import tables", exits=1)
    assert "Fix: Run `gpuimg add tables`." in said
    run("add", "tables")
    run_in(gpuimg, folder, "import tables")


def run_in(gpuimg, folder, code, exits=0):
    command = "run", "--matrix", SMALL_MATRIX, "--", "python", "-c", code
    return gpuimg(*command, cwd=folder, exits=exits).stderr


def test_a_build_fails_if_no_nearby_release_imports(bench, index, lenient, tmp_path):
    for minor in range(20):
        index.wheel("app", f"1.{minor}", module="raise ImportError('it never worked')")
    index.wheel("screen", "1.0", module="raise KeyError('DISPLAY')")
    index.wheel("plots", "1.0", contents={"plots/__init__.py": "", "plots/window.py": "import wx"})
    index.wheel("rare", "1.0", module="raise ImportError('broken')")
    files = {
        "train.py": "import app, plots\nimport screen",
        "viewer.py": "import plots.window\ndef never():\n    import rare",
    }
    folder = write_project(tmp_path, index, "packages: [app, screen, plots, rare]", files)
    command = "build", "--json", "--no-simulate", "--trust", "--matrix", SMALL_MATRIX
    result = bench.gpuimg.with_environment(**lenient)(*command, cwd=folder, exits=1)
    [image] = json.loads(result.stdout)["images"]
    failed = [one for one in image["findings"] if one["id"] == "import-failed"]
    assert [one["severity"] for one in failed] == ["error", "warning", "warning", "warning"]
    assert failed[1]["message"].startswith("viewer.py:1 imports plots.window")
    assert "it never worked" in failed[0]["evidence"][-1]
    assert (image["passed"], bool(image["tag"])) == (False, True)
    assert 1 <= result.stderr.count("Trying app") <= MOST_TRIES
    assert read_lock(folder / "gpuimg.lock").layers.project[0].version == "1.19"


def test_a_setup_script_computes_its_requirements_in_a_container(bench, index, tmp_path):
    witness = tmp_path / "setup-ran-here"
    before = (
        f"import os, numpy\nfrom Cython.Build import cythonize\nos.system('touch {witness}')\n"
        "from reed.about import PIN\nneeds = {'core': ['bars==' + PIN], 'dev': ['absent']}"
    )
    arguments = "install_requires=needs['core'], include_dirs=[numpy.get_include()]"
    files = {"setup.py": setup_script("reed", arguments, before), "reed/about.py": "PIN = '1.0'"}
    for version in ("1.0", "2.0"):
        index.wheel("bars", version)
    settings = "requirements: [setup.py]\npackages: [bars<3]"
    folder = write_project(tmp_path / "project", index, settings, files)
    lock = "lock", "--trust", "--matrix", SMALL_MATRIX
    bench.gpuimg(*lock, cwd=folder)
    [package] = read_lock(folder / "gpuimg.lock").layers.project
    assert (package.name, package.version, witness.exists()) == ("bars", "1.0", False)

    (folder / "setup.py").write_text("open('absent.txt')")
    said = bench.gpuimg(*lock, cwd=folder).stderr
    assert "install_requires -> left out: it ends before setup()" in said
    assert "absent.txt" in said


def test_a_python_package_from_conda_forge_imports_and_is_of_its_day(bench, index, tmp_path):
    settings = "conda: [pygraphviz, no-such-package]"
    folder = write_project(tmp_path, index, settings, {"train.py": "import pygraphviz"})
    image = build(bench, folder)
    assert [one for one in image["findings"] if one["id"].startswith("import-")] == []
    script = "python -c 'import pygraphviz as g; print(g.__version__, g.AGraph({1: [2]}).nodes())'"
    assert bench.shell(image["id"], script) == "1.5 ['1', '2']\n"
    lock = read_lock(folder / "gpuimg.lock")
    versions = {package.name: package.version for package in lock.layers.system}
    assert versions["python"] == "3.6.10"  # a dependency keeps to the date too
    [change] = lock.project.changes
    assert (change.name, change.locked) == ("no-such-package", None)


def test_the_date_holds_for_a_program_that_needs_a_package_with_no_date(docker, index, tmp_path):
    folder = write_project(tmp_path, index, "system: [openmpi]")
    docker.gpuimg("lock", "--trust", "--matrix", SMALL_MATRIX, cwd=folder)
    lock = read_lock(folder / "gpuimg.lock")
    versions = {package.name: package.version for package in lock.layers.system}
    assert (versions["openmpi"], lock.project.changes) == ("4.0.3", ())
