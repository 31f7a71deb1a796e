"""GPUs as people name them: a family, a capability, a card or a cloud instance type."""

import difflib
import functools
import re
from dataclasses import dataclass
from fnmatch import fnmatchcase

from gpuimg.errors import InputError, NothingFitsError
from gpuimg.matrix.tables import Family, Tables
from gpuimg.matrix.values import Record, numbers

# Words of real cards' names that never change the capability.
_QUALIFIER = re.compile(
    r"""nvidia|geforce|tesla|grid|gpu|tensor|core|generation|edition|design|with
    |asus|rog|strix|tuf|msi|gigabyte|evga|zotac|pny|palit|gaming          # makers of boards
    |ti|super|oem|founders|fe|ceo|oc|lhr|lite|hash|rate|v2|3e|mega        # editions
    |laptop|mobile|notebook|maxq|embedded|workstation|server|sff          # what it is built into
    |pcie|sxm[0-9]?|nvl[0-9]*|nvlink|dgxs?|hgx|fhhl|cnx|ls|n|h            # the board
    |active|ac|lc                                                         # its cooling
    |(tu1[01]|ga10|ad10)[0-9][glm]*                                       # the chip, as lspci names it
    |[0-9]+gi?b?|4|8|12|16|20|24|32|40|48|64|80|94|96|hbm[0-9]e?|gddr[0-9]x?  # memory
    |mig|me|vws|[0-9]+[abcq]                                              # slices and virtual GPUs
    |[0-9]+x|x[0-9]+                                                      # how many
    """,
    re.VERBOSE,
)
_COUNT = (
    r":[0-9]+$|-[1-7](?=-[0-9]+c$)"  # of cards in Slurm's gpu:a100:2, and of slices in A100D-7-80C
)
# nvidia-smi's table cuts a long name off, even within a word.
_CUT_OFF = re.compile(r"(?P<whole>.*?)(?P<start>[a-z0-9]*)(?:\.\.\.|…)", re.IGNORECASE)
_HOW_TO_NAME = (
    "Name a family (ampere), a capability (8.6), a card (RTX 3090) or an instance type (g5.xlarge)."
)
# sm_86, sm120, 8.6 or 86. A bare 980 is a card.
_CAPABILITY = re.compile(
    r"(?:sm|compute)[_ -]?([1-9][0-9]?)\.?([0-9])|([1-9][0-9]?)\.([0-9])|([1-9])([0-9])"
)


class Card(Record, frozen=True, kw_only=True):
    index: int
    name: str
    uuid: str
    capability: str
    mig_slice: int | None = (
        None  # a card in MIG mode counts as its slices, each with its own name and UUID
    )

    @property
    def position(self) -> str:
        """As nvidia-container-toolkit writes it: 1 for a card, 1:0 for its first slice."""
        return str(self.index) if self.mig_slice is None else f"{self.index}:{self.mig_slice}"


@dataclass(frozen=True)
class Host:
    cards: tuple[Card, ...] = ()
    driver: str | None = None
    problem: str | None = None  # why there are no cards, or why one is missing


@dataclass(frozen=True)
class Gpu:
    name: str  # as a target spells it: ampere or sm86
    capabilities: tuple[str, ...]

    @classmethod
    def of_capability(cls, capability: str) -> "Gpu":
        return cls(f"sm{capability.replace('.', '')}", (capability,))

    @classmethod
    def of_family(cls, family: Family) -> "Gpu":
        return cls(family.name, family.capabilities)

    @property
    def parts(self) -> list["Gpu"]:
        """One for each of its capabilities."""
        return list(map(Gpu.of_capability, self.capabilities))


def families(tables: Tables) -> list[Gpu]:
    return sorted(map(Gpu.of_family, tables.families), key=lambda gpu: numbers(gpu.capabilities[0]))


def families_and_parts(tables: Tables) -> list[Gpu]:
    """Each family is followed by its own parts."""
    return [gpu for family in families(tables) for gpu in (family, *family.parts)]


def family_of(tables: Tables, gpu: Gpu) -> str | None:
    names = [
        family.name
        for family in tables.families
        if set(gpu.capabilities) <= set(family.capabilities)
    ]
    return gpu.name if gpu.name in names else next(iter(names), None)


def parse_gpu(tables: Tables, text: str) -> Gpu:
    typed = text.strip().lower()
    for family in families(tables):
        if typed in (family.name, f"nvidia {family.name}"):
            return family
    if number := _CAPABILITY.fullmatch(typed):
        return Gpu.of_capability(".".join(filter(None, number.groups())))
    capability = _instance_capability(tables, typed) or _card_capability(tables, text)
    if capability is None:
        raise InputError(f"Unknown GPU {text!r}. {_what_is_wrong(tables, text)}")
    return Gpu.of_capability(capability)


def parse_target_gpu(tables: Tables, text: str) -> Gpu:
    """For choosing an image. A log or an environment may be of any GPU."""
    refuse_arm_only(tables, text)
    gpu = parse_gpu(tables, text)
    for capability in gpu.capabilities:
        refuse_arm_only(tables, text, capability)
    return gpu


def refuse_arm_only(tables: Tables, name: str, capability: str | None = None) -> None:
    if reason := arm_only_reason(tables, name, capability):
        raise NothingFitsError(
            f"{reason} Name a GPU of an x86-64 machine; `gpuimg list` shows what runs on each."
        )


def arm_only_reason(tables: Tables, name: str, capability: str | None) -> str | None:
    for row in tables.arm_only:
        is_model = any(_words(model) and _words(model) <= _words(name) for model in row.models)
        is_instance = any(_is_instance(name, pattern) for pattern in row.patterns)
        if is_model or is_instance or capability in row.capabilities:
            return f"The GPU {name.strip()!r} comes only with Arm processors, and gpuimg's images are all for x86-64."
    return None


def _instance_capability(tables: Tables, typed: str) -> str | None:
    for row in tables.instances:
        if any(_is_instance(typed, pattern) for pattern in row.patterns):
            return row.capability
    return None


def _is_instance(typed: str, pattern: str) -> bool:
    """A closing * stands for the size alone, and so does not swallow whatever was typed after that."""
    name, pattern = (
        typed.strip().lower().removeprefix("ml.").removeprefix("standard_"),
        pattern.lower(),
    )
    if len(re.findall(r"\w+", name)) > len(re.findall(r"\w+|\*$", pattern)):
        return False
    return fnmatchcase(name, pattern) or fnmatchcase(f"{name}.", pattern)


@functools.lru_cache(1024)  # `list --gpu` holds the name against every model once for each series
def _words(name: str) -> frozenset[str]:
    """The words that tell cards apart, however they were spaced."""
    text = re.sub(_COUNT, "", name.strip().lower())
    joined = re.sub(r"(?<=[0-9])[- ](?=(gi?b|d)\b)|(?<=max)[- ](?=q)|(?<=pci)-(?=e)", "", text)
    spaced = re.sub(r"(rtx|gtx)(?=[0-9a])|(?<=[0-9])(?=ti|super|ada)|^([0-9]x)", r"\g<0> ", joined)
    words = re.findall(r"(?:[a-z0-9]|(?<=[0-9])\.(?=[0-9]))+", spaced)
    return frozenset(word for word in words if not _QUALIFIER.fullmatch(word))


def _card_capability(tables: Tables, text: str) -> str | None:
    cut = _CUT_OFF.fullmatch(text.strip())
    matches = (
        _completed_models(tables, cut["whole"], cut["start"].lower())
        if cut
        else _models(tables, text)
    )
    if len(set(matches.values())) > 1:
        choices = ", ".join(
            f"{model} ({capability})" for model, capability in list(matches.items())[:6]
        )
        raise InputError(
            f"{text!r} could be several cards, such as {choices}. "
            "Give its full name, in quotes and as `nvidia-smi -L` shows it, or its capability."
        )
    return next(iter(matches.values()), None)


def _completed_models(tables: Tables, whole: str, start: str) -> dict[str, str]:
    """Those with a further word that begins with `start`. If none has one, that word only named an edition."""
    typed, completed = _words(whole), {}
    for row in tables.cards:
        for model in row.models:
            words = _words(model)
            if start and typed <= words and any(word.startswith(start) for word in words - typed):
                completed[model] = row.capability
    return completed or _models(tables, whole)


def _models(tables: Tables, text: str) -> dict[str, str]:
    """Every word must count: the card is the one with just these words, or else one with these among its own."""
    typed = _words(text)
    named_families = [family for family in tables.families if family.name in typed]
    typed -= {family.name for family in named_families}
    exact, abbreviated = {}, {}
    for row in tables.cards:
        if not all(_is_of_family(tables, row.capability, family) for family in named_families):
            continue
        for model in row.models:
            words = _words(model) - {family.name for family in named_families}
            if words in (typed, typed - {"quadro"}):  # people still call its successors so
                exact[model] = row.capability
            elif typed and typed < words:
                abbreviated[model] = row.capability
    return exact or abbreviated


def _is_of_family(tables: Tables, capability: str, family: Family) -> bool:
    """A family lists only its common capabilities. Any other, such as 5.0, goes with those of its major."""
    if any(capability in other.capabilities for other in tables.families):
        return capability in family.capabilities
    return any(numbers(capability)[0] == numbers(listed)[0] for listed in family.capabilities)


def _what_is_wrong(tables: Tables, text: str) -> str:
    typed = _words(text)
    models = [model for row in tables.cards for model in row.models]
    cores = {model: _words(model) - {"gtx", "rtx", "quadro"} for model in models}
    found = {model: core for model, core in cores.items() if core <= typed}
    within = [
        model for model, core in found.items() if not any(core < other for other in found.values())
    ]
    if len(within) > 1:
        return f"It names {' and '.join(within)}, but a target is for one kind of card. Name one at a time."
    names = {name.lower(): name for name in [*(family.name for family in tables.families), *models]}
    closest = [names[name] for name in difflib.get_close_matches(text.strip().lower(), names, n=1)]
    if within:
        surplus = " ".join(sorted(typed - _words(within[0])))
        meant = " or ".join(dict.fromkeys(within + closest))
        return f"{surplus!r} is no part of the name {within[0]}. Did you mean {meant}?"
    return f"Did you mean {closest[0]}? {_HOW_TO_NAME}" if closest else _HOW_TO_NAME
