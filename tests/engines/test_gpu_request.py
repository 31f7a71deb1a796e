"""The request for a GPU, through real engines, to stand-ins for nvidia-container-toolkit."""

import json
import shutil

import pytest

from docker_daemons import docker_with_toolkit
from support import SMALL_MATRIX

pytestmark = pytest.mark.engine

TARGET = ["tf1.1-turing-scratch", "--matrix", SMALL_MATRIX]
# Three whole cards and a fourth in MIG mode, which has no entry of its own:
# the toolkit's pkg/nvcdi/lib-nvml.go.
NAMES = ("0", "1", "2", "3:0", "MIG-stand-in-3-0", "3:2", "MIG-stand-in-3-2", "all")
RUN_CUDA_STEP = "import ctypes; print(ctypes.CDLL('libcuda.so.1').cuInit(0))"


@pytest.fixture(scope="module")
def docker_with_hook(docker, stand_in_cuda, tmp_path_factory):
    folder = tmp_path_factory.mktemp("hook")
    with docker_with_toolkit(folder, stand_in_cuda / "libcuda.so.1") as daemon:
        daemon.copy_image(docker, docker.build_small(TARGET[0]))
        yield docker.gpuimg.with_environment(DOCKER_HOST=daemon.host), folder / "requests"


@pytest.fixture(scope="module")
def podman_with_cdi(podman, stand_in_cuda, tmp_path_factory):
    podman.build_small(TARGET[0])
    folder = tmp_path_factory.mktemp("cdi")
    write_spec(folder, stand_in_cuda / "libcuda.so.1", NAMES)
    return with_specs_in(podman, folder), folder / "requests"


def write_spec(folder, library, names):
    """Write a CDI spec in which each device records that it was asked for."""

    def device(name):
        record = ["sh", "-c", f"echo {name} >> {folder}/requests"]
        hook = {"hookName": "createRuntime", "path": "/bin/sh", "args": record}
        return {"name": name, "containerEdits": {"hooks": [hook]}}

    driver = {
        "hostPath": str(library),
        "containerPath": "/usr/lib64/libcuda.so.1",
        "options": ["ro", "bind"],
    }
    specification = {
        "cdiVersion": "0.5.0",
        "kind": "nvidia.com/gpu",
        "devices": [device(name) for name in names],
        "containerEdits": {"mounts": [driver]},
    }
    folder.mkdir(exist_ok=True)
    (folder / "nvidia.json").write_text(json.dumps(specification))


def with_specs_in(podman, *folders):
    settings = folders[0] / "override.conf"
    settings.write_text(f"[engine]\ncdi_spec_dirs = {json.dumps(list(map(str, folders)))}\n")
    return podman.gpuimg.with_environment(CONTAINERS_CONF_OVERRIDE=settings)


@pytest.fixture(params=["docker", "podman"])
def toolkit(request):
    """A gpuimg whose engine has the stand-in toolkit, and a function for the cards asked of it."""
    fixture = {"docker": "docker_with_hook", "podman": "podman_with_cdi"}[request.param]
    gpuimg, record = request.getfixturevalue(fixture)
    record.write_text("")

    def requested():
        return set(record.read_text().replace("GPU-stand-in-", "").replace(",", " ").split())

    return gpuimg, requested


@pytest.mark.parametrize(("cards", "asked_for"), [((75,), {"all"}), ((61, 75, 80), {"1", "2"})])
def test_run_asks_for_the_cards_that_fit_and_gets_the_driver(toolkit, cards, asked_for):
    gpuimg, requested = toolkit
    assert (
        gpuimg.with_cards(*cards)("run", *TARGET, "--", "python", "-c", RUN_CUDA_STEP).stdout
        == "0\n"
    )
    assert requested() == asked_for


@pytest.mark.parametrize(
    ("choice", "asked_for"), [("2", {"2"}), ("GPU-stand-in-1, 2", {"1", "2"}), ("none", set())]
)
def test_run_asks_for_the_cards_that_are_named(toolkit, choice, asked_for):
    gpuimg, requested = toolkit
    assert (
        "GPU"
        not in gpuimg.with_cards(61, 75, 80)("run", *TARGET, "--gpus", choice, "--", "true").stderr
    )
    assert requested() == asked_for


def test_the_smoke_test_asks_for_a_card_of_the_target(toolkit):
    gpuimg, requested = toolkit
    [image] = gpuimg.with_cards(61, 80, 75).json("test", *TARGET, exits=1)["images"]
    assert image["gpu"]["name"] == "Stand-in sm75"
    assert requested() == {"2"}


@pytest.mark.parametrize(
    ("card", "driver", "reason"), [(61, "570.86.10", "no machine code"), (75, "440.1", "driver")]
)
def test_a_card_that_does_not_fit_is_not_asked_for(toolkit, card, driver, reason):
    gpuimg, requested = toolkit
    result = gpuimg.with_cards(card, driver=driver)("run", *TARGET, "--driver=any", "--", "true")
    assert "Running on the CPU" in result.stderr
    assert reason in result.stderr
    assert requested() == set()


def test_a_card_on_an_older_driver_of_the_major_is_asked_for(toolkit):
    gpuimg, requested = toolkit
    result = gpuimg.with_cards(75, driver="470.1")("run", *TARGET, "--driver=any", "--", "true")
    assert "minor-version compatibility" in result.stderr
    assert requested() == {"all"}


@pytest.mark.parametrize(
    ("arguments", "variables"),
    [
        ([], {"CUDA_VISIBLE_DEVICES": "MIG-stand-in-3-2"}),
        (["--gpus=MIG-stand-in-3-2"], {}),
        (["--gpus=3:2"], {}),
    ],
)
def test_run_asks_for_the_mig_slice_that_is_named(toolkit, arguments, variables):
    gpuimg, requested = toolkit
    gpuimg.with_cards(61, 61, 61, "80:02").with_environment(**variables)(
        "run", *TARGET, *arguments, "--", "true"
    )
    assert requested() == {"MIG-stand-in-3-2"}


def test_slices_are_never_asked_for_as_all(toolkit):
    gpuimg, requested = toolkit
    result = gpuimg.with_cards(75, 75, 75, "80:02")("run", *TARGET, "--", "true")
    assert requested() == {"0", "1", "2", "MIG-stand-in-3-0", "MIG-stand-in-3-2"}
    assert (
        "Of GPUs 0, 1, 2, 3:0, 3:2, CUDA may show a program only the first MIG slice"
        in result.stderr
    )


def test_the_smoke_test_runs_on_a_slice(toolkit):
    gpuimg, requested = toolkit
    [image] = gpuimg.with_cards(61, 61, 61, "80:02").json("test", *TARGET, exits=1)["images"]
    assert (image["gpu"]["name"], requested()) == ("Stand-in sm80 MIG 1g.5gb", {"MIG-stand-in-3-0"})


def test_a_card_in_mig_mode_with_no_slice_is_left_out_aloud(toolkit):
    gpuimg, requested = toolkit
    assert (
        "GPU 1 is in MIG mode" in gpuimg.with_cards(75, "80:")("run", *TARGET, "--", "true").stderr
    )
    assert requested() == {"0"}


@pytest.mark.usefixtures("podman_with_cdi")
def test_with_wsl2s_spec_cuda_picks_the_card(podman, stand_in_cuda, tmp_path):
    # As the toolkit's pkg/nvcdi/lib-wsl.go writes it.
    write_spec(tmp_path, stand_in_cuda / "libcuda.so.1", ["all"])
    host = with_specs_in(podman, tmp_path).with_cards(61, 75)
    assert (
        host("run", *TARGET, "--", "printenv", "CUDA_VISIBLE_DEVICES").stdout == "GPU-stand-in-1\n"
    )
    [image] = host.json("test", *TARGET, exits=1)["images"]
    assert image["gpu"]["name"] == "Stand-in sm75"
    assert set((tmp_path / "requests").read_text().split()) == {"all"}


def toolkit_findings(host):
    findings = json.loads(host.start("doctor", "--json").communicate()[0])["findings"]
    return [finding for finding in findings if finding["id"] == "container-toolkit-missing"]


@pytest.mark.usefixtures("podman_with_cdi")
def test_doctor_and_podman_agree_that_the_later_folder_wins(podman, stand_in_cuda, tmp_path):
    stale = tmp_path / "stale"
    fresh = tmp_path / "fresh"
    write_spec(stale, "/usr/lib64/libcuda.so.535.104.05", NAMES)
    write_spec(fresh, stand_in_cuda / "libcuda.so.1", NAMES)
    host = with_specs_in(podman, stale, fresh).with_cards(75)
    assert host("run", *TARGET, "--", "python", "-c", RUN_CUDA_STEP).stdout == "0\n"
    assert toolkit_findings(host) == []


@pytest.mark.usefixtures("podman_with_cdi")
@pytest.mark.parametrize(
    ("fault", "words"), [("stale", "for driver 535.104.05"), ("doubled", "Two CDI specs")]
)
def test_doctor_test_and_run_give_one_cause(podman, stand_in_cuda, tmp_path, fault, words):
    if fault == "stale":
        write_spec(tmp_path, "/usr/lib64/libcuda.so.535.104.05", NAMES)
    else:
        write_spec(tmp_path, stand_in_cuda / "libcuda.so.1", NAMES)
        shutil.copy(tmp_path / "nvidia.json", tmp_path / "copy.json")
    host = with_specs_in(podman, tmp_path).with_cards(75)
    [foreseen] = toolkit_findings(host)
    [met] = host.json("test", *TARGET, exits=4)["findings"]
    assert words in met["message"]
    assert (foreseen["message"], foreseen["fix"]) == (met["message"], met["fix"])
    assert met["fix"] in host("run", *TARGET, "--", "true", exits=4).stderr
    podmans_words = "\n".join(met["evidence"])
    diagnosis = json.loads(host("diagnose", "--json", "-", stdin=podmans_words, exits=1).stdout)
    assert "CDI spec" in diagnosis["findings"][0]["message"], podmans_words


@pytest.mark.skipif(
    shutil.which("nvidia-ctk"), reason="needs a machine without nvidia-container-toolkit"
)
def test_a_fitting_card_with_no_toolkit_exits_4(bench, run_small):
    host = bench.gpuimg.with_cards(75)
    [finding] = host.json("test", *TARGET, exits=4)["findings"]
    assert finding["id"] == "container-toolkit-missing"
    assert "nvidia-ctk" in finding["fix"]
    assert "container-toolkit-missing" in run_small("true", gpuimg=host, exits=4).stderr
