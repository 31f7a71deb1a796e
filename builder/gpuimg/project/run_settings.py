"""Reads what a run asks for: from `run` in gpuimg.yaml, from the flags and from env files.

A repository's files may come from anyone. So whatever they ask for outside the project needs the
user's trust, which is settled here, before gpuimg.run gets to see it.
"""

from pathlib import Path

from gpuimg.errors import InputError
from gpuimg.project.config import PROJECT_FILE, Project, RunSettings
from gpuimg.project.trust import permission_for_variable, permissions_for_mounts, require_consent
from gpuimg.run.env_files import EnvFile, parse_env_file
from gpuimg.run.mounts import WORKSPACE, parse_mount
from gpuimg.run.preferences import Preferences, parse_cards, parse_port, parse_size, parse_variable
from gpuimg.untrusted_paths import (
    first_untrusted_link,
    is_safely_inside,
    is_untrusted_folder,
    real_path,
)


def read_preferences(
    project: Project | None, flags: RunSettings, *, trust: bool = False
) -> Preferences:
    """Return the project's run settings, overruled by the flags.

    The mounts are judged as their links lead now, whatever they were when the command began.
    """
    preferences = _preferences_of(project) if project else Preferences(Path.cwd())
    project_mounts = list(preferences.mounts.values())
    _apply(flags, preferences, relative_to=Path.cwd())

    # The user has typed a flag's path, but not where a link of the repository's leads it.
    chosen_by_repository = [
        mount
        for mount in preferences.mounts.values()
        if mount in project_mounts or first_untrusted_link(mount.written)
    ]
    permissions = permissions_for_mounts(chosen_by_repository, preferences.folder)
    require_consent(preferences.folder, permissions, granted=trust)

    for mount in preferences.mounts.values():
        if not mount.source.exists():
            raise InputError(
                f"Cannot mount {mount.source}, which does not exist. "
                f"Create it, or name another source with --mount PATH:{mount.inside}."
            )
    if len(set(preferences.ports.values())) < len(preferences.ports):
        raise InputError(
            "Two ports are published as the same port of this machine. Give one another HOST_PORT."
        )
    return preferences


def read_env_file(path: Path, folder: Path, *, trust: bool) -> EnvFile:
    """Read a file of --env-file for a run in `folder`.

    A repository's file needs trust if it is a link out of the folder, and to use this machine's
    variables.
    """
    if first_untrusted_link(path) and not is_safely_inside(path, folder):
        require_consent(folder, [f"read {real_path(path)}"], granted=trust)
    env_file = parse_env_file(path)
    if is_untrusted_folder(real_path(path).parent):
        permissions = [permission_for_variable(name) for name in sorted(env_file.taken_from_host)]
        require_consent(folder, permissions, granted=trust)
    return env_file


def _preferences_of(project: Project) -> Preferences:
    preferences = Preferences(project.folder, install=project.settings.install)
    try:
        _apply(project.settings.run, preferences, relative_to=project.folder)
    except InputError as error:
        raise InputError(f"{project.folder / PROJECT_FILE}: run: {error}") from error
    return preferences


def _apply(settings: RunSettings, preferences: Preferences, *, relative_to: Path) -> None:
    """Add the settings to the preferences, in place of any that they contradict."""
    for text in settings.mounts:
        mount = parse_mount(text, relative_to)
        if mount.inside in ("/", WORKSPACE):
            raise InputError(
                f"The mount {text!r} would hide {mount.inside}. "
                "Mount it elsewhere, such as at /data."
            )
        preferences.mounts[mount.inside] = mount
    for text in settings.env:
        variable = parse_variable(text)
        preferences.environment[variable.name] = variable.value
    for text in settings.ports:
        port = parse_port(text)
        preferences.ports[port.inside] = port.outside
    if settings.gpus is not None:
        preferences.cards = parse_cards(settings.gpus)
    if settings.shm_size:
        preferences.shared_memory = parse_size(settings.shm_size)
