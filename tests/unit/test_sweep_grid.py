"""The sweep of the grid leaves out what has passed, and the pages show what it has found."""

import importlib

import pytest

from gpuimg.checks.evidence.receipt import Simulation
from gpuimg.checks.evidence.sweep_results import SweepResults, sweep_file
from gpuimg.errors import NothingFitsError
from gpuimg.image.render import builder_digest
from gpuimg.locking.store import stack_lock
from receipts import receipt, target_named
from support import ROOT


@pytest.fixture
def script(monkeypatch, tmp_path):
    monkeypatch.setenv("GPUIMG_CACHE", str(tmp_path / "cache"))
    monkeypatch.syspath_prepend(ROOT / "scripts")
    return importlib.import_module


@pytest.fixture
def jobs(script, matrix, tmp_path):
    def left(cards, *globs):
        found = script("sweep_grid").open_jobs(matrix, cards, globs, SweepResults([tmp_path]))
        return [(job.target.stack.name, job.capabilities) for job in found]

    return left


def test_each_stack_is_built_once_and_those_that_compile_come_last(jobs):
    assert jobs(["RTX 5090", "A100", "RTX 4090"], "tf1.15", "tf2.15") == [
        ("tf2.15-scratch", ("8.0", "8.9")),
        ("tf1.15-scratch-bridged120", ("12.0",)),
        ("tf2.15-scratch-bridged120", ("12.0",)),
        ("tf1.15-scratch-bridged80", ("8.0", "8.9")),
    ]


@pytest.mark.parametrize(
    ("simulated", "is_current", "left"),
    [
        ({"8.0": "passed"}, True, []),
        ({"8.0": "passed"}, False, [("tf2.15-scratch", ("8.0",))]),
        ({"8.0": "unsupported"}, True, [("tf2.15-scratch", ("8.0",))]),
        ({"8.6": "passed"}, True, [("tf2.15-scratch", ("8.0", "8.6"))]),
    ],
)
def test_a_stack_is_left_until_todays_image_has_passed_on_the_card(
    jobs, tmp_path, simulated, is_current, left
):
    target = target_named("tf2.15-sm80-scratch")
    lock = stack_lock(target.stack, None)
    runs = [
        Simulation(capability=capability, status=status, driver="590.44.01", detail="")
        for capability, status in simulated.items()
    ]
    made = receipt(
        target=target.name,
        lock=lock.digest,
        builder=builder_digest(lock) if is_current else f"sha256:{'0' * 64}",
        simulation=tuple(runs),
    )
    made.save(sweep_file(tmp_path, target, None))
    assert jobs(["A100"], "tf2.15") == left


def test_a_mistyped_pattern_does_not_pass_for_a_finished_sweep(jobs):
    with pytest.raises(NothingFitsError):
        jobs(["A100"], "nonsense")


def test_the_readme_ticks_only_what_the_shipped_receipts_show(script):
    pages = script("update_matrix_page")
    assert pages.README.read_text() == pages.readme(), "run scripts/update_matrix_page.py"
