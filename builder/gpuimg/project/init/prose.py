"""Reads what a README says about the versions of TensorFlow and Python."""

import itertools
import re
import unicodedata
from collections.abc import Iterator

from gpuimg.project.init.declarations import Manifest, Subject
from gpuimg.project.init.install_commands import logical_lines, read_command
from gpuimg.project.tree import Place, Tree

MAX_LINE = 2_000

_VERSION = r"[0-3](?:\.(?:\d{1,2}|[x*])){0,2}(?![\d%]|\.\d)"
_MENTION = re.compile(
    rf"""(?<![a-z])(?P<name>tensor\ ?flow(?:[-_\ ]?[gc]pu)?|tf|python)
    (?:[\s:=(\[|,_-]|version|ver\.|from|[vr](?=\d)|(?P<operator>>=?|<=?|at\ least|above|below|before|up\ to)){{0,12}}
    (?P<version>{_VERSION})
    (?:\s*(?:(?P<onward>\+(?!\s*[a-z]+\s*v?\d)|,?\ ?\(?(?:or|and)\ (?:later|higher|above|newer|greater|up))
        |(?P<backward>\(?(?:or|and)\ (?:earlier|lower|below|older))
        |(?P<joint>to|-|~|\N{{EN DASH}}|or|and|/|,\ ?<=?)\s*[vr]?(?=\d\.)(?P<second>{_VERSION})))?""",
    re.VERBOSE,
)
_COMMAND = re.compile(r"\bpython[23]?(?:\.\d+)? +((?:-u +)?(?:-m +[\w.]+|[\w./-]+\.py)\b[^`#|]*)")
_DENIAL = re.compile(
    r"(\bnot|n't|\bno) (\w+ ){0,2}(support|work|compatible|run)|incompatible|unsupported|不支持"
)
_ELSEWHERE = re.compile(
    r"branch|third.party|folder|\bports?\b|implementations? (in|by)|(tensorflow|tf)[^\]]{0,40}\][(\[]"
)
_REQUIREMENT = re.compile(
    r"requir|test|recommend|depend|install|support|written|develop|built|\bus(e|ed|ing)\b|need"
)


def read_readme(tree: Tree, file: str) -> Manifest:
    manifest = Manifest(file, "readme")
    # NFKC turns no-break spaces and the full-width signs of Chinese prose into plain ones.
    lines = [
        (line[:MAX_LINE], number)
        for line, number in logical_lines(unicodedata.normalize("NFKC", tree.read(file)))
    ]
    for line, number in lines:
        read_command(tree, manifest, line, number)
        if command := _COMMAND.search(line):
            manifest.commands.append(
                (Place(file, number), " ".join(["python", *command[1].split()]))
            )
    for line, number in (*_unwrapped(lines), *_table_cells(lines)):
        if not re.search(r"\bpip3?\s+install|\bconda\s+(install|create)", line):
            for clause in _clauses(_plain(line)):
                _read_clause(manifest, clause, number)
    return manifest


def _unwrapped(lines: list[tuple[str, int]]) -> Iterator[tuple[str, int]]:
    """A version that a line break parted from its name goes back to it."""
    for (line, number), (following, _) in itertools.pairwise([*lines, ("", 0)]):
        version = re.match(r" *([>=v ]{0,4}[0-3]\.\d\S*)", following)
        is_parted = version and re.search(r"(tensorflow|python)( version)? ?$", line, re.IGNORECASE)
        yield f"{line} {version[1]}" if version and is_parted else line, number


def _table_cells(lines: list[tuple[str, int]]) -> Iterator[tuple[str, int]]:
    """Each cell of a Markdown table that starts as a version does, after its column's heading."""
    headings: list[str] = []
    for (above, _), (line, number) in itertools.pairwise(lines):
        if "|" not in line:
            headings = []
        elif re.fullmatch(r"[\s|:-]+", line):
            headings = above.strip("| ").split("|")
        for heading, cell in zip(headings, line.strip("| ").split("|"), strict=False):
            if re.match(r"[\s>=v]*\d\.\d{1,2}\b", cell):
                yield f"{heading.strip()} {cell.strip()}", number


def _clauses(line: str) -> Iterator[str]:
    """A denial covers only its own part of "Needs 1.13, and does not work with 2.0"."""
    for sentence in re.split(r"(?<=[a-z\d)])[.;!] | but |\N{IDEOGRAPHIC FULL STOP}", line):
        parts = re.split(r",(?! ?[<v\d])| \(| and (?=is |does |will |it )", sentence)
        is_mixed = any(
            _DENIAL.search(part) and _MENTION.search(part) for part in map(str.lower, parts)
        )
        yield from parts if is_mixed else [sentence]


def _plain(line: str) -> str:
    """Without markup and addresses, but with what a badge shows."""
    line = (
        re.sub(r"https?://\S*?/badge/([^\s)]*)", r" \1 ", line)
        .replace("&gt;", ">")
        .replace("≥", ">=")
    )
    line = re.sub(r"\[(tensorflow|python)\]\([^)]*\)", r"\1", line, flags=re.IGNORECASE)
    return re.sub(r"https?://[^\s)]*|[*`]|</?[a-z][^>]*>", "", line).lstrip(" \t-+#").rstrip(" \t#")


def _read_clause(manifest: Manifest, clause: str, line: int) -> None:
    words = clause.lower()
    for mention in _MENTION.finditer(words):
        subject: Subject = "python" if mention["name"] == "python" else "tensorflow"
        is_exact = re.match(r"\d\.\d", mention["version"])
        if subject == "python" and not is_exact and " " not in mention[0]:
            continue  # the command
        is_stated = _REQUIREMENT.search(words) or len(words) < len(mention[0]) + 30
        share = 1.0 if is_stated else 0.5
        if not is_exact:
            share /= 2
        if _ELSEWHERE.search(words):
            share /= 4
        text = clause if len(clause) <= 70 else clause[mention.start() : mention.end()]
        if _DENIAL.search(words):
            specifier = (
                f"<{_number(mention['version'])}"
                if mention["onward"]
                else f"!={_series(mention['version'])}"
            )
            manifest.claim(subject, specifier, line, text, share=0.25)
        else:
            for specifier in _specifiers(mention):
                manifest.claim(subject, specifier, line, text, share=share)


def _specifiers(mention: re.Match[str]) -> list[str]:
    first, operator = _number(mention["version"]), mention["operator"] or ""
    if second := mention["second"]:
        if mention["joint"] in ("or", "and", "/"):
            return [f"=={_series(version)}" for version in (first, second)]
        return [f">={first},<{_number(second)}" + ("" if mention["joint"].endswith("<") else ".99")]
    if mention["onward"] or operator.startswith((">", "a")):
        return [f">={first}"]
    if mention["backward"] or operator in ("<=", "up to"):
        return [f"<{first}.99"]
    if mention["version"] == "2.0" and not operator and mention["name"] != "python":
        return [">=2.0"]  # for years that was the name of all TensorFlow 2
    return [f"<{first}" if operator else f"=={_series(first)}"]


def _number(version: str) -> str:
    return re.sub(r"\.[x*].*", "", version)


def _series(version: str) -> str:
    return ".".join(_number(version).split(".")[:2]) + ".*"
