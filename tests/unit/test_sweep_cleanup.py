"""What a sweep tidies up, and what it leaves."""

import fcntl
from contextlib import suppress
from types import SimpleNamespace

import pytest

from gpuimg.cache.folders import IN_USE
from gpuimg.errors import ServiceError
from gpuimg.locking.fetch import cached_path
from gpuimg.locking.lock import read_lock
from gpuimg.pipeline import sweep_cleanup as sweep
from receipts import target_named
from support import ROOT

TARGET, LOCK = target_named("tf1.15-turing"), read_lock(ROOT / "locks/tf1.15-scratch.lock")
ENGINE = SimpleNamespace(inspect=lambda _: SimpleNamespace(id="older"))


@pytest.fixture(autouse=True)
def removed(monkeypatch, tmp_path):
    monkeypatch.setenv("GPUIMG_CACHE", str(tmp_path))
    monkeypatch.setattr(sweep, "prune_build_cache", lambda _: None)
    references = []
    monkeypatch.setattr(sweep, "remove_image", lambda _, reference: references.append(reference))
    return references


@pytest.mark.parametrize("is_shared", [False, True])
def test_downloads_go_unless_another_build_counts_on_them(tmp_path, is_shared):
    download = cached_path(LOCK.layers.packages[0])
    with (tmp_path / IN_USE).open("ab") as other_build, sweep.SweepCleanup(ENGINE) as cleanup:
        cleanup.before_build(TARGET, LOCK)
        download.parent.mkdir(parents=True)
        download.touch()
        fcntl.flock(other_build, fcntl.LOCK_SH if is_shared else fcntl.LOCK_UN)
    assert download.exists() == is_shared


@pytest.mark.parametrize(("built", "gone"), [("newer", ["newer"]), ("older", [])])
def test_a_failed_image_goes_unless_it_had_the_tag_before(removed, built, gone):
    with sweep.SweepCleanup(ENGINE) as cleanup:
        cleanup.before_build(TARGET, LOCK)
        cleanup.after_build(TARGET, SimpleNamespace(id=built), tagged=False)
    assert removed == gone


def test_an_engine_that_cannot_prune_costs_a_notice_and_not_the_results(monkeypatch, capsys):
    def refuse(engine):
        raise ServiceError("Docker could not prune its build cache: timed out")

    monkeypatch.setattr(sweep, "prune_build_cache", refuse)
    with sweep.SweepCleanup(engine=None):
        pass
    assert "timed out\nRun `gpuimg cache prune`" in capsys.readouterr().err


@pytest.mark.parametrize("is_cut_short", [False, True])
def test_compiled_code_goes_unless_the_sweep_is_to_resume(monkeypatch, tmp_path, is_cut_short):
    pruned = []
    monkeypatch.setattr(sweep, "prune_build_cache", pruned.append)
    folder = tmp_path / "compiled/mount/ptxas"
    folder.mkdir(parents=True)
    with suppress(KeyboardInterrupt), sweep.SweepCleanup(ENGINE) as cleanup:
        cleanup.before_build(TARGET, LOCK)
        (folder / "new.cubin").touch()
        if is_cut_short:
            raise KeyboardInterrupt
    assert (folder / "new.cubin").exists() == is_cut_short
    assert pruned == ([] if is_cut_short else [ENGINE])
