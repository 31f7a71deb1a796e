"""Writes the smoke test's results as JUnit XML, for CI systems."""

import re
from collections.abc import Mapping, Sequence
from xml.etree import ElementTree

from gpuimg.checks.evidence.receipt import CheckResult, Receipt

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def junit_cases(receipt: Receipt) -> list[CheckResult]:
    """Return the receipt's checks, and then each simulated run as one more check."""
    cases = list(receipt.checks)
    for run in receipt.simulated_runs:
        cases.append(
            CheckResult(
                name=f"capability-{run.capability}",
                layer="simulation",
                status="skipped" if run.status == "unsupported" else run.status,
                detail=run.detail,
                seconds=run.seconds,
                finding=run.findings[0].id if run.findings else None,
                log=tuple(map(str, run.findings)),
            )
        )
    return cases


def format_junit(suites: Mapping[str, Sequence[CheckResult]]) -> str:
    """Return a document with a test suite for each name, and a test case for each check."""
    root = ElementTree.Element("testsuites", name="gpuimg")
    for name, checks in suites.items():
        statuses = [check.status for check in checks]
        suite = ElementTree.SubElement(
            root,
            "testsuite",
            tests=str(len(checks)),
            failures=str(statuses.count("failed")),
            skipped=str(statuses.count("skipped")),
            name=name,
            time=f"{sum(check.seconds for check in checks):.2f}",
        )
        for check in checks:
            _add_case(suite, name, check)
    ElementTree.indent(root)
    return _NOT_XML.sub("", ElementTree.tostring(root, encoding="unicode")) + "\n"


def _add_case(suite: ElementTree.Element, suite_name: str, check: CheckResult) -> None:
    classname = f"{suite_name}.{check.layer}"
    case = ElementTree.SubElement(
        suite, "testcase", name=check.name, classname=classname, time=f"{check.seconds:.2f}"
    )
    if check.status == "failed":
        failure = ElementTree.SubElement(
            case, "failure", type=check.finding or "", message=check.detail
        )
        failure.text = "\n".join(check.log)
    elif check.status == "skipped":
        ElementTree.SubElement(case, "skipped", message=check.detail)
    else:
        ElementTree.SubElement(case, "system-out").text = check.detail
