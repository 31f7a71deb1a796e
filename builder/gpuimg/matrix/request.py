"""Reads what a user asks for: a target's name, together with the flags and the host."""

import difflib
import re
from dataclasses import dataclass
from typing import NamedTuple

from gpuimg.errors import InputError
from gpuimg.matrix.gpus import Gpu, Host, parse_target_gpu, refuse_arm_only
from gpuimg.matrix.stack import BASE_NAME_PATTERN, Stack
from gpuimg.matrix.tables import Tables
from gpuimg.matrix.values import VERSION_PATTERN, numbers

_BASE = f"{BASE_NAME_PATTERN}|ngc|bridged"
_TARGET = re.compile(
    r"tf(?P<series>[0-9]{1,3}\.[0-9]{1,3})"
    r"(?:-(?P<gpu>.+?))??"  # as little as it can, since a card's name may hold dashes
    rf"(?:-(?P<base>{_BASE}))?"
    r"(?P<devel>-devel)?"
    r"(?P<jit>-jit)?"
)
# How else people write a target, such as tf115-ampere or tensorflow==2.6.5.
_LOOSE_TARGET = (
    r"[a-z]*[-_ :=]*(?P<major>[0-9])[._-]?(?P<minor>[0-9]{1,2})(?:\.[0-9]+)?(?:[-_ :](?P<rest>.+))?"
)
_SUFFIXES = ("cuda", "scratch", "ngc", "bridged", "devel", "jit")
_SHAPE = (
    "A target is tf<series>-<gpu>[-<base>][-devel][-jit], such as tf1.15-ampere; "
    "`gpuimg list` shows them."
)


@dataclass(frozen=True, kw_only=True)
class _Constraints:
    """Holds the fields that flags and requests have in common."""

    driver: str | None = None
    base: str | None = None
    devel: bool = False
    allow_jit: bool = False
    base_image: str | None = None
    base_mirror: str | None = None
    already_built: bool = False  # so the base image itself is not needed


@dataclass(frozen=True)
class Flags(_Constraints):
    """Holds the options as they were typed."""

    gpu: str | None = None


@dataclass(frozen=True)
class Request(_Constraints):
    """Describes what the user asks for, once it has been checked and completed from the host."""

    series: str
    gpu: Gpu
    notes: tuple[str, ...] = ()  # what was taken from the host

    def replaces_base_of(self, stack: Stack) -> bool:
        """Return whether the user gave a base image that is not the stack's own."""
        return self.base_image not in (None, stack.image, stack.devel_image)


class _ChosenGpu(NamedTuple):
    gpu: Gpu
    notes: tuple[str, ...] = ()


def parse_request(
    tables: Tables, target: str, flags: Flags, host: Host, *, shared: bool = False
) -> Request:
    """Return the request that a target's name and the flags make on this host.

    A `shared` target comes from a file that serves other machines too, so --gpu overrules its GPU.
    """
    parts = _TARGET.fullmatch(target.strip().lower())
    if parts is None:
        raise InputError(f"{target!r} is not a target.{_respelling(target)} {_SHAPE}")
    gpu, notes = _choose_gpu(tables, parts, flags, host, flag_overrules=shared)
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
    """Join the parts that are given into a target's name."""
    parts = [f"tf{series}"]
    if gpu:
        parts.append(gpu.name)
    if base is not None:
        parts.append(base)
    if devel:
        parts.append("devel")
    if jit:
        parts.append("jit")
    return "-".join(parts)


def is_target(text: str) -> bool:
    """Return whether the text has the shape of a target, and not that of an image or a path."""
    return _TARGET.fullmatch(text.strip().lower()) is not None and not re.search("[:/]", text)


def names_gpu(target: str) -> bool:
    """Return whether the target's name has a GPU in it."""
    parts = _TARGET.fullmatch(target.strip().lower())
    return bool(parts and parts["gpu"])


def _respelling(target: str) -> str:
    """Return a sentence that suggests the right spelling, or nothing if there is no guess."""
    loose = re.fullmatch(_LOOSE_TARGET, target.lower())
    if loose is None:
        return ""
    meant = f"tf{loose['major']}.{loose['minor']}"
    if loose["rest"]:
        meant += f"-{loose['rest']}"
    return f" Did you mean {meant}?"


def _choose_gpu(
    tables: Tables, parts: re.Match[str], flags: Flags, host: Host, *, flag_overrules: bool
) -> _ChosenGpu:
    """Take the GPU from the target's name, or else from --gpu, or else from the host."""
    flagged = parse_target_gpu(tables, flags.gpu) if flags.gpu else None
    if parts["gpu"]:
        _refuse_misspelt_suffix(parts["gpu"])
        named = parse_target_gpu(tables, parts["gpu"])
        if flagged is None or set(flagged.capabilities) <= set(named.capabilities):
            return _ChosenGpu(named)
        if flag_overrules:
            return _ChosenGpu(flagged, (f"--gpu overrules the project's {named.name}.",))
        raise InputError(
            f"The target names {named.name}, but --gpu names {flagged.name}. Drop one of them."
        )
    if flagged:
        return _ChosenGpu(flagged)
    if not host.cards:
        raise InputError(
            f"The target names no GPU, and {host.problem}. "
            f"Name one, as in tf{parts['series']}-ampere or --gpu 'RTX 3090'."
        )
    newest = max(host.cards, key=lambda card: numbers(card.capability))
    refuse_arm_only(tables, newest.name, newest.capability)
    note = f"The GPU is this machine's newest, {newest.name}."
    return _ChosenGpu(Gpu.of_capability(newest.capability), (note,))


def _refuse_misspelt_suffix(gpu_part: str) -> None:
    """Refuse a mistyped or misplaced suffix, which would pass as part of a card's name."""
    for word in gpu_part.split("-"):
        meant = difflib.get_close_matches(word.rstrip("0123456789."), _SUFFIXES, n=1)
        if meant:
            spelling = "ngcYY.MM" if meant[0] == "ngc" else meant[0]
            raise InputError(
                f"{word!r} is misspelt or out of place. Did you mean -{spelling}? {_SHAPE}"
            )


def choose_driver(text: str | None, gpu: Gpu | None, host: Host) -> str | None:
    """Return the driver that was named, or else the host's if it has such a GPU. None means any."""
    if text is None and gpu and any(card.capability in gpu.capabilities for card in host.cards):
        return host.driver
    version = (text or "any").strip().lower().removeprefix("r")
    if version == "any":
        return None
    if not re.match(VERSION_PATTERN, version) or numbers(version)[0] < 100:
        raise InputError(
            f"{text!r} is not a driver version. "
            "Give one such as 470.103.01 (see nvidia-smi), or `any`."
        )
    return version


def _choose_base(named: str | None, flagged: str | None) -> str | None:
    """Return the base from the target's name or from --base. Refuse two that disagree."""
    if flagged is None:
        return named
    flagged = flagged.strip().lower()
    if not re.fullmatch(_BASE, flagged):
        raise InputError(
            f"Unknown base {flagged!r}. "
            "Use cuda, scratch, bridged, ngc, or a release such as ngc23.03."
        )
    if {named, flagged} == {"bridged", "scratch"}:  # a bridged stack has no base image
        return "bridged"
    if not named:
        return flagged
    if not (named.startswith(flagged) or flagged.startswith(named)):
        raise InputError(
            f"The target names the base {named}, but --base names {flagged}. Drop one of them."
        )
    return max(named, flagged, key=len)  # the more exact, as ngc23.03 is than ngc
