"""A failure counts until a pass is known to have come after it, whatever the clocks say."""

import datetime
from types import SimpleNamespace

import msgspec
import pytest

from gpuimg import __version__
from gpuimg.checks.evidence import level
from gpuimg.checks.evidence import receipt as receipts
from gpuimg.checks.evidence.level import assess, placed_after
from gpuimg.checks.smoke import SmokeTest
from gpuimg.matrix.gpus import Host
from receipts import receipt, target_named

TARGET = target_named("tf2.6-ampere")
START = datetime.datetime(2026, 1, 1, tzinfo=datetime.timezone.utc)


class History:
    """Collects the receipts of one image, as a machine with a right clock does."""

    def __init__(self):
        self.now = START
        self.receipts = []

    def wait(self, hours):
        self.now += datetime.timedelta(hours=hours)

    def add(self, way, *, passed, hours_ahead=0, **fields):
        self.wait(1)
        new = receipt(
            passed=passed, time=self.now + datetime.timedelta(hours=hours_ahead), **fields
        )
        if way != "stored by the first release":
            new = placed_after(new, self.receipts, ran_here=way == "run here")
        self.receipts.append(msgspec.json.decode(msgspec.json.encode(new), type=type(new)))

    @property
    def has_failed(self):
        return bool(assess(TARGET, self.receipts).failed)


@pytest.fixture
def history(monkeypatch):
    history = History()
    for module in (receipts, level):
        monkeypatch.setattr(module, "now", lambda: history.now)
    return history


WAYS = ["run here", "imported", "stored by the first release"]


@pytest.mark.parametrize("failure", WAYS[:2])
@pytest.mark.parametrize("early_pass", WAYS)
def test_a_pass_from_a_clock_that_is_ahead_hides_no_later_failure(history, early_pass, failure):
    history.add(early_pass, passed=True, hours_ahead=8)
    history.add(failure, passed=False)
    assert history.has_failed
    history.wait(24)
    assert history.has_failed
    history.add("run here", passed=True)
    assert not history.has_failed


def test_such_a_pass_clears_no_failure_that_is_here_before_it(history):
    history.add("run here", passed=False)
    history.add("imported", passed=True, hours_ahead=8)
    history.wait(24)
    assert history.has_failed


@pytest.mark.parametrize("failure", WAYS)
def test_a_failure_from_a_clock_that_is_ahead_is_cleared_by_testing_again(history, failure):
    history.add(failure, passed=False, hours_ahead=8)
    history.add("run here", passed=True)
    assert not history.has_failed


@pytest.mark.parametrize("way", WAYS)
def test_with_right_clocks_the_last_run_counts(history, way):
    for passed in (True, False, True, False):
        history.add(way, passed=passed)
        assert history.has_failed != passed


def test_a_build_does_not_reuse_such_a_pass(history, matrix, monkeypatch, tmp_path):
    monkeypatch.setenv("GPUIMG_CACHE", str(tmp_path))
    history.add(
        "run here",
        passed=True,
        hours_ahead=8,
        gpuimg=__version__,
        target=TARGET.name,
        verdict="native",
    )
    history.add("run here", passed=False)
    early_pass, failure = history.receipts
    smoke_test = SmokeTest(matrix, Host())
    image = SimpleNamespace(id=early_pass.image_id)
    early_pass.save()
    assert smoke_test.reusable_receipt(image, TARGET) == early_pass
    failure.save()
    assert smoke_test.reusable_receipt(image, TARGET) is None
