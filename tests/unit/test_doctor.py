"""`gpuimg doctor` on a stand-in NVML, a stand-in Docker, and a folder in place of the root."""

import json
import platform
import shutil
from types import SimpleNamespace

import pytest

from gpuimg.diagnose.doctor import system
from gpuimg.diagnose.doctor.driver import check_driver
from gpuimg.diagnose.doctor.report import examine
from gpuimg.host import Driver
from gpuimg.matrix.gpus import Card

KERNEL_MODULE = {
    "proc/driver/nvidia/version": (
        "NVRM version: NVIDIA UNIX x86_64 Kernel Module  535.104.05  Sat Aug"
    )
}
WSL2 = {"proc/sys/kernel/osrelease": "5.15.153.1-microsoft-standard-WSL2\n"}


@pytest.fixture
def doctor(gpuimg, docker_daemon, programs):
    """Return a function that runs the doctor, and gives the statuses by check and the answer.

    A finding about the real disk is left out of the answer.
    """
    programs("nvidia-container-runtime-hook")

    def run(*cards, driver=None, **variables):
        host = gpuimg.with_cards(*cards, driver=driver) if driver else gpuimg
        process = host.with_environment(**variables)("doctor", "--json", exits=None)
        answer = json.loads(process.stdout)
        statuses = {check["name"]: check["status"] for check in answer["checks"]}
        assert process.returncode == ("error" in statuses.values())
        answer["findings"] = [found for found in answer["findings"] if found["id"] != "disk-space"]
        return statuses, answer

    return run


def test_no_driver(doctor):
    statuses, answer = doctor()
    assert statuses["driver"] == "error"
    assert statuses["engine"] == statuses["toolkit"] == "fine"
    assert (answer["driver"], answer["gpus"], answer["targets"]) == (None, [], [])


@pytest.mark.parametrize(
    ("driver", "status", "has_tf115"), [("390.46", "error", False), ("470.103.01", "warning", True)]
)
def test_an_old_driver(doctor, driver, status, has_tf115):
    statuses, answer = doctor(75, driver=driver)
    [finding] = answer["findings"]
    assert (statuses["GPU 0"], finding["id"]) == (status, "driver-too-old")
    assert ("tf1.15-sm75" in answer["targets"]) == has_tf115
    assert "tf2.16-sm75" not in answer["targets"]
    _, upgraded = doctor(75, driver=finding["fix"].split()[4])
    assert upgraded["findings"] == []


@pytest.mark.parametrize(
    ("card", "driver", "last"), [(60, "590.44.01", "580"), (37, "535.104.05", "470")]
)
def test_a_driver_that_is_too_new_for_the_card(doctor, card, driver, last):
    statuses, answer = doctor(card, driver=driver)
    [finding] = answer["findings"]
    assert (statuses["GPU 0"], answer["targets"]) == ("error", [])
    assert f"{last} is its last branch" in finding["message"]
    assert f"branch {last}" in finding["fix"]


@pytest.mark.parametrize(
    ("device", "kind", "version", "last"),
    [
        ("0x15f8", "0x030200", "590.44.01", "580"),  # a P100
        ("0x102d", "0x030200", "535.104.05", "470"),  # a K80
        ("0x15f8", "0x030200", "580.95.05", None),
        ("0x1eb8", "0x030200", "590.44.01", None),  # a T4
        ("0x1ad6", "0x0c0330", "590.44.01", None),  # the USB port of an RTX 2080 Ti
    ],
)
def test_a_card_that_the_driver_ignores_is_found_on_the_bus(
    root, matrix, programs, device, kind, version, last
):
    files = {"vendor": "0x10de", "class": kind, "device": device}
    machine = root(
        {f"sys/bus/pci/devices/0000:03:00.0/{name}": f"{text}\n" for name, text in files.items()}
    )
    report = examine(Driver(version, fault="silent"), matrix, "podman", machine)
    fixes = [finding.fix for finding in report.findings if finding.id == "unsupported-gpu-arch"]
    assert fixes == (
        [f"Install a driver of branch {last} in its place, and restart."] if last else []
    )


def test_a_card_that_comes_only_with_arm_processors_has_no_target(root, matrix, programs):
    card = Card(index=0, name="NVIDIA GH200 480GB", uuid="GPU-0", capability="9.0")
    report = examine(Driver("580.65.06", (card,)), matrix, "podman", root({}))
    [check] = [check for check in report.checks if check.name == "GPU 0"]
    assert (check.status, report.targets) == ("error", {})
    assert "only with Arm processors" in check.detail


def test_a_mismatch(doctor):
    _, answer = doctor(86, driver="550.54.14", STAND_IN_NVML_ERROR=18)
    [finding] = answer["findings"]
    assert (finding["id"], answer["targets"]) == ("driver-not-loaded", [])
    assert "libraries (550.54.14) do not match" in finding["message"]
    assert "sudo reboot" in finding["fix"]


def test_pascal_turing_and_ampere_together(doctor, gpuimg, docker_daemon):
    statuses, answer = doctor(61, 75, 86, driver="580.65.06")
    assert statuses["GPU 0"] == statuses["GPU 1"] == statuses["GPU 2"] == "fine"
    assert answer["findings"] == []
    assert {"tf1.14-sm61", "tf1.14-sm75", "tf1.15-sm86", "tf2.6-sm86"} <= set(answer["targets"])
    assert "tf1.14-sm86" not in answer["targets"]
    text = gpuimg.with_cards(61, 75, 86, driver="580.65.06")("doctor", exits=None).stdout
    assert "one stack for all the cards: 1.15, 2.3," in text
    assert {path.rpartition("/")[2] for path in docker_daemon.requests} == {"version", "info"}


@pytest.mark.parametrize(
    ("setting", "status"), [("", "error"), ("2", "error"), ("0,7", "warning"), ("1", "fine")]
)
def test_visible_devices(doctor, setting, status):
    statuses, _ = doctor(75, 75, driver="580.65.06", CUDA_VISIBLE_DEVICES=setting)
    assert statuses["visibility"] == status


def test_a_lost_card_and_an_ancient_one_do_not_hide_the_third(doctor):
    _, answer = doctor(0, 30, 75, driver="580.65.06")
    assert [found["id"] for found in answer["findings"]] == ["unsupported-gpu-arch", "gpu-lost"]
    assert "tf2.6-sm75" in answer["targets"]


def test_markdown_holds_no_names_or_secrets_and_nothing_is_installed(gpuimg, programs, tmp_path):
    programs("podman", "echo 'cannot reach ssh://ada:hunter2@lab-7/home/ada' >&2; exit 125")
    cache = tmp_path / "home-of-ada" / "cache"
    host = gpuimg.with_cards(86).with_environment(
        GPUIMG_CACHE=cache, CUDA_VISIBLE_DEVICES="GPU-hunter2"
    )
    assert "ssh://ada:hunter2" in host("doctor", "--engine=podman", exits=1).stdout
    for choice in ("podman", "auto", "embedded"):
        report = host("doctor", "--markdown", f"--engine={choice}", exits=1).stdout
        assert "| GPU 0 | " in report
        for private in ("ada:", "/ada", "-ada", "hunter2", "lab-7", "GPU-stand-in"):
            assert private not in report
    assert not cache.parent.exists()


@pytest.mark.parametrize(
    ("fault", "files", "finding", "words"),
    [
        ("absent", {}, "driver-not-loaded", "no NVIDIA card"),
        (
            "absent",
            {"sys/bus/pci/devices/0/vendor": "0x10de\n"},
            "driver-not-loaded",
            "has an NVIDIA card",
        ),
        ("absent", KERNEL_MODULE | {".dockerenv": ""}, "container-without-gpu", "535.104.05"),
        ("absent", WSL2, "driver-not-loaded", "from Windows"),
        ("silent", {}, "driver-not-loaded", "modprobe"),
        ("denied", {}, "driver-not-loaded", "usermod"),
        ("mismatch", KERNEL_MODULE, "driver-not-loaded", "kernel module (535.104.05)"),
    ],
)
def test_why_the_driver_does_not_answer(root, fault, files, finding, words):
    found = check_driver(Driver(fault=fault), root(files)).finding
    assert found.id == finding
    assert words in str(found)


@pytest.mark.parametrize(
    ("files", "status"),
    [
        ({"proc/sys/kernel/osrelease": "6.1.0-18-amd64\n"}, "fine"),
        ({"proc/sys/kernel/osrelease": "4.4.0-19041-Microsoft\n", "dev/dxg": ""}, "error"),
        (WSL2, "error"),
        (WSL2 | {"dev/dxg": ""}, "fine"),
        (WSL2 | {"dev/dxg": "", "usr/lib/x86_64-linux-gnu/libcuda.so.535.104.05": ""}, "warning"),
    ],
)
def test_wsl(root, files, status):
    assert system.check_wsl(root(files)).status == status


@pytest.mark.parametrize(
    ("machine", "cpuinfo", "status"),
    [
        ("x86_64", "flags\t: sse2 avx avx2", "fine"),
        ("x86_64", "flags\t: sse2 avx_vnni", "error"),
        ("x86_64", "", "warning"),
        ("aarch64", "Features\t: fp asimd", "error"),
    ],
)
def test_avx(root, monkeypatch, machine, cpuinfo, status):
    monkeypatch.setattr(platform, "machine", lambda: machine)
    assert system.check_cpu(root({"proc/cpuinfo": cpuinfo})).status == status


@pytest.mark.parametrize(("free", "status"), [(1e9, "error"), (10e9, "warning"), (99e9, "fine")])
def test_disk_space(tmp_path, monkeypatch, free, status):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=free))
    [check] = system.check_disks(tmp_path / "not" / "yet", tmp_path)
    assert check.status == status
    assert "the cache and the engine's images" in check.detail


@pytest.mark.parametrize(
    ("setting", "left"),
    [
        ("MIG-stand-in-1-2", "1:2"),
        ("MIG-GPU-stand-in-1/9/0", "1:2"),
        ("1", "1:0, 1:2"),
        ("0,GPU-stand-in-1", "0, 1:0, 1:2"),
    ],
)
def test_a_card_in_mig_mode_counts_as_its_slices(doctor, setting, left):
    _, answer = doctor(75, "80:02", driver="580.65.06", CUDA_VISIBLE_DEVICES=setting)
    assert [card["uuid"] for card in answer["gpus"]] == [
        "GPU-stand-in-0",
        "MIG-stand-in-1-0",
        "MIG-stand-in-1-2",
    ]
    assert "mig_slice" not in answer["gpus"][0]
    details = [check["detail"] for check in answer["checks"]]
    assert f"CUDA_VISIBLE_DEVICES leaves GPU {left}" in details
    assert answer["findings"] == []


def test_a_card_in_mig_mode_with_no_slice_is_named(doctor):
    _, answer = doctor(75, "80:", driver="580.65.06")
    [finding] = answer["findings"]
    assert "GPU 1 is in MIG mode" in finding["message"]
    assert "nvidia-smi mig" in finding["fix"]
