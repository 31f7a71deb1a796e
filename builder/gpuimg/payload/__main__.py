"""Runs one task, and prints its report as a marked line of JSON.

Usage: python -m PACKAGE [TASK OPTIONS_AS_JSON]

    smoke          the smoke test; with no arguments at all, only its CUDA step
    all-reduce     the smoke test's check of two cards
    survey         gathers the audit's facts
    project-NAME   one of the tasks in project.py
"""

import json
import sys
from typing import Any, Dict

from . import REPORT_MARK

_PROJECT = "project-"


def _run(task: str, options: Dict[str, Any]) -> int:
    """Run the task and return the exit code. Each task imports only what it needs."""
    if task == "survey":
        from .survey import survey

        _print_report(survey(**options))
        return 0
    if task.startswith(_PROJECT):
        from .project import TASKS

        _print_report(TASKS[task[len(_PROJECT) :]](**options))
        return 0

    from . import all_reduce
    from .checks import Plan
    from .supervisor import run_plan, supervise

    plan = Plan(**options)
    if task == all_reduce.NAME:
        results = list(supervise(all_reduce.checks(plan), plan))
    else:
        results = list(run_plan(plan))
    _print_report(results)
    return 1 if any(result["status"] == "failed" for result in results) else 0


def _print_report(report: object) -> None:
    line = f"\n{REPORT_MARK}{json.dumps(report, ensure_ascii=False)}\n"
    sys.stdout.buffer.write(line.encode("utf-8", "surrogateescape"))  # whatever the locale


if len(sys.argv) > 1:
    sys.exit(_run(sys.argv[1], json.loads(sys.argv[2])))
sys.exit(_run("smoke", {}))
