"""Applies the rules to a log, and words the findings."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import IO, BinaryIO

from gpuimg.diagnose.rulebook import Rule, Wording, choices_of, load_rulebook
from gpuimg.diagnose.scan import Sighting, scan
from gpuimg.diagnose.situation import LABELS, Situation, assess
from gpuimg.errors import InputError
from gpuimg.findings import Finding, by_severity
from gpuimg.matrix.advice import way_out
from gpuimg.matrix.gpus import Gpu, Host, parse_gpu
from gpuimg.matrix.load import Matrix
from gpuimg.matrix.request import choose_driver
from gpuimg.matrix.values import series_of

_EVIDENCE_LINES = 12
FIELD = re.compile(r"\{([\w-]+)\}")  # a fact, or the name of shared advice


@dataclass(frozen=True)
class Diagnosis:
    findings: tuple[Finding, ...]  # likeliest cause first
    detected: dict[str, str]
    notices: tuple[str, ...]


def diagnose_log(
    stream: BinaryIO, matrix: Matrix, gpu: Gpu | None, driver: str | None
) -> tuple[Finding, ...]:
    """The errors and warnings alone, for something of gpuimg's that failed on this GPU or, with none, on the CPU."""
    findings = read_log(stream, matrix, gpu, driver, on_cpu=gpu is None).findings
    return tuple(finding for finding in findings if finding.severity != "info")


def supplied_facts(
    matrix: Matrix, card: str | None, version: str | None
) -> tuple[Gpu | None, str | None, list[str]]:
    """The GPU and the driver as they were typed. What cannot be read becomes a notice, since a log may do without."""
    gpu, driver, notices = None, None, []
    try:
        gpu = parse_gpu(matrix.tables, card) if card else None
    except InputError as error:
        notices.append(f"{error} The diagnosis goes on without it.")
    try:
        driver = choose_driver(version, None, Host())
    except InputError as error:
        notices.append(f"{error} The diagnosis goes on without it.")
    return gpu, driver, notices


def read_log(
    stream: IO[bytes], matrix: Matrix, gpu: Gpu | None, driver: str | None, *, on_cpu: bool = False
) -> Diagnosis:
    situation = assess(scan(stream), matrix, gpu, driver, on_cpu=on_cpu)
    findings: dict[str, Finding] = {}

    def holds(condition: str) -> bool:
        """Besides what the log shows, a condition can name an earlier rule's id, or any earlier `error`."""
        earlier = {name for found in findings.values() for name in (found.id, found.severity)}
        return condition in earlier or situation.holds(condition)

    for rule in load_rulebook().rules:
        is_seen = any(map(situation.holds, (rule.name, *rule.seen)))
        if (
            rule.id not in findings
            and is_seen
            and all(map(holds, rule.given))
            and not any(map(holds, rule.unless))
        ):
            findings[rule.id] = _finding(rule, situation, matrix, holds)
    return Diagnosis(by_severity(findings.values()), situation.detected, situation.notices)


def _finding(
    rule: Rule, situation: Situation, matrix: Matrix, holds: Callable[[str], bool]
) -> Finding:
    clues = (rule.name, *rule.seen, *rule.given)
    sightings = [sighting for clue in clues for sighting in situation.sightings.get(clue, ())]
    own_facts = {
        name: value for sighting in reversed(sightings) for name, value in sighting.facts.items()
    }
    values = situation.facts | own_facts | _target_facts(rule, situation, matrix)
    values["libraries"] = ", ".join(
        dict.fromkeys(s.facts["library"] for s in sightings if "library" in s.facts)
    )
    if any(
        condition.endswith("_fault") or condition.startswith(("capability", "cuda"))
        for condition in rule.given
    ):
        sightings += _first_to_state(situation, "capability") + _first_to_state(situation, "cuda")
    lines = list(dict.fromkeys(line for sighting in sightings for line in sighting.lines))[
        :_EVIDENCE_LINES
    ]
    if "known_fault" in rule.given and "cuda_is_guessed" in situation.facts:
        lines.append(
            "CUDA 10 is inferred: the log's folders or wording are those of TensorFlow 2.1 or earlier"
        )
    if situation.detected and rule.severity != "info":
        read = ", ".join(f"{LABELS[name]} {value}" for name, value in situation.detected.items())
        lines.append(f"Read from the log: {read}")
    return Finding(
        id=rule.id,
        severity=rule.severity,
        message=_worded(rule.message, values, holds),
        evidence=tuple(lines),
        fix=_worded(rule.fix, values, holds),
    )


def _first_to_state(situation: Situation, fact: str) -> list[Sighting]:
    sightings = (sighting for group in situation.sightings.values() for sighting in group)
    return [
        sighting
        for sighting in sightings
        if sighting.facts.get(fact, "") == situation.facts.get(fact)
    ][:1]


def _worded(wording: Wording, values: dict[str, str], holds: Callable[[str], bool]) -> str:
    """The first choice that applies, with its facts and shared advice filled in. With none, nothing is said."""
    advice = load_rulebook().advice

    def fill(field: re.Match[str]) -> str:
        return values[field[1]] if field[1] in values else _worded(advice[field[1]], values, holds)

    for choice in choices_of(wording):
        is_known = all(name in values or name in advice for name in FIELD.findall(choice.say))
        if is_known and all(map(holds, choice.given)) and not any(map(holds, choice.unless)):
            return " ".join(FIELD.sub(fill, choice.say).split())
    return ""


def _target_facts(rule: Rule, situation: Situation, matrix: Matrix) -> dict[str, str]:
    """The target that avoids the fault, if there is one."""
    facts = situation.facts
    stated = rule.series or (series_of(facts["tensorflow"]) if "tensorflow" in facts else None)
    series = stated or (series_of(situation.wheel.version) if situation.wheel else None)
    if series is None:
        return {}
    advice = way_out(matrix, series, situation.gpu, facts.get("driver"))
    # Code that needs one series is not helped by a target of another.
    if "gpuimg build" not in advice or (rule.series and f"build tf{series}" not in advice):
        return {}
    return {"way_out": advice if stated else f"if the code runs on TensorFlow {series}, {advice}"}
