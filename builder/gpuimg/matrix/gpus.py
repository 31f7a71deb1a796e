"""Reads GPUs as people name them: a family, a capability, a card or a cloud instance type."""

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
    |(tu1[01]|ga10|ad10)[0-9][glm]*                                       # the chip, as in lspci
    |[0-9]+gi?b?|4|8|12|16|20|24|32|40|48|64|80|94|96|hbm[0-9]e?|gddr[0-9]x?  # memory
    |mig|me|vws|[0-9]+[abcq]                                              # slices and virtual GPUs
    |[0-9]+x|x[0-9]+                                                      # how many
    """,
    re.VERBOSE,
)
# A number of cards, as in Slurm's gpu:a100:2, or of slices, as in A100D-7-80C.
_COUNT = r":[0-9]+$|-[1-7](?=-[0-9]+c$)"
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
    """Describes one card of a machine."""

    index: int
    name: str
    uuid: str
    capability: str
    # A card in MIG mode counts as its slices, each with its own name and UUID.
    mig_slice: int | None = None

    @property
    def position(self) -> str:
        """Return its place as NVIDIA's toolkit writes it: 1 for a card, 1:0 for its first slice."""
        return str(self.index) if self.mig_slice is None else f"{self.index}:{self.mig_slice}"


@dataclass(frozen=True)
class Host:
    """Describes a machine's cards and driver."""

    cards: tuple[Card, ...] = ()
    driver: str | None = None
    problem: str | None = None  # why there are no cards, or why one is missing


@dataclass(frozen=True)
class Gpu:
    """Describes the kind of GPU that a target is for: a family, or one capability."""

    name: str  # as a target spells it: ampere or sm86
    capabilities: tuple[str, ...]

    @classmethod
    def of_capability(cls, capability: str) -> "Gpu":
        """Return the GPU of one capability, such as sm86 for 8.6."""
        return cls(f"sm{capability.replace('.', '')}", (capability,))

    @classmethod
    def of_family(cls, family: Family) -> "Gpu":
        """Return the GPU that has all of a family's capabilities."""
        return cls(family.name, family.capabilities)

    @property
    def parts(self) -> list["Gpu"]:
        """Return one GPU for each of its capabilities."""
        return list(map(Gpu.of_capability, self.capabilities))


def families(tables: Tables) -> list[Gpu]:
    """Return every family, the oldest first."""
    return sorted(map(Gpu.of_family, tables.families), key=lambda gpu: numbers(gpu.capabilities[0]))


def families_and_parts(tables: Tables) -> list[Gpu]:
    """Return every family, each followed by its own parts."""
    gpus = []
    for family in families(tables):
        gpus += [family, *family.parts]
    return gpus


def family_of(tables: Tables, gpu: Gpu) -> str | None:
    """Return the name of the family that has all of the GPU's capabilities, if one does."""
    names = [
        family.name
        for family in tables.families
        if set(gpu.capabilities) <= set(family.capabilities)
    ]
    if gpu.name in names:
        return gpu.name
    return names[0] if names else None


def parse_gpu(tables: Tables, text: str) -> Gpu:
    """Return the GPU that the text names, or raise an error that says how to name one."""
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
    """Return the GPU that the text names, but refuse one that no x86-64 machine has.

    This is for choosing an image. A log or an environment may be of any GPU.
    """
    refuse_arm_only(tables, text)
    gpu = parse_gpu(tables, text)
    for capability in gpu.capabilities:
        refuse_arm_only(tables, text, capability)
    return gpu


def refuse_arm_only(tables: Tables, name: str, capability: str | None = None) -> None:
    """Refuse a GPU that comes only with Arm processors."""
    if reason := arm_only_reason(tables, name, capability):
        raise NothingFitsError(
            f"{reason} Name a GPU of an x86-64 machine; `gpuimg list` shows what runs on each."
        )


def arm_only_reason(tables: Tables, name: str, capability: str | None) -> str | None:
    """Return a sentence that says so if the GPU comes only with Arm processors, or else None."""
    for row in tables.arm_only:
        is_model = any(_words(model) and _words(model) <= _words(name) for model in row.models)
        is_instance = any(_is_instance(name, pattern) for pattern in row.patterns)
        if is_model or is_instance or capability in row.capabilities:
            return (
                f"The GPU {name.strip()!r} comes only with Arm processors, "
                "and gpuimg's images are all for x86-64."
            )
    return None


def _instance_capability(tables: Tables, typed: str) -> str | None:
    for row in tables.instances:
        if any(_is_instance(typed, pattern) for pattern in row.patterns):
            return row.capability
    return None


def _is_instance(typed: str, pattern: str) -> bool:
    """Return whether the text names an instance type of this pattern, with or without a size."""
    name = typed.strip().lower().removeprefix("ml.").removeprefix("standard_")
    pattern = pattern.lower()
    # A closing * stands for the size alone, and must not swallow whatever was typed after that.
    words_allowed = len(re.findall(r"\w+|\*$", pattern))
    if len(re.findall(r"\w+", name)) > words_allowed:
        return False
    return fnmatchcase(name, pattern) or fnmatchcase(f"{name}.", pattern)


@functools.lru_cache(1024)  # `list --gpu` holds the name against every model once for each series
def _words(name: str) -> frozenset[str]:
    """Return the words that tell cards apart, however they were spaced."""
    text = re.sub(_COUNT, "", name.strip().lower())
    # Join what is one word, as in "80 GB", "4090 D", "Max-Q" and "PCI-E".
    joined = re.sub(r"(?<=[0-9])[- ](?=(gi?b|d)\b)|(?<=max)[- ](?=q)|(?<=pci)-(?=e)", "", text)
    # Part what is two, as in "rtx3090", "3090ti" and "8xa100".
    spaced = re.sub(r"(rtx|gtx)(?=[0-9a])|(?<=[0-9])(?=ti|super|ada)|^([0-9]x)", r"\g<0> ", joined)
    words = re.findall(r"(?:[a-z0-9]|(?<=[0-9])\.(?=[0-9]))+", spaced)
    return frozenset(word for word in words if not _QUALIFIER.fullmatch(word))


def _card_capability(tables: Tables, text: str) -> str | None:
    """Return the capability of the card that the text names. Refuse a name that fits several."""
    if cut := _CUT_OFF.fullmatch(text.strip()):
        matches = _completed_models(tables, cut["whole"], cut["start"].lower())
    else:
        matches = _models(tables, text)
    if len(set(matches.values())) > 1:
        choices = [f"{model} ({capability})" for model, capability in matches.items()]
        raise InputError(
            f"{text!r} could be several cards, such as {', '.join(choices[:6])}. "
            "Give its full name, in quotes and as `nvidia-smi -L` shows it, or its capability."
        )
    return next(iter(matches.values()), None)


def _completed_models(tables: Tables, whole: str, start: str) -> dict[str, str]:
    """Return the capability of each model that a name which was cut off may stand for.

    Such a model has a further word that begins with `start`. If none has one, the word that was cut
    only named an edition.
    """
    typed = _words(whole)
    completed = {}
    for row in tables.cards:
        for model in row.models:
            words = _words(model)
            if start and typed <= words and any(word.startswith(start) for word in words - typed):
                completed[model] = row.capability
    return completed or _models(tables, whole)


def _models(tables: Tables, text: str) -> dict[str, str]:
    """Return the capability of each model that the text may stand for.

    Every word must count: the card is the one with just these words, or else one that has these
    among its own.
    """
    typed = _words(text)
    named_families = [family for family in tables.families if family.name in typed]
    family_words = {family.name for family in named_families}
    typed -= family_words
    exact = {}
    abbreviated = {}
    for row in tables.cards:
        if not all(_is_of_family(tables, row.capability, family) for family in named_families):
            continue
        for model in row.models:
            words = _words(model) - family_words
            if words in (typed, typed - {"quadro"}):  # people still call its successors so
                exact[model] = row.capability
            elif typed and typed < words:
                abbreviated[model] = row.capability
    return exact or abbreviated


def _is_of_family(tables: Tables, capability: str, family: Family) -> bool:
    """Return whether the capability belongs to the family.

    A family lists only its common capabilities. Any other, such as 5.0, goes with its major.
    """
    if any(capability in other.capabilities for other in tables.families):
        return capability in family.capabilities
    return any(numbers(capability)[0] == numbers(listed)[0] for listed in family.capabilities)


def _what_is_wrong(tables: Tables, text: str) -> str:
    """Say why the text names no GPU, and what may have been meant."""
    models: list[str] = []
    for row in tables.cards:
        models += row.models
    mentioned = _models_mentioned(models, _words(text))
    if len(mentioned) > 1:
        return (
            f"It names {' and '.join(mentioned)}, but a target is for one kind of card. "
            "Name one at a time."
        )
    family_names = [family.name for family in tables.families]
    names = {name.lower(): name for name in family_names + models}
    closest = [names[name] for name in difflib.get_close_matches(text.strip().lower(), names, n=1)]
    if mentioned:
        surplus = " ".join(sorted(_words(text) - _words(mentioned[0])))
        meant = " or ".join(dict.fromkeys(mentioned + closest))
        return f"{surplus!r} is no part of the name {mentioned[0]}. Did you mean {meant}?"
    if closest:
        return f"Did you mean {closest[0]}? {_HOW_TO_NAME}"
    return _HOW_TO_NAME


def _models_mentioned(models: list[str], typed: frozenset[str]) -> list[str]:
    """Return the models whose words are all among those typed, less any that a longer one holds."""
    found = {}
    for model in models:
        words = _words(model) - {"gtx", "rtx", "quadro"}
        if words <= typed:
            found[model] = words
    longest = []
    for model, words in found.items():
        if not any(words < other for other in found.values()):
            longest.append(model)
    return longest
