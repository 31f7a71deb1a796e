"""Reads what a README says about the versions of TensorFlow and Python."""

import itertools
import re
import unicodedata
from collections.abc import Iterator

from gpuimg.project.init.declarations import DependencyManifest, KnownImage
from gpuimg.project.init.install_commands import logical_lines, read_command
from gpuimg.project.tree import Place, Quote, Tree

MAX_LINE = 2_000

_VERSION = r"[0-3](?:\.(?:\d{1,2}|[x*])){0,2}(?![\d%]|\.\d)"
# A name and a version, as in "tensorflow-gpu >= 1.4", "TF 1.x or later" or "Python 3.5 to 3.7".
_MENTION = re.compile(
    rf"""(?<![a-z])(?P<name>tensor\ ?flow(?:[-_\ ]?[gc]pu)?|tf|python)
    (?:[\s:=(\[|,_-]|version|ver\.|from|[vr](?=\d)
        |(?P<operator>>=?|<=?|at\ least|above|below|before|up\ to)){{0,12}}
    (?P<version>{_VERSION})
    (?:\s*(?:(?P<onward>\+(?!\s*[a-z]+\s*v?\d)
            |,?\ ?\(?(?:or|and)\ (?:later|higher|above|newer|greater|up))
        |(?P<backward>\(?(?:or|and)\ (?:earlier|lower|below|older))
        |(?P<joint>to|-|~|\N{{EN DASH}}|or|and|/|,\ ?<=?)
            \s*[vr]?(?=\d\.)(?P<second>{_VERSION})))?""",
    re.VERBOSE,
)
_COMMAND = re.compile(r"\bpython[23]?(?:\.\d+)? +((?:-u +)?(?:-m +[\w.]+|[\w./-]+\.py)\b[^`#|]*)")
_DENIAL = re.compile(
    r"(\bnot|n't|\bno) (\w+ ){0,2}(support|work|compatible|run)|incompatible|unsupported|不支持"
)
# A sentence with these is likely about another branch or project.
_ELSEWHERE = re.compile(
    r"branch|third.party|folder|\bports?\b|implementations? (in|by)"
    r"|(tensorflow|tf)[^\]]{0,40}\][(\[]"
)
_REQUIREMENT = re.compile(
    r"requir|test|recommend|depend|install|support|written|develop|built|\bus(e|ed|ing)\b|need"
)


def read_readme(tree: Tree, file: str) -> DependencyManifest:
    """Read a README's install commands, its ways to start the project, and its versions."""
    manifest = DependencyManifest(file, "readme")
    # NFKC turns no-break spaces and the full-width signs of Chinese prose into plain ones.
    text = unicodedata.normalize("NFKC", tree.read(file))
    lines = [(line[:MAX_LINE], number) for line, number in logical_lines(text)]
    for line, number in lines:
        read_command(tree, manifest, line, number)
        if command := _COMMAND.search(line):
            words = ["python", *command[1].split()]
            manifest.commands.append(Quote(Place(file, number), " ".join(words)))
    for line, number in (*_unwrapped(lines), *_table_cells(lines)):
        if not re.search(r"\bpip3?\s+install|\bconda\s+(install|create)", line):
            for clause in _clauses(_without_markup(line)):
                _read_clause(manifest, clause, number)
    return manifest


def _unwrapped(lines: list[tuple[str, int]]) -> Iterator[tuple[str, int]]:
    """Yield the lines, and give a name back the version that a line break parted from it."""
    for (line, number), (following, _) in itertools.pairwise([*lines, ("", 0)]):
        version = re.match(r" *([>=v ]{0,4}[0-3]\.\d\S*)", following)
        if version and re.search(r"(tensorflow|python)( version)? ?$", line, re.IGNORECASE):
            line = f"{line} {version[1]}"
        yield line, number


def _table_cells(lines: list[tuple[str, int]]) -> Iterator[tuple[str, int]]:
    """Yield each cell of a Markdown table that starts with a version, after its heading."""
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
    """Yield a line's sentences, or their parts where one of them denies a version.

    A denial covers only its own part of "Needs 1.13, and does not work with 2.0".
    """
    for sentence in re.split(r"(?<=[a-z\d)])[.;!] | but |\N{IDEOGRAPHIC FULL STOP}", line):
        parts = re.split(r",(?! ?[<v\d])| \(| and (?=is |does |will |it )", sentence)
        if any(_DENIAL.search(part) and _MENTION.search(part) for part in map(str.lower, parts)):
            yield from parts
        else:
            yield sentence


def _without_markup(line: str) -> str:
    """Remove markup and addresses, but keep what a badge shows."""
    line = re.sub(r"https?://\S*?/badge/([^\s)]*)", r" \1 ", line)
    line = line.replace("&gt;", ">").replace("≥", ">=")
    line = re.sub(r"\[(tensorflow|python)\]\([^)]*\)", r"\1", line, flags=re.IGNORECASE)
    line = re.sub(r"https?://[^\s)]*|[*`]|</?[a-z][^>]*>", "", line)
    return line.lstrip(" \t-+#").rstrip(" \t#")


def _read_clause(manifest: DependencyManifest, clause: str, line: int) -> None:
    """Note a claim for each version that a clause mentions."""
    words = clause.lower()
    for mention in _MENTION.finditer(words):
        subject: KnownImage = "python" if mention["name"] == "python" else "tensorflow"
        if subject == "python" and not _has_minor(mention) and " " not in mention[0]:
            continue  # the command, as in `python3`
        text = clause if len(clause) <= 70 else clause[mention.start() : mention.end()]
        if _DENIAL.search(words):
            manifest.claim(subject, _denied_specifier(mention), line, text, share=0.25)
        else:
            for specifier in _specifiers(mention):
                manifest.claim(subject, specifier, line, text, share=_share(mention, words))


def _has_minor(mention: re.Match[str]) -> bool:
    return bool(re.match(r"\d\.\d", mention["version"]))


def _share(mention: re.Match[str], words: str) -> float:
    """Return how much of a README's weight a mention in these words gets."""
    share = 1.0
    # A clause with little else in it, such as an item of a list, states a requirement too.
    is_requirement = _REQUIREMENT.search(words) or len(words) < len(mention[0]) + 30
    if not is_requirement:
        share /= 2
    if not _has_minor(mention):
        share /= 2
    if _ELSEWHERE.search(words):
        share /= 4
    return share


def _denied_specifier(mention: re.Match[str]) -> str:
    """Return the versions that are left if the mentioned ones do not work."""
    if mention["onward"]:
        return f"<{_without_wildcard(mention['version'])}"
    return f"!={_whole_series(mention['version'])}"


def _specifiers(mention: re.Match[str]) -> list[str]:
    """Return the specifiers that a mention means: two for "1.14 or 1.15", and otherwise one."""
    first = _without_wildcard(mention["version"])
    operator = mention["operator"] or ""
    if second := mention["second"]:
        if mention["joint"] in ("or", "and", "/"):
            return [f"=={_whole_series(first)}", f"=={_whole_series(second)}"]
        if mention["joint"].endswith("<"):
            return [f">={first},<{_without_wildcard(second)}"]
        return [f">={first},<{_without_wildcard(second)}.99"]
    if mention["onward"] or operator in (">", ">=", "at least", "above"):
        return [f">={first}"]
    if mention["backward"] or operator in ("<=", "up to"):
        return [f"<{first}.99"]
    if operator:
        return [f"<{first}"]
    if mention["version"] == "2.0" and mention["name"] != "python":
        return [">=2.0"]  # for years that was the name of all TensorFlow 2
    return [f"=={_whole_series(first)}"]


def _without_wildcard(version: str) -> str:
    """Return "1" for "1.x"."""
    return re.sub(r"\.[x*].*", "", version)


def _whole_series(version: str) -> str:
    """Return "1.14.*" for "1.14.2"."""
    return ".".join(_without_wildcard(version).split(".")[:2]) + ".*"
