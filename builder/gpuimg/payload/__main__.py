"""Usage: python -m PACKAGE [smoke|all-reduce|survey OPTIONS_AS_JSON]. By default it runs the CUDA step here."""

import json
import sys

from . import REPORT_MARK


def _print(report: object) -> None:
    line = f"\n{REPORT_MARK}{json.dumps(report, ensure_ascii=False)}\n"
    sys.stdout.buffer.write(line.encode("utf-8", "surrogateescape"))  # whatever the locale


task, options = (sys.argv[1], json.loads(sys.argv[2])) if len(sys.argv) > 1 else ("smoke", {})
if task == "survey":
    from .survey import survey

    _print(survey(**options))
else:
    from . import all_reduce
    from .checks import Plan
    from .supervisor import run_plan, supervise

    plan = Plan(**options)
    results = list(
        supervise(all_reduce.checks(plan), plan) if task == all_reduce.NAME else run_plan(plan)
    )
    _print(results)
    sys.exit(any(result["status"] == "failed" for result in results))
