"""Finds out when the code was written."""

import datetime
import os
import subprocess
from dataclasses import dataclass

from gpuimg.programs import run_program
from gpuimg.project.init.api import RELEASED
from gpuimg.project.tree import Tree

_COMMITS = 200
# A series is in wide use for about this long. Later commits are upkeep, and do not move the
# dependencies.
_LIFETIME = datetime.timedelta(days=540)
# Younger files are taken for a fresh copy; an unpacked archive keeps the date of its commit.
_FRESH = datetime.timedelta(days=90)


@dataclass(frozen=True)
class WorkDates:
    """Says when the code was worked on."""

    settled: datetime.date  # nine tenths of the work was done
    last: datetime.date


def find_work_dates(tree: Tree, code_files: list[str]) -> WorkDates | None:
    """Date the code by its commits or, without any, by its files' times."""
    days = sorted(_commit_days(tree) or _file_days(tree, code_files))
    if not days:
        return None
    return WorkDates(settled=days[len(days) * 9 // 10], last=days[-1])


def dependency_date(work_dates: WorkDates | None, series: str) -> datetime.date:
    """Return the day as of which packages resolve: the last work, kept within the series' time."""
    released = RELEASED[series]
    if work_dates:
        day = min(max(work_dates.last, released), released + _LIFETIME)
    else:
        day = released + _LIFETIME / 3
    return min(day, datetime.date.today())


def _commit_days(tree: Tree) -> list[datetime.date]:
    """Return the days of the latest commits to the code, and none if git cannot tell.

    A repository's git settings can name programs. rev-list starts none, once it may not fetch what
    is missing.
    """
    command = ["git", "-c", "core.fsmonitor=false", "rev-list", f"-{_COMMITS}", "--timestamp"]
    command += ["HEAD", "--", "*.py", "*.ipynb"]
    environment = os.environ | {"GIT_ALLOW_PROTOCOL": "", "GIT_NO_LAZY_FETCH": "1"}
    try:
        output = run_program(command, cwd=tree.root, env=environment, timeout=10).stdout
        return [_day(int(line.split()[0])) for line in output.splitlines()]
    except (OSError, subprocess.TimeoutExpired, ValueError, OverflowError):
        return []


def _file_days(tree: Tree, files: list[str]) -> list[datetime.date]:
    """Return the days on which the files last changed, less those too old or too recent."""
    days = (_day((tree.root / file).lstat().st_mtime) for file in files[:_COMMITS])
    return [day for day in days if min(RELEASED.values()) < day < datetime.date.today() - _FRESH]


def _day(timestamp: float) -> datetime.date:
    return datetime.datetime.fromtimestamp(timestamp, datetime.timezone.utc).date()
