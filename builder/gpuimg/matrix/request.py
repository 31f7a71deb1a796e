"""What a user asks for: a target's name, read together with the flags and the host."""

import difflib
import re
from dataclasses import dataclass

from gpuimg.errors import InputError
from gpuimg.matrix.gpus import Gpu, Host, parse_target_gpu, refuse_arm_only
from gpuimg.matrix.stack import BASE_NAME_PATTERN
from gpuimg.matrix.tables import Tables
from gpuimg.matrix.values import VERSION_PATTERN, numbers

_BASE = f"{BASE_NAME_PATTERN}|ngc|bridged"
_TARGET = re.compile(
    rf"tf(?P<series>[0-9]{{1,3}}\.[0-9]{{1,3}})(?:-(?P<gpu>.+?))??(?:-(?P<base>{_BASE}))?(?P<devel>-devel)?(?P<jit>-jit)?"
)
_SHAPE = "A target is tf<series>-<gpu>[-<base>][-devel][-jit], such as tf1.15-ampere; `gpuimg list` shows them."


@dataclass(frozen=True, kw_only=True)
class _Constraints:
    driver: str | None = None
    base: str | None = None
    devel: bool = False
    allow_jit: bool = False
    base_image: str | None = None
    base_mirror: str | None = None
    already_built: bool = False  # so the base image itself is not needed


@dataclass(frozen=True)
class Flags(_Constraints):
    """The options as they were typed."""

    gpu: str | None = None


@dataclass(frozen=True)
class Request(_Constraints):
    series: str
    gpu: Gpu
    notes: tuple[str, ...] = ()  # what was taken from the host


def parse_request(
    tables: Tables, target: str, flags: Flags, host: Host, *, shared: bool = False
) -> Request:
    """A `shared` target comes from a file that serves other machines too, so --gpu overrules its GPU."""
    parts = _TARGET.fullmatch(target.strip().lower())
    if parts is None:
        raise InputError(f"{target!r} is not a target.{_respelling(target)} {_SHAPE}")
    gpu, notes = _choose_gpu(tables, parts, flags, host, shared)
    driver = choose_driver(flags.driver, gpu, host)
    if driver and flags.driver is None:
        notes += (f"The driver is this machine's, {driver}; --driver any ignores it.",)
    base = _choose_base(parts["base"], flags.base)
    if base and base.startswith(("scratch", "bridged")) and flags.base_image:
        raise InputError("scratch has no base image for --base-image to replace. Drop one of them.")
    return Request(
        series=parts["series"],
        gpu=gpu,
        driver=driver,
        base=base,
        devel=flags.devel or bool(parts["devel"]),
        allow_jit=flags.allow_jit or bool(parts["jit"]),
        base_image=flags.base_image,
        base_mirror=flags.base_mirror,
        already_built=flags.already_built,
        notes=notes,
    )


def target_name(series: str, gpu: Gpu | None, base: str | None, devel: bool, jit: bool) -> str:
    parts = [f"tf{series}", gpu and gpu.name, base, devel and "devel", jit and "jit"]
    return "-".join(part for part in parts if isinstance(part, str))


def is_target(text: str) -> bool:
    return _TARGET.fullmatch(text.strip().lower()) is not None and not re.search("[:/]", text)


def names_gpu(target: str) -> bool:
    parts = _TARGET.fullmatch(target.strip().lower())
    return bool(parts and parts["gpu"])


def _respelling(target: str) -> str:
    loose = re.fullmatch(
        r"[a-z]*[-_ :=]*([0-9])[._-]?([0-9]{1,2})(?:\.[0-9]+)?(?:[-_ :](.+))?", target.lower()
    )
    return (
        f" Did you mean tf{loose[1]}.{loose[2]}{'-' + loose[3] if loose[3] else ''}?"
        if loose
        else ""
    )


def _choose_gpu(
    tables: Tables, parts: re.Match[str], flags: Flags, host: Host, shared: bool
) -> tuple[Gpu, tuple[str, ...]]:
    flagged = parse_target_gpu(tables, flags.gpu) if flags.gpu else None
    if parts["gpu"]:
        _refuse_misspelt_suffix(parts["gpu"])
        named = parse_target_gpu(tables, parts["gpu"])
        if flagged and not set(flagged.capabilities) <= set(named.capabilities):
            if shared:
                return flagged, (f"--gpu overrules the project's {named.name}.",)
            raise InputError(
                f"The target names {named.name}, but --gpu names {flagged.name}. Drop one of them."
            )
        return named, ()
    if flagged:
        return flagged, ()
    if not host.cards:
        raise InputError(
            f"The target names no GPU, and {host.problem}. "
            f"Name one, as in tf{parts['series']}-ampere or --gpu 'RTX 3090'."
        )
    card = max(host.cards, key=lambda card: numbers(card.capability))
    refuse_arm_only(tables, card.name, card.capability)
    return Gpu.of_capability(card.capability), (f"The GPU is this machine's newest, {card.name}.",)


def _refuse_misspelt_suffix(gpu_part: str) -> None:
    """A card's name may hold dashes, so a mistyped or misplaced suffix would otherwise pass as part of it."""
    for word in gpu_part.split("-"):
        if meant := difflib.get_close_matches(
            word.rstrip("0123456789."), ["cuda", "scratch", "ngc", "bridged", "devel", "jit"], 1
        ):
            spelling = "ngcYY.MM" if meant[0] == "ngc" else meant[0]
            raise InputError(
                f"{word!r} is misspelt or out of place. Did you mean -{spelling}? {_SHAPE}"
            )


def choose_driver(text: str | None, gpu: Gpu | None, host: Host) -> str | None:
    """The one named, else the host's if it has such a GPU."""
    if text is None and gpu and any(card.capability in gpu.capabilities for card in host.cards):
        return host.driver
    version = (text or "any").strip().lower().removeprefix("r")
    if version == "any":
        return None
    if not re.match(VERSION_PATTERN, version) or numbers(version)[0] < 100:
        raise InputError(
            f"{text!r} is not a driver version. Give one such as 470.103.01 (see nvidia-smi), or `any`."
        )
    return version


def _choose_base(named: str | None, flagged: str | None) -> str | None:
    if flagged is None:
        return named
    flagged = flagged.strip().lower()
    if not re.fullmatch(_BASE, flagged):
        raise InputError(
            f"Unknown base {flagged!r}. Use cuda, scratch, bridged, ngc, or a release such as ngc23.03."
        )
    if {named, flagged} == {"bridged", "scratch"}:  # a bridged stack has no base image
        return "bridged"
    if named and not (named.startswith(flagged) or flagged.startswith(named)):
        raise InputError(
            f"The target names the base {named}, but --base names {flagged}. Drop one of them."
        )
    return max(named or "", flagged, key=len)
