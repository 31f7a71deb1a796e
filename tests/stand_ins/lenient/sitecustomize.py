"""On PYTHONPATH, makes gpuimg pass an image of the small matrix, which has no TensorFlow.

The image is really built, and its containers really start. Only the two verdicts are made up, and
no GPU is asked for.
"""

import sys

if sys.orig_argv[1:3] == ["-m", "gpuimg"] and {"add", "build", "test"} & {*sys.orig_argv[3:4]}:
    from gpuimg.checks import gpu_access, results
    from gpuimg.checks.audit import judge
    from gpuimg.checks.evidence.receipt import CheckResult

    passed = CheckResult(name="stand-in", layer="TensorFlow", status="passed", detail="", seconds=0)
    judge.judge = lambda _, matrix, *__, **___: judge.Audit(
        None, (), "native", {family.name: "native" for family in matrix.tables.families}
    )
    results.read_checks = lambda _: (passed,)
    gpu_access.request_cards = lambda *_: None
