import errno
import os
import shutil
import signal
import socket
import sys
from types import SimpleNamespace

import pytest

from gpuimg.checks.evidence.sweep_results import sweep_file, sweep_results_folder
from gpuimg.cli.batch import Batch
from gpuimg.engine.select import open_engine
from gpuimg.errors import ServiceError
from gpuimg.image.disk import check_free_space
from gpuimg.image.render import builder_digest
from gpuimg.locking.lock import read_lock
from gpuimg.locking.store import stack_lock
from receipts import receipt, target_named
from support import ROOT, output_of

RESOLVED = {
    "target": "tf1.15-ampere",
    "stack": "tf1.15-ngc23.03",
    "base": "ngc",
    "base_image": "nvcr.io/nvidia/tensorflow:23.03-tf1-py3",
    "tensorflow": "1.15.5",
    "python": "3.8",
    "cuda": "12.1.0",
    "cudnn": "8.8.1",
    "min_driver": "530.30.02",
}


def test_resolve_and_list_keep_the_contract(gpuimg):
    assert gpuimg.json("resolve", "tf1.15-ampere").items() >= RESOLVED.items()
    [listed] = gpuimg.json("list", "tf1.*5-ampere")["targets"]
    assert listed.items() >= (RESOLVED | {"evidence": "declared"}).items()
    assert {
        target["base_image"] for target in gpuimg.json("list", "--base", "scratch")["targets"]
    } == {None}


@pytest.fixture
def passed_in_sweep(tmp_path, monkeypatch):
    """Gives a target's stack a passing receipt, and hides the shipped ones, which may lapse."""
    monkeypatch.setenv("GPUIMG_CACHE", str(tmp_path))
    monkeypatch.setattr("gpuimg.checks.evidence.sweep_results.SHIPPED_RECEIPTS", tmp_path / "none")

    def sweep(name):
        target = target_named(name)
        lock = stack_lock(target.stack, target.base_image)
        made = receipt(target=name, lock=lock.digest, builder=builder_digest(lock))
        made.save(sweep_file(sweep_results_folder(), target, None))

    return sweep


def test_list_is_a_grid(gpuimg, passed_in_sweep):
    passed_in_sweep("tf1.15-turing")
    rows = [line.split() for line in gpuimg("list", "tf1.15", "tf2.4").stdout.splitlines()]
    assert rows[0][-3:] == ["ada", "hopper", "blackwell"]
    assert rows[1] == ["tf1.15", *["CPU"] * 5, *["?"] * 4]
    assert (rows[2][0], rows[2][-2:]) == ("tf2.4", ["-", "-"])


def test_list_calls_tested_only_what_has_been(gpuimg, passed_in_sweep):
    passed_in_sweep("tf2.18-sm120")
    evidence = {
        target["target"]: target["evidence"]
        for target in gpuimg.json("list", "--gpu=sm120")["targets"]
    }
    shown = dict(
        line.split()[:2]
        for line in gpuimg("list", "--gpu=sm120").stdout.splitlines()
        if line[:2] == "tf"
    )
    assert shown == {name: word.replace("declared", "untested") for name, word in evidence.items()}
    assert set(shown.values()) == {"untested", "cpu-tested"}


def test_list_shows_a_tested_image_beside_an_untested_default(gpuimg, passed_in_sweep):
    passed_in_sweep("tf1.15-sm86-bridged")
    [row] = gpuimg.json("list", "tf1.15", "--gpu=sm86")["targets"]
    assert (row["target"], row["evidence"]) == ("tf1.15-sm86", "declared")
    assert [(other["target"], other["evidence"]) for other in row["tested_instead"]] == [
        ("tf1.15-sm86-bridged", "cpu-tested")
    ]
    lines = gpuimg("list", "tf1.15", "--gpu=sm86").stdout.splitlines()
    assert [line.split()[:2] for line in lines[1:3]] == [
        ["tf1.15-sm86", "untested"],
        ["tf1.15-sm86-bridged", "cpu-tested"],
    ]
    assert gpuimg.with_cards(86)("list", "tf1.15").stdout.splitlines()[1:4] == [
        "  TensorFlow 1.15: untested",
        "  With no base image, 1.15: cpu-tested",
        "  Build one as in `gpuimg build tf1.15-sm86-bridged`.",
    ]
    assert gpuimg.json("list", "tf1.15-sm86-bridged", "--gpu=sm86")["targets"] == [row]
    [on_ngc] = gpuimg.json("list", "tf1.15", "--gpu=sm86", "--base=ngc")["targets"]
    assert on_ngc["tested_instead"] == []


def test_list_names_the_card_where_a_tested_image_serves_part_of_a_family(gpuimg, passed_in_sweep):
    passed_in_sweep("tf2.3-sm120")
    passed_in_sweep("tf2.18-sm120")
    rows = [line.split() for line in gpuimg("list", "tf2.3", "tf2.18").stdout.splitlines()]
    assert (rows[1][-2:], rows[2][-2:]) == (["?", "-/CPU:sm120"], ["?", "?/CPU:sm120"])


def test_a_refused_family_names_each_of_its_cards_that_works(gpuimg):
    refusal = gpuimg("resolve", "tf2.3-blackwell", exits=3).stderr
    assert "tf2.3-sm100-bridged or tf2.3-sm120" in refusal


def test_list_starts_with_this_machines_card(gpuimg, passed_in_sweep):
    lines = gpuimg.with_cards(86)("list", "tf1.15").stdout.splitlines()
    assert lines[:3] == [
        "This machine has Stand-in sm86 (capability 8.6), on driver 570.86.10.",
        "  TensorFlow 1.15: untested",
        "  Build one as in `gpuimg build tf1.15-sm86`.",
    ]


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        (["resolve", "tf2.4-hopper"], 3),
        (["build", "tf2.4-blackwell"], 3),
        (["resolve", "tf1.15-ampre"], 2),
        (["resolve", "tf1.15-turing", "--matrix", "absent.yaml"], 2),
        (["resolve", "tf2.6-turing", "--base-image", "a\nRUN b"], 2),
        (["resolve", "tf2.6-turing", "--lock", ROOT / "locks/tf1.15-scratch.lock"], 2),
        (["test"], 2),
    ],
)
def test_a_failure_is_an_exit_code_and_still_one_json_object(gpuimg, arguments, code):
    result = gpuimg(*arguments, exits=code)
    assert result.stdout == ""
    assert result.stderr == f"Error: {gpuimg.json(*arguments, exits=code)['error']}\n"


def test_the_host_is_read_through_nvml(gpuimg):
    host = gpuimg.with_cards(61, 0, 86, driver="470.103.01")
    assert host.json("resolve", "tf1.15")["target"] == "tf1.15-sm86-ngc21.10"
    assert "Driver Not Loaded" in gpuimg("resolve", "tf1.15", exits=2).stderr


@pytest.mark.parametrize(
    ("visible", "gpu"), [("0", "sm61"), ("0, 1", "sm75"), ("GPU-stand-in-1", "sm75")]
)
def test_cuda_visible_devices_narrows_the_hosts_cards(gpuimg, visible, gpu):
    host = gpuimg.with_cards(61, 75, 86).with_environment(CUDA_VISIBLE_DEVICES=visible)
    assert host.json("resolve", "tf2.6")["target"] == f"tf2.6-{gpu}"


def test_list_says_which_columns_the_hosts_driver_limits(gpuimg):
    assert (
        "470.103.01, limits pascal and ampere"
        in gpuimg.with_cards(61, 86, driver="470.103.01")("list").stdout
    )


def test_render_overwrites_only_its_own_files(gpuimg, tmp_path):
    for _ in range(2):
        gpuimg("render", "tf1.15-ampere", "--out", tmp_path)
    (tmp_path / "Dockerfile").write_text("FROM mine")
    assert "was edited" in gpuimg("render", "tf1.15-ampere", "--out", tmp_path, exits=2).stderr
    (tmp_path / ".gpuimg.sha256").unlink()
    assert (
        "did not write it" in gpuimg("render", "tf1.15-ampere", "--out", tmp_path, exits=2).stderr
    )
    assert (tmp_path / "Dockerfile").read_text() == "FROM mine"


def test_a_lock_alone_gives_its_stack(gpuimg, tmp_path):
    lock = tmp_path / "old.lock"
    lock.write_text((ROOT / "locks/tf1.15-ngc21.10.lock").read_text().replace("21.10", "17.01"))
    dockerfile = gpuimg("render", "tf1.15-ampere", "--lock", lock).stdout
    assert "FROM nvcr.io/nvidia/tensorflow:17.01-tf1-py3\n" in dockerfile


def test_an_index_out_of_reach_exits_4(gpuimg, closed_port):
    offline = gpuimg.with_environment(GPUIMG_PYPI=f"http://127.0.0.1:{closed_port}/simple")
    assert "name a mirror" in offline("render", "tf1.15-turing", exits=4).stderr


@pytest.mark.parametrize("interruption", [signal.SIGINT, signal.SIGTERM])
def test_an_interruption_exits_130(gpuimg, tmp_path, interruption):
    os.mkfifo(tmp_path / "matrix")
    # A shell's background job inherits an ignored SIGINT.
    options = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}
    process = gpuimg.start("list", "--matrix", tmp_path / "matrix", **options)
    with (tmp_path / "matrix").open("w"):
        process.send_signal(interruption)
        assert "Interrupted" in process.communicate(timeout=60)[1]
    assert process.returncode == 130


def test_a_docker_that_denies_permission_is_an_error_with_its_fix(tmp_path, monkeypatch):
    (tmp_path / "docker").touch(mode=0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/sock")

    def deny(*_):
        raise PermissionError(13, "Permission denied")

    monkeypatch.setattr(socket.socket, "connect", deny)  # no file mode would stop root
    with pytest.raises(ServiceError, match="usermod -aG docker"):
        open_engine("auto")


def test_an_engine_asked_for_is_never_swapped(gpuimg, tmp_path):
    result = gpuimg.with_environment(PATH=tmp_path, GPUIMG_ENGINE="docker")(
        "build", "tf1.15-turing", exits=4
    )
    assert "Docker is not installed" in result.stderr


def test_a_build_that_would_fill_the_disk_is_refused(tmp_path, monkeypatch):
    lock, engine = (
        read_lock(ROOT / "locks/tf1.15-scratch.lock"),
        SimpleNamespace(storage=tmp_path, executable="e"),
    )
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=10e9))
    check_free_space(lock, engine)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=2e9))
    with pytest.raises(ServiceError, match=r"which has 2\.00 GB free"):
        check_free_space(lock, engine)


def test_a_full_disk_costs_one_target_and_not_the_summary(capsys):
    batch = Batch(several=True, junit=None, as_json=False)
    with batch.attempt("tf2.6-ada"):
        raise OSError(errno.ENOSPC, "No space left on device", "/cache/a.part")
    with pytest.raises(SystemExit, match="4"):
        batch.finish()
    assert "tf2.6-ada  not built  /cache/a.part: No space left" in capsys.readouterr().out


def test_a_required_gpu_is_missed_before_any_engine_starts(gpuimg):
    answer = gpuimg.with_cards(86).json(
        "build", "tf1.15-turing", "--require-gpu", "--engine=docker", exits=1
    )
    assert [finding["id"] for finding in answer["findings"]] == ["gpu-required"]


def test_a_command_with_no_dashes_outside_a_project_is_pointed_to_them(gpuimg, tmp_path):
    assert (
        "then -- and the command"
        in gpuimg("run", "python", "train.py", cwd=tmp_path, exits=2).stderr
    )


def test_stacks_passed_over_for_one_reason_share_a_line(gpuimg):
    assert (
        "tf1.15-ngc23.03 to tf1.15-ngc20.03: it fits too"
        in gpuimg("resolve", "tf1.15-turing").stdout
    )


def test_resolving_imports_nothing_heavy():
    code = "import sys, gpuimg.cli.main; print(*sys.modules)"
    assert not {"docker", "jinja2", "rattler", "requests", "rich"} & set(
        output_of(sys.executable, "-c", code).split()
    )
