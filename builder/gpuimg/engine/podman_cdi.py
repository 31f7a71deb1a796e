"""Works out which CDI specs a version of Podman finds and can read."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from gpuimg.engine.cdi import KIND, REFRESHED_FOLDER, STATIC_FOLDER, Cdi
from gpuimg.engine.toolkit import toolkit_missing
from gpuimg.findings import Finding
from gpuimg.host import read_text_or_empty
from gpuimg.matrix.gpus import Card
from gpuimg.matrix.values import at_least

# The newest CDI that was read before each version of Podman, oldest first.
# Source: the vendored container-device-interface/specs-go at Podman's tags.
_NEWEST_CDI_BEFORE = {"4.3": "0.4", "4.7": "0.5", "5.1": "0.6"}


def cdi_route(cdi: Cdi, cards: Sequence[Card], driver: str | None) -> str | Finding:
    """Answer `Engine.gpu_route` for a Podman that sees these specs."""
    if problem := cdi.problem(cards, driver):
        return problem
    if not cdi.offered:
        return toolkit_missing(cdi.generate_command())
    return f"a CDI spec offers {KIND}"


def podman_cdi(version: str, root: Path, *, has_own_settings: bool) -> Cdi:
    """Return the CDI specs as this version of Podman sees them.

    With `has_own_settings`, it has a containers.conf in place of the machine's, as the embedded
    Podman does.
    """
    folders = _cdi_folders(version, root, has_own_settings=has_own_settings)
    return Cdi(f"Podman {version}", folders, root, _newest_readable_cdi(version))


def _newest_readable_cdi(version: str) -> str | None:
    """Return the newest CDI that this Podman reads, or None if it reads all that we know of."""
    for podman_version, cdi_version in _NEWEST_CDI_BEFORE.items():
        if not at_least(version, podman_version):
            return cdi_version
    return None


def _cdi_folders(version: str, root: Path, *, has_own_settings: bool) -> tuple[Path, ...]:
    """Return the folders in which this Podman looks for CDI specs.

    5.5 added the setting cdi_spec_dirs, and for that one series its default lacked /var/run/cdi.
    Source: containers/common, default.go.
    """
    folders: tuple[Path, ...] = (STATIC_FOLDER, REFRESHED_FOLDER)
    if not at_least(version, "5.5"):
        return folders
    if not at_least(version, "5.6"):
        folders = (STATIC_FOLDER,)
    for file in _settings_files(root, has_own_settings=has_own_settings):
        setting = re.search(
            r"^\s*cdi_spec_dirs\s*=\s*\[([^]]*)", read_text_or_empty(file), re.MULTILINE
        )
        if setting:
            folders = tuple(Path(name) for name in re.findall(r"""["'](/[^"']*)""", setting[1]))
    return folders


def _settings_files(root: Path, *, has_own_settings: bool) -> Iterator[Path]:
    """Yield Podman's settings in the order of containers.conf(5), in which the last counts."""
    if not has_own_settings:
        if only_file := os.environ.get("CONTAINERS_CONF"):
            yield Path(only_file)
        else:
            yield from _usual_settings_files(root)
    if override := os.environ.get("CONTAINERS_CONF_OVERRIDE"):
        yield Path(override)


def _usual_settings_files(root: Path) -> Iterator[Path]:
    personal = os.environ.get("XDG_CONFIG_HOME") or f"{os.environ.get('HOME', '')}/.config"
    for folder in (root / "usr/share", root / "etc", Path(personal)):
        yield folder / "containers/containers.conf"
        drop_ins = folder / "containers/containers.conf.d"
        if os.access(drop_ins, os.R_OK):
            yield from sorted(drop_ins.glob("*.conf"))
