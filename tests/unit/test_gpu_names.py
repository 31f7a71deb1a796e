"""GPUs are recognised as people name them, and never guessed."""

import re

import pytest

from gpuimg.errors import InputError
from gpuimg.matrix.gpus import parse_gpu

NAMES = {
    "sm86": [
        "sm_86",
        "sm86",
        "8.6",
        "86",
        "compute_86",
        "RTX 3090",
        "NVIDIA GeForce RTX 3090",
        "rtx3090ti",
        "3090",
        "NVIDIA A40-48Q",
        "A6000 48GB",
        "RTX A6000 Ampere",
        "NVIDIA GeForce RTX 3050Ti Laptop GPU",
        "Quadro RTX A6000",
        "GA102 [GeForce RTX 3090]",
        "ASUS ROG Strix RTX 3090",
        "VM.GPU.A10.1",
    ],
    "sm80": [
        "a100",
        "NVIDIA A100-SXM4-80GB",
        "p4d.24xlarge",
        "a2-highgpu-1g",
        "Standard_NC24ads_A100_v4",
        "GRID A100D-80C",
        "8xA100",
        "A100 80 GB",
        "gpu:a100:2",
        "NVIDIA A100-SXM4-40GB MIG 1g.5gb",
        "GRID A100D-7-80C",
        "NVIDIA A100 MIG 1g.5gb+me",
        "BM.GPU.A100-v2.8",
    ],
    "sm75": [
        "T4",
        "nvidia-tesla-t4",
        "g4dn",
        "ml.g4dn.xlarge",
        "Quadro RTX 4000",
        "Standard_NC4as_T4_v3",
        "nvidia-tesla-t4-vws",
    ],
    "sm89": [
        "RTX 4000 Ada Generation",
        "NVIDIA GeForce RTX 3050 A Laptop GPU",
        "L4",
        "g6.xlarge",
        "g2-standard-4",
        "RTX 4090D",
        "NVIDIA GeForce RTX 4090 D",
        "NVIDIA RTX 4000 SFF Ada Generation",
    ],
    "sm70": [
        "Tesla V100-SXM3-32GB",
        "p3.2xlarge",
        "Standard_NC6s_v3",
        "Tesla V100-SXM2-32GB-LS",
        "Tesla V100-SXM2-16GB-N",
        "v100-32",
        "TITAN V CEO Edition",
    ],
    "sm61": [
        "1080 Ti",
        "P4",
        "TITAN X (Pascal)",
        "MX150",
        "Quadro P2200",
        "GeForce GTX 1050 Ti with Max-Q Design",
    ],
    "sm35": ["Tesla K40"],
    "sm52": ["980", "GeForce GTX TITAN X", "GTX 970M"],
    "sm120": [
        "sm_120",
        "12.0",
        "RTX PRO 6000",
        "RTX 5090",
        "NVIDIA RTX PRO 6000 Blackwell Max-Q Workstation Edition",
        "NVIDIA RTX 6000D",
    ],
    "ampere": [" Ampere "],
    "sm50": ["940MX", "NVIDIA GeForce MX130", "GTX 750 Maxwell"],
    "sm90": ["nvidia-h100-mega-80gb", "NVIDIA H100 CNX", "NVIDIA H100 80GB HBM3"],
}


@pytest.mark.parametrize(
    ("typed", "name"), [(typed, name) for name, names in NAMES.items() for typed in names]
)
def test_gpus_as_people_type_them(matrix, typed, name):
    assert parse_gpu(matrix.tables, typed).name == name


@pytest.mark.parametrize(
    ("typed", "name"),
    [
        ("NVIDIA RTX PRO 1000 Blac...", "sm120"),
        ("NVIDIA RTX 6000 Ada Gene...", "sm89"),
        ("NVIDIA RTX 5000 A...", "sm89"),
        ("NVIDIA GeForce RTX 4070 ...", "sm89"),
        ("NVIDIA A100-SXM...", "sm80"),
        ("NVIDIA A100 80G...", "sm80"),
        ("Tesla P100-PCIE...", "sm60"),
        ("GeForce RTX 208...", "sm75"),
        ("GeForce GTX 108…", "sm61"),
        ("Quadro RTX 3000 with Max...", "sm75"),
    ],
)
def test_a_name_that_nvidia_smi_cut_off(matrix, typed, name):
    assert parse_gpu(matrix.tables, typed).name == name


@pytest.mark.parametrize(
    "typed", ["RTX 4000", "Titan X", "RTX", "NVIDIA RTX 500...", "NVIDIA A10...", "GeForce GTX..."]
)
def test_an_ambiguous_name_lists_the_choices(matrix, typed):
    with pytest.raises(InputError, match="could be several cards"):
        parse_gpu(matrix.tables, typed)


@pytest.mark.parametrize("typed", ["", "...", "nvidia", "Radeon RX 7900", "RTX 9090", "m5.large"])
def test_an_unknown_name_is_not_guessed(matrix, typed):
    with pytest.raises(InputError, match="Unknown GPU"):
        parse_gpu(matrix.tables, typed)


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("A100, RTX 2080", "It names RTX 2080 and A100"),
        ("3090 or 4090", "It names RTX 3090 and RTX 4090"),
        ("RTX A6000 Ada", "Did you mean RTX A6000 or RTX 6000 Ada?"),
        ("a100-py3.7", "'py3.7' is no part of the name A100"),
        ("a100-3.7", "'3.7' is no part of the name A100"),
        ("A100, 75", "'75' is no part of the name A100"),
        ("a100-3-7", "'3 7' is no part of the name A100"),
        ("TITAN V deluxe", "'deluxe' is no part of the name TITAN V"),
        ("t4-nightly", "'nightly' is no part of the name T4"),
        ("g5.xlarge-py3", "Unknown GPU"),
        ("p3.2xlarge, g5.xlarge", "Unknown GPU"),
        ("a2-highgpu-1g-py3", "Unknown GPU"),
    ],
)
def test_no_part_of_a_name_is_ignored(matrix, typed, cause):
    with pytest.raises(InputError, match=re.escape(cause)):
        parse_gpu(matrix.tables, typed)


def test_every_model_finds_its_own_capability(matrix):
    for row in matrix.tables.cards:
        for model in row.models:
            assert parse_gpu(matrix.tables, model).capabilities == (row.capability,)
