"""Some drivers older than a stack's own are admitted, and every command says the same of them."""

import json
import re

import pytest

from environments import Environment, module
from gpuimg.errors import NothingFitsError
from gpuimg.matrix.advice import way_out
from gpuimg.matrix.gpus import Card, Gpu, Host
from gpuimg.matrix.host_cards import fitting_cards
from gpuimg.matrix.load import load_matrix
from gpuimg.run.container import choose_cards
from receipts import target_named

COST = "minor-version compatibility: XLA may compile more slowly"


@pytest.mark.parametrize(
    ("asked", "driver", "name", "min_driver"),
    [
        ("tf2.19-a100", "535.183.01", "tf2.19-sm80-scratch", "525.60.13"),
        ("tf2.19-rtx4090", "550", "tf2.19-sm89-scratch", "525.60.13"),
        ("tf2.22-ampere", "525.60.13", "tf2.22-ampere-scratch", "525.60.13"),
        ("tf2.13-a100", "470", "tf2.13-sm80-scratch", "455.23"),  # for kernels in PTX 7.1
        # Its base asks only for CUDA 12.2.
        ("tf2.16-h100", "535.183.01", "tf2.16-sm90", "535.54.03"),
        ("tf2.18-h100", "550", "tf2.18-sm90-scratch", "545.23.06"),
        ("tf2.15-h100", "535", "tf2.15-sm90", "525.60.13"),
        ("tf2.19-a100-devel", "535", "tf2.19-sm80-devel", "560.35.05"),  # 545 would not do
    ],
)
def test_an_older_driver_of_the_major_is_admitted_at_a_stated_cost(asked, driver, name, min_driver):
    chosen = target_named(asked, driver=driver)
    assert (chosen.name, chosen.min_driver) == (name, min_driver)
    assert COST in chosen.caveat
    assert chosen.caveat in chosen.reasons


@pytest.mark.parametrize(
    ("asked", "driver", "stack"),
    [
        ("tf2.19-a100", "555.58", "tf2.19-scratch"),
        ("tf2.19-a100", "570", "tf2.19-cuda"),
        ("tf1.15-a100", "525.60.13", "tf1.15-ngc22.12"),
    ],
)
def test_a_stack_whose_own_driver_is_met_comes_first(asked, driver, stack):
    chosen = target_named(asked, driver=driver)
    assert chosen.stack.name == stack
    assert chosen.caveat is None
    assert chosen.min_driver == chosen.stack.min_driver


@pytest.mark.parametrize(
    ("asked", "driver", "reason"),
    [
        ("tf2.19-a100", "470", "needs driver 525.60.13 or later, not 470"),
        (
            "tf2.19-h100-cuda",
            "550",
            "needs driver 555.42.02 or later, not 550, because on capability 9.0",
        ),
        ("tf2.18-h100-cuda", "535", "compile kernels from PTX 8.3"),
        ("tf2.15-h100-cuda-jit", "525", "an older driver cannot compile PTX"),
        ("tf2.17-blackwell", "550", "capability 10.0 came with driver 570.26"),
        ("tf2.17-b300", "535", "capability 10.3 came with driver 575.51.03"),
        ("tf2.19-rtx4090-cuda", "535", "NVIDIA's image may refuse to start on driver 535"),
        ("tf2.19-a100-cuda-devel", "545", "NVIDIA's image may refuse to start on driver 545"),
        ("tf2.4-a100-scratch", "450.51.06", "needs driver 450.80.02"),
        ("tf2.1-turing-scratch", "440", "needs driver 450.80.02"),
    ],
)
def test_what_minor_version_compatibility_does_not_cover(asked, driver, reason):
    with pytest.raises(NothingFitsError, match=re.escape(reason)):
        target_named(asked, driver=driver)


def test_a_platforms_own_floor_is_never_relaxed(tmp_path):
    row = {
        "name": "scratch-12.5.1",
        "cuda": "12.5.1",
        "cudnn": "9.3.0",
        "min_driver": "550.54.14",
        "cublas_sass": ["8.0"],
        "cudnn_sass": ["8.0"],
        "source": "a test",
    }
    path = tmp_path / "matrix.yaml"
    path.write_text(json.dumps({"version": 1, "platforms": [row]}))
    matrix = load_matrix([path])
    assert target_named("tf2.19-a100-scratch", matrix, driver="550").min_driver == "550.54.14"
    with pytest.raises(NothingFitsError, match=r"needs driver 550\.54\.14"):
        target_named("tf2.19-a100-scratch", matrix, driver="535")


def test_run_keeps_the_card_with_any_driver_and_names_the_one_that_it_drops(matrix, capsys):
    cards = [
        Card(index=i, name=f"card {i}", uuid=f"GPU-{i}", capability=c)
        for i, c in enumerate(["8.0", "9.0"])
    ]
    chosen = target_named("tf2.19-ampere", driver="any")
    assert choose_cards(matrix.tables, Host(tuple(cards), "535.183.01"), chosen, None) == cards[:1]
    said = capsys.readouterr().err
    assert "does not fit GPU 1, card 1: it needs driver 555.42.02" in said
    assert COST in said


@pytest.mark.parametrize(
    ("flags", "used"),
    [({}, []), ({"base": "scratch"}, [0]), ({"base_image": "example.org/mine"}, [0])],
)
def test_a_card_that_nvidias_image_would_turn_away_is_left_out_aloud(matrix, flags, used):
    host = Host((Card(index=0, name="RTX 4090", uuid="GPU-0", capability="8.9"),), "535.183.01")
    cards, reasons = fitting_cards(matrix.tables, host, target_named("tf2.19-ampere", **flags))
    assert [card.index for card in cards] == used
    assert ("NVIDIA's image may refuse to start" in " ".join(reasons)) is (not used)


def test_tf221_keeps_its_base_on_the_drivers_that_ran_it():
    assert target_named("tf2.21-ada-devel", driver="560.35.05").stack.name == "tf2.21-cuda"


@pytest.mark.parametrize(("capability", "fits"), [(80, True), (89, True), (90, False)])
def test_resolve_init_doctor_and_audit_agree_on_tf219_with_driver_535(
    gpuimg, tmp_path, capability, fits
):
    """Where the stock wheel does not fit, the recompiled one stands in."""
    host = gpuimg.with_cards(capability, driver="535.183.01")
    name = f"tf2.19-sm{capability}-scratch{'' if fits else '-recompiled90'}"
    assert host.json("resolve", "tf2.19")["target"] == name
    assert COST in host("resolve", "tf2.19").stdout

    doctor = host.json("doctor", exits=None)
    [card] = [check for check in doctor["checks"] if check["name"] == "GPU 0"]
    assert name in doctor["targets"]
    assert card["status"] == "fine"
    assert "minor-version compatibility" in card["detail"]

    (tmp_path / "requirements.txt").write_text("tensorflow==2.19.1\n")
    init = host.json("init", tmp_path, "--dry-run")
    assert init["target"].startswith("tf2.19-")
    assert COST in " ".join(init["notes"])

    environment = Environment(tmp_path, host)
    code = "60 70 80 89 90"
    environment.tensorflow("2.19.1", cuda="12.5", sass=code, ptx="90")
    environment.kernels(
        module(code, "90"), generated=module("60 70 80 89", "90", version="8.5", ptx_bytes=4000)
    )
    environment.toolkit(12050, sass=code)
    environment.cudnn((8, 9, 7), sass=code)
    answer = environment.audit(f"--gpu={capability}", verdict="native" if fits else "broken")
    assert (COST if fits else "PTX 8.5") in answer["findings"][0]["message"]


def test_resolve_and_init_name_a_card_that_the_target_leaves_out(gpuimg, tmp_path):
    host = gpuimg.with_cards(35, 86)
    (tmp_path / "requirements.txt").write_text("tensorflow==2.19.1\n")
    for output in (host("resolve", "tf2.19").stdout, host("init", tmp_path, "--dry-run").stdout):
        assert "does not fit GPU 0, Stand-in sm35: no machine code" in output


@pytest.mark.parametrize(
    ("minor", "verdict", "expected"),
    [(5, "broken", [("cudnn-version-mismatch", True)]), (24, "native", [])],
)
def test_the_audit_knows_the_cudnn_on_which_tf221_cannot_train(
    gpuimg, tmp_path, minor, verdict, expected
):
    environment = Environment(tmp_path, gpuimg)
    environment.tensorflow("2.21.0", cuda="12.5", cudnn=9, sass="60 70 80 89 90", ptx="90")
    environment.cudnn((9, minor, 1))
    findings = environment.audit("--gpu=a100", verdict=verdict)["findings"]
    assert [
        (found["id"], "nvidia-cudnn-cu12==9.24.0.43" in found["fix"]) for found in findings
    ] == expected


def test_advice_names_the_oldest_driver_that_will_do(matrix):
    advice = way_out(matrix, "2.19", Gpu.of_capability("8.0"), "470.103.01")
    assert advice.endswith("avoids this, on driver 525.60.13 or later.")
