"""What docs/images.md promises of every image, checked on each base with the engine alone.

All three hold TensorFlow 1.15. `cuda` and `ngc` are the stand-ins of base.Dockerfile.
"""

import json
import ssl
import subprocess

import pytest

from gpuimg.locking.settings import read_settings
from package_index import wheel_bytes
from repositories import write_files
from support import ROOT, free_port, output_of

pytestmark = [pytest.mark.engine, pytest.mark.usefixtures("first_build")]

STRANGER = "--user=1234"
# Each is a script that must succeed, and the options of its container.
PROMISES = {
    "usual paths": (
        """
        /bin/sleep 0; /usr/bin/tail /dev/null; /bin/cat /dev/null; /bin/sh -c true
        /usr/bin/env true; /usr/bin/pip --version
        /usr/bin/python -c 'import numpy'; /usr/bin/python3 -c 'import numpy'
        """,
        [],
    ),
    "what kubectl cp and probes run": (
        """
        tar cf - -C /etc passwd | tar xmf - -C /tmp; test -s /tmp/passwd
        test "$(hostname)" = trainer; touch /tmp/healthy; grep -q root /etc/passwd
        """,
        [STRANGER, "--hostname=trainer"],
    ),
    "a login shell": (
        """
        for shell in /bin/sh /bin/bash; do
            found=$(env -i $shell -lc 'ls -d /; command -v python; echo $TF_FORCE_GPU_ALLOW_GROWTH')
            test "$(echo $found)" = "/ $(command -v python) true"
        done
        env -i bash -lc 'test "$PATH" = "${PATH%:.}"'
        test "$(env -i bash -lc 'echo $LD_LIBRARY_PATH')" = "$LD_LIBRARY_PATH"
        test "$(TF_FORCE_GPU_ALLOW_GROWTH=no bash -lc 'echo $TF_FORCE_GPU_ALLOW_GROWTH')" = no
        """,
        [],
    ),
    "time zones": (
        """
        test "$(date -d @0 +%H:%M)" = 05:30
        python -c 'import time; assert time.localtime(0)[3:5] == (5, 30)'
        """,
        ["--env=TZ=Asia/Kolkata"],
    ),
    "certificates": (
        """
        bundle=/etc/ssl/certs/ca-certificates.crt; test "$(grep -c BEGIN $bundle)" -gt 50
        python -c 'import ssl; assert len(ssl.create_default_context().get_ca_certs()) > 50'
        """,
        [],
    ),
    "name tables": (
        """
        python -c 'from socket import *; assert getservbyname("https", "tcp") == 443'
        python -c 'from socket import *; assert getprotobyname("tcp") == 6'
        python -c 'from socket import *; assert getaddrinfo("localhost", "ssh")[0][4][1] == 22'
        """,
        [],
    ),
    "any uid": ('test "$PWD" = /workspace; touch result ~/note ~/.cache/note', [STRANGER]),
    "a read-only root": ("gpuimg-selftest --cpu", [STRANGER, "--read-only"]),
}
# The guide's commands for sshd, with a client in the same container.
SSH_SESSION = """
gpuimg-install openssh >&2
mkdir /var/empty && echo 'sshd:x:74:65534::/var/empty:/bin/false' >> /etc/passwd
ssh-keygen -A >&2
ssh-keygen -q -N '' -f /tmp/key && mkdir /root/.ssh && cp /tmp/key.pub /root/.ssh/authorized_keys
/opt/programs/bin/sshd -o ListenAddress=127.0.0.1:$PORT \
    -o "SetEnv BASH_ENV=/etc/profile.d/gpuimg.sh SHLVL=1"
ssh -q -i /tmp/key -o StrictHostKeyChecking=no -o ConnectionAttempts=9 -p $PORT root@127.0.0.1 \
    'python -c "import tensorflow as tf; print(tf.__version__)"; echo $TF_FORCE_GPU_ALLOW_GROWTH'
"""


@pytest.fixture(scope="module")
def on_cuda(docker, tf115, build_stand_in):
    base = build_stand_in("runtime", tf115["tag"], "gpuimg-test/cuda-10.0", cuda="10.0")
    options = "--base=cuda", "--base-image", base, "--no-simulate"
    [image] = docker.gpuimg.json("build", "tf1.15-turing", *options)["images"]
    yield image
    docker.remove_if_present(image["tag"], base)


@pytest.fixture(scope="module", params=["scratch", "cuda", "ngc"])
def base(request):
    return request.param


@pytest.fixture
def image(request, base):
    fixtures = {"scratch": "tf115", "cuda": "on_cuda", "ngc": "on_ngc"}
    return request.getfixturevalue(fixtures[base])["tag"]


@pytest.mark.parametrize("promise", PROMISES)
def test_an_image_behaves_like_any_other(docker, image, promise):
    script, options = PROMISES[promise]
    assert docker.shell(image, f"{script}\necho kept", *options).endswith("kept\n")


def test_gpuimgs_own_python_has_tkinter(docker, tf115, on_cuda):
    script = "python -c 'import tkinter; print(tkinter.Tcl().eval(\"expr 6 * 7\"))'"
    assert [docker.shell(image["id"], script) for image in (tf115, on_cuda)] == ["42\n"] * 2


def test_dpkg_installs_a_package_that_has_its_own_name_tables(docker, on_cuda, tmp_path):
    """As netbase does, which Debian's perl, and so its git, brings in."""
    control = "Package: tables\nVersion: 1\nArchitecture: all\nMaintainer: none\nDescription: x\n"
    files = {"DEBIAN/control": control, "DEBIAN/conffiles": "/etc/services\n", "etc/services": "\n"}
    output_of("dpkg-deb", "--build", write_files(tmp_path / "tables", files))
    script = "dpkg --install /debs/tables.deb >&2; dpkg-query --show -f '${Status}' tables"
    assert (
        docker.shell(on_cuda["id"], script, f"--volume={tmp_path}:/debs") == "install ok installed"
    )


def test_the_selftest_says_so_if_nothing_at_all_can_be_written(docker, tf115):
    script = "gpuimg-selftest 2>&1 || true"
    assert docker.shell(tf115["id"], script, "--read-only", "--ipc=none").startswith(
        "The test needs a folder for temporary files"
    )


def test_pip_is_held_to_what_tensorflow_can_bear(docker, image, tmp_path):
    """TensorFlow 1.15 declares a bound for NumPy, and none for protobuf, whose 4 breaks it."""
    wheels = [
        ("numpy", "2.0", []),
        ("protobuf", "4.21", []),
        ("tensorflow_cpu", "2.0", []),
        ("plots", "1.0", ["numpy", "protobuf"]),
        ("plots", "2.0", ["numpy>=2"]),
        ("plots", "3.0", ["protobuf>=4"]),
        ("plots", "4.0", ["tensorflow-cpu"]),
    ]
    for name, version, requires in wheels:
        wheel = tmp_path / f"{name}-{version}-py3-none-any.whl"
        wheel.write_bytes(wheel_bytes(name, version, requires))

    def extend(requirement):
        dockerfile = f"""
            FROM {image}
            RUN --mount=target=/wheels pip install --no-index --find-links=/wheels {requirement}
        """
        write_files(tmp_path, {"Dockerfile": dockerfile})
        command = [docker.engine.executable, "build", "--network=none", "--progress=plain"]
        command += ["--tag=gpuimg-test/extended", tmp_path]
        return subprocess.run(command, capture_output=True, text=True)

    refused = extend("plots==3.0")
    assert refused.returncode != 0
    assert "(constraint) protobuf" in refused.stderr

    assert extend("plots").returncode == 0
    script = "python -c 'import plots, tensorflow; print(plots.VERSION)'; touch ~/.cache/note"
    assert docker.shell("gpuimg-test/extended", script, STRANGER) == "1.0\n"
    docker.remove_if_present("gpuimg-test/extended")


def run_online(docker, image, script, *options):
    options = [
        *options,
        "--network=host",
        f"--env=GPUIMG_CONDA_FORGE={read_settings().conda_forge}",
    ]
    if certificates := ssl.get_default_verify_paths().cafile:
        options += [f"--volume={certificates}:/ca.crt:ro", "--env=SSL_CERT_FILE=/ca.crt"]
    return docker.ask("run", "--rm", "--entrypoint=", *options, image, "bash", "-ec", script)


def test_sshd_can_be_added_and_its_sessions_have_tensorflow(docker, image):
    version, variable = run_online(docker, image, SSH_SESSION, f"--env=PORT={free_port()}").split()
    assert (version[:6], variable) == ("1.15.5", "true")


def test_the_manuals_lines_for_a_compiler_let_pip_build_an_extension(docker, tf115, tmp_path):
    manual = (ROOT / "docs/images.md").read_text()
    lines = manual.partition("```dockerfile\n")[2].partition("```")[0]
    script = lines.replace("RUN ", "").replace("ENV ", "export ")
    script += "cp -r /source /tmp; pip install --no-index /tmp/source\n"
    script += "python -c 'import fast'; echo built"
    setup = """
        from setuptools import Extension, setup
        setup(name="fast", ext_modules=[Extension("fast", ["fast.cpp"])])
    """
    source = """
        #include <Python.h>
        static PyModuleDef module = {PyModuleDef_HEAD_INIT, "fast"};
        PyMODINIT_FUNC PyInit_fast() { return PyModule_Create(&module); }
    """
    write_files(tmp_path, {"setup.py": setup, "fast.cpp": source})
    output = run_online(docker, tf115["id"], script, f"--volume={tmp_path}:/source:ro")
    assert output.split()[-1] == "built"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ([STRANGER], "Run this as root"),
        (["--env=GPUIMG_CONDA_FORGE=http://127.0.0.1:9"], "Cannot download the installer"),
        (["--env=GPUIMG_CONDA_FORGE=http://me:secret@127.0.0.1"], "with no login"),
    ],
)
def test_adding_a_program_says_why_it_cannot(docker, tf115, options, message):
    output = docker.shell(tf115["id"], "! gpuimg-install openssh 2>&1", *options)
    assert message in output
    assert "secret" not in output


def test_an_image_carries_the_licences_of_what_gpuimg_put_into_it(docker, base, image):
    def has_texts(folder, words="licen[sc]e|copyright|public domain"):
        return docker.shell(image, f"grep -rliE '{words}' {folder} || true") != ""

    assert has_texts("/usr/share/licenses/tzdata")
    if base == "ngc":
        return
    script = "ls /usr/share/licenses; echo; ls /opt/conda/conda-meta | grep json"
    with_texts, installed = (part.split() for part in docker.shell(image, script).split("\n\n"))
    names = {file.rsplit("-", 2)[0] for file in installed}
    # SQLite is in the public domain, and the other two hold no file.
    assert names - set(with_texts) <= {"libsqlite", "sqlite", "libgcc-ng", "libstdcxx-ng"}
    assert has_texts("/usr/local/cuda/licenses/*nvcc*", "NVIDIA")
    if base == "scratch":
        for program in ("bash", "coreutils"):
            assert has_texts(f"/usr/share/licenses/{program}", "GNU GENERAL PUBLIC LICENSE")
        assert has_texts("/usr/share/licenses/glibc", "GNU LESSER GENERAL PUBLIC LICENSE")
        for library in ("cudatoolkit", "cudnn"):
            assert has_texts(f"/usr/local/cuda/licenses/{library}-*", "NVIDIA")


def test_a_login_shell_gets_the_images_variables_and_none_of_the_builds(docker, tf115):
    exported = docker.shell(tf115["id"], "env -i bash -lc 'compgen -e'").split()
    configuration = json.loads(docker.ask("inspect", tf115["id"]))[0]["Config"]
    own = {variable.partition("=")[0] for variable in configuration["Env"]}
    assert set(exported) - {"PWD", "SHLVL"} == own - {"HOME"}
