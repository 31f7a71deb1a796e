"""What must hold on Docker and Podman alike, shown with small locks."""

import json
import os
import re
import signal
from pathlib import Path

import pytest

from gpuimg.engine.commands import run_captured
from gpuimg.engine.protocol import BuildContext, ContainerSpec
from gpuimg.errors import ServiceError
from gpuimg.locking.lock import read_lock
from support import SMALL_MATRIX

pytestmark = pytest.mark.engine

SCRATCH = "gpuimg:tf1.1-turing-scratch"
IN_WORKING_ORDER = """
python -c 'import sqlite3, ssl, termcolor'
python -c 'import ctypes; ctypes.CDLL("libcudart.so.11.0"); ctypes.CDLL("libcupti.so.11.8")'
python -c 'import site; assert not site.ENABLE_USER_SITE'
test "$TF_FORCE_GPU_ALLOW_GROWTH" = true
test -r /usr/local/cuda/nvvm/libdevice/libdevice.10.bc
test "$(command -v ptxas)" = /usr/local/cuda/bin/ptxas
test "$(find /usr /opt -type f -name 'libcupti.so*' | wc -l)" = 1
ptxas --version
"""
DRIVER_CHECKLIST = """
test -s /etc/ld.so.cache -a -d /etc/ld.so.conf.d -a -x /bin/sh -a -s /etc/passwd -a -s /etc/group
grep -qx 'include /etc/ld.so.conf.d/\\*.conf' /etc/ld.so.conf
for folder in /etc /usr/bin /usr/lib64 /run; do test -d $folder -a ! -L $folder; done
for link in /lib /lib64 /bin; do [[ $(readlink $link) == usr/* ]]; done
test ! -e /etc/debian_version -a ! -e /usr/local/nvidia -a ! -e /usr/local/cuda/compat
test "$(stat -c %a /tmp)" = 1777
[[ $LD_LIBRARY_PATH == /usr/local/nvidia/lib:/usr/local/nvidia/lib64 ]]
[[ $PATH == *:/usr/local/nvidia/bin:* ]]
test "$NVIDIA_DRIVER_CAPABILITIES" = compute,utility -a -z "$CUDA_VERSION"
rm /etc/ld.so.cache && ldconfig
for name in dl.so.2 pthread.so.0 rt.so.1 m.so.6 stdc++.so.6 gcc_s.so.1 z.so.1 cudart.so{,.11.0}; do
    ldconfig -p | grep -qF lib$name
done
ldconfig -p | grep -cE 'libcuda\\.so\\.|libnvidia-' || true
"""


def test_scratch_works_under_any_uid(bench, small_image):
    assert "release 11.8" in bench.shell(SCRATCH, IN_WORKING_ORDER, "--user=12345:12345")


def test_scratch_is_ready_for_the_driver(bench, small_image):
    assert bench.shell(SCRATCH, DRIVER_CHECKLIST) == "0\n"


def test_scratch_keeps_nvidias_licences_and_no_build_tools(bench, small_image):
    found = bench.shell(
        SCRATCH, "find /usr/local/cuda/licenses /tmp /root -type f; ls -d /tools /packages || true"
    )
    assert len(found.splitlines()) == found.count("/usr/local/cuda/licenses/") == 4


def test_scratch_keeps_every_shared_library_of_its_packages(bench, small_image):
    """TensorFlow 1.13 and many wheels need libgomp.so.1, a link to another package's file."""
    records = bench.shell(SCRATCH, "cat /opt/conda/conda-meta/*.json")
    listed = set(re.findall(r'"_path": "(lib/[^/"]+\.so[.\d]*)"', records))
    assert "lib/libgomp.so.1" in listed
    assert listed <= set(
        bench.shell(SCRATCH, "cd /opt/conda && find -L lib -maxdepth 1 -type f").split()
    )


def test_an_image_that_fails_gets_no_tag(bench, small_image):
    [image] = bench.gpuimg.json("build", "tf1.1-volta-scratch", "--matrix", SMALL_MATRIX, exits=1)[
        "images"
    ]
    assert (image["tag"], image["evidence"]) == (None, "declared")
    assert "has no TensorFlow" in image["findings"][0]["message"]
    assert bench.engine.inspect("gpuimg:tf1.1-volta-scratch") is None


def test_a_warm_cache_builds_the_same_image_with_no_index(bench, small_image, closed_port):
    nowhere = f"http://127.0.0.1:{closed_port}"
    offline = bench.gpuimg.with_environment(GPUIMG_PYPI=nowhere, GPUIMG_CONDA_FORGE=nowhere)
    [image] = offline.json("build", "tf1.1-sm80-scratch", "--matrix", SMALL_MATRIX, exits=1)[
        "images"
    ]
    assert image["id"] == bench.engine.inspect(SCRATCH).id


def test_a_build_step_has_no_network(bench, small_image, tmp_path):
    interfaces = "grep : /proc/net/dev | cut -d: -f1 | tr -d ' ' > /interfaces"
    (tmp_path / "Dockerfile").write_text(f"FROM {SCRATCH}\nRUN {interfaces}\n")
    image = bench.engine.build(BuildContext(tmp_path, {}), no_cache=True).id
    assert bench.shell(image, "cat /interfaces") == bench.shell(
        SCRATCH, f"{interfaces}; cat /interfaces"
    )


def test_a_rendered_folder_builds_without_gpuimg(bench, tmp_path):
    folder = tmp_path / "my földer"
    bench.gpuimg("render", "tf1.1-turing-scratch", "--matrix", SMALL_MATRIX, "--out", folder)
    bench.ask("build", "--network=none", "--tag=gpuimg-test/rendered", folder)
    assert "release 11.8" in bench.shell("gpuimg-test/rendered", IN_WORKING_ORDER)


@pytest.mark.parametrize("target", ["tf1.1-turing", "tf1.1-turing-devel", "tf1.1-turing-ngc99.01"])
def test_templates_on_stand_in_bases(bench, small_mirror, target):
    tag = bench.build_small(target, "--base-mirror", small_mirror)
    assert "release 11.8" in bench.shell(tag, IN_WORKING_ORDER, "--user=12345:12345")
    keeps_its_own_ptxas = bench.shell(tag, "stat -c %Y /usr/local/cuda/bin/ptxas") == "1\n"
    assert keeps_its_own_ptxas == (target != "tf1.1-turing")
    output = bench.gpuimg("run", target, "--matrix", SMALL_MATRIX, "--", "echo", "hello").stdout
    *banner, last = output.splitlines()
    if "ngc" in target:
        assert banner[0] == "== STAND-IN BANNER: TensorFlow =="
    else:
        assert banner == []
    assert last == "hello"


def test_the_first_build_pins_the_base_until_it_is_locked_again(bench, docker, small_mirror, cache):
    base = f"{small_mirror}/moving:{bench.engine.name.split()[-1].lower()}"
    target = ["tf1.1-sm80-ngc99.01", "--base-image", base]

    def point_tag_at(stand_in):
        docker.engine.pull(f"{small_mirror}/{stand_in}")
        docker.ask("tag", f"{small_mirror}/{stand_in}", base)
        digest = docker.ask("push", base).partition("digest: ")[2].split()[0]
        docker.ask("rmi", base)
        return digest

    first = point_tag_at("nvidia/tensorflow:small")
    bench.build_small(*target)
    kept = map(read_lock, cache.glob("locks/*.lock"))
    assert [lock.base_digest for lock in kept if lock.base_image == base] == [first]
    second = point_tag_at("nvidia/cuda:small-devel")
    bench.engine.pull(base)
    assert (
        bench.engine.inspect(bench.build_small(*target)).labels["gpuimg.base"] == f"{base}@{first}"
    )
    bench.gpuimg("lock", *target, "--matrix", SMALL_MATRIX)
    output = bench.gpuimg("build", *target, "--matrix", SMALL_MATRIX, exits=4).stderr
    assert f"Pinned the base to {second}" in output
    assert "'python': No such file" in output  # which shows that the second base was used


@pytest.mark.parametrize("where", ["closed port", "deleted tag"])
def test_an_unreachable_base_names_the_options(bench, registry, closed_port, where):
    mirror = f"127.0.0.1:{closed_port}" if where == "closed port" else registry
    message = bench.gpuimg.json("build", "tf2.6-ampere-cuda", "--base-mirror", mirror, exits=4)[
        "error"
    ]
    assert f"{mirror}/nvidia/cuda:11.2.2-cudnn8-runtime-ubuntu20.04" in message
    assert all(option in message for option in ("--base-mirror", "--base-image", "--base scratch"))


def test_run_passes_streams_and_the_exit_code_through(run_small):
    result = run_small(
        "sh", "-c", 'cat; echo "$1" >&2; exit 7', "sh", "--json $HOME", stdin="in", exits=7
    )
    assert (result.stdout, result.stderr.splitlines()[-1]) == ("in", "--json $HOME")


def test_run_gives_the_folder_a_home_and_room(run_small, tmp_path):
    folder = tmp_path / 'a "földer", with: signs'
    folder.mkdir()
    run_small(
        "sh",
        "-c",
        'id -u > made; mkdir -p "$CUDA_CACHE_PATH"; echo kept > "$CUDA_CACHE_PATH/entry"',
        cwd=folder,
    )
    assert (folder / "made").stat().st_uid == int((folder / "made").read_text()) == os.getuid()
    assert run_small("sh", "-c", 'cat "$CUDA_CACHE_PATH/entry"').stdout == "kept\n"
    assert (
        int(
            run_small(
                "python", "-c", "import shutil; print(shutil.disk_usage('/dev/shm').total)"
            ).stdout
        )
        > 1 << 29
    )


def test_run_takes_the_callers_uid(bench, small_image, monkeypatch):
    if os.getuid() == 0:
        monkeypatch.setattr(os, "getuid", lambda: 12345)
    container = ContainerSpec(SCRATCH, ("id", "-u"), as_caller=True)
    assert run_captured(bench.engine, container, timeout=60).stdout == f"{os.getuid()}\n"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_a_command_that_has_no_handler(bench, small_image, number):
    script = "echo ready; exec sleep 60"
    process = bench.gpuimg.start(
        "run", "tf1.1-turing-scratch", "--matrix", SMALL_MATRIX, "--", "sh", "-c", script
    )
    assert process.stdout.readline() == "ready\n"
    process.send_signal(number)
    process.communicate()
    assert process.returncode == 128 + number
    assert bench.ask("ps", "--quiet", "--filter=name=gpuimg-") == ""


def test_run_names_a_command_that_does_not_exist(run_small):
    assert "trian.py: No such file" in run_small("trian.py", exits=127).stderr


def test_run_finds_the_image_of_a_cards_family_and_names_a_missing_one(bench, small_image):
    options = ["--matrix", SMALL_MATRIX, "--base=scratch"]
    assert (
        bench.gpuimg("run", "tf1.1", "--gpu=T4", *options, "--", "echo", "found").stdout
        == "found\n"
    )
    assert (
        "gpuimg build tf1.13-kepler"
        in bench.gpuimg("run", "tf1.13-kepler", "--", "true", exits=2).stderr
    )


def test_a_container_that_never_answers_is_removed(bench, small_image):
    with pytest.raises(ServiceError, match="no answer"):
        run_captured(bench.engine, ContainerSpec(SCRATCH, ("sleep", "600")), timeout=3)
    assert bench.ask("ps", "--all", "--quiet", "--filter=name=gpuimg-") == ""


def test_the_smoke_test_runs_on_python_3_6(bench, small_image):
    [image] = bench.gpuimg.json("test", "tf1.1-turing-scratch", "--matrix", SMALL_MATRIX, exits=1)[
        "images"
    ]
    assert "libcublas.so: cannot open" in image["findings"][0]["message"]


@pytest.mark.parametrize(
    ("steps", "verdict", "message"),
    [
        ("USER 12345", "broken", "/opt/conda/bin/python has no TensorFlow"),
        ("RUN rm /opt/conda/bin/python", "broken", "/opt/conda/bin/python3 has no TensorFlow"),
        ("RUN rm /opt/conda/bin/python*", "unknown", "no `python` or `python3`"),
        ('ENTRYPOINT ["sleep", "600"]', "broken", "has no TensorFlow"),
        (
            "RUN echo 'import os; os._exit(3)' > /sitecustomize.py\nENV PYTHONPATH=/",
            "unknown",
            "did not run the audit",
        ),
    ],
    ids=[
        "any user",
        "python3 only",
        "no python",
        "an application's entrypoint",
        "a python that dies",
    ],
)
def test_an_image_that_cannot_be_audited_gets_a_clear_message(
    bench, small_image, tmp_path, steps, verdict, message
):
    (tmp_path / "Dockerfile").write_text(f"FROM {SCRATCH}\n{steps}\n")
    image = bench.engine.build(BuildContext(tmp_path, {}), no_cache=False)
    answer = bench.gpuimg.json("audit", image.id, "--gpu=ampere", exits=1)
    assert answer["verdict"] == verdict
    assert message in answer["findings"][0]["message"]


def test_an_audited_image_has_its_entrypoints_settings_and_no_network(bench, small_image, tmp_path):
    (tmp_path / "entrypoint.sh").write_text(
        'ls /sys/class/net > $TMPDIR/seen; PYTHONPATH=/site exec "$@"'
    )
    (tmp_path / "tensorflow.py").write_text(
        "import os; raise OSError(open(os.environ['TMPDIR'] + '/seen').read().split())"
    )
    steps = 'COPY entrypoint.sh /\nCOPY tensorflow.py /site/\nENTRYPOINT ["sh", "/entrypoint.sh"]'
    (tmp_path / "Dockerfile").write_text(f"FROM {SCRATCH}\n{steps}\n")
    image = bench.engine.build(BuildContext(tmp_path, {}), no_cache=False)
    isolated = bench.shell(SCRATCH, "ls /sys/class/net").split()
    assert f"OSError: {isolated}" in bench.gpuimg("audit", image.id, exits=1).stdout


def test_an_entrypoint_that_starts_a_server_is_left_out_and_the_audit_says_so(docker, tmp_path):
    steps = 'RUN echo "exec sleep 600" > /start.sh\nENTRYPOINT ["sh", "/start.sh"]'
    (tmp_path / "Dockerfile").write_text(
        f"FROM {docker.build_small('tf1.1-turing-scratch')}\n{steps}\n"
    )
    image = docker.engine.build(BuildContext(tmp_path, {}), no_cache=False)
    findings = docker.gpuimg.json("audit", image.id, "--stall-limit=1", exits=1)["findings"]
    assert [finding["id"] for finding in findings] == ["tensorflow-missing", "entrypoint-skipped"]


def test_audit_pulls_an_image_that_the_engine_lacks(bench, small_mirror):
    answer = bench.gpuimg.json("audit", f"{small_mirror}/nvidia/cuda:small-runtime", exits=1)
    assert set(answer["verdicts"].values()) == {"unknown"}


def test_require_gpu_fails_without_a_fitting_card(bench, small_image):
    host = bench.gpuimg.with_cards(61)
    [image] = host.json(
        "test", "tf1.1-turing-scratch", "--matrix", SMALL_MATRIX, "--require-gpu", exits=1
    )["images"]
    assert image["findings"][0]["id"] == "gpu-required"
    assert "no machine code for capability 6.1" in image["findings"][0]["message"]
    assert json.loads(Path(image["receipt"]).read_text())["passed"] is False
