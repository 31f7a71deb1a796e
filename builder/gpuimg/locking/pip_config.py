"""Reads pip's settings from the files and variables that pip's manual lists under "Configuration".

pip has no public Python interface. `pip config list` is slow to start, and would refuse options
that only the older pip of a user's other environment knows.
"""

import configparser
import locale
import os
import sys
from pathlib import Path

import platformdirs

from gpuimg.addresses import quotable
from gpuimg.errors import InputError

_FILE = "pip.conf"


def read_pip_config() -> dict[str, str]:
    """Return the options that `pip install` would use, by their long names, such as `index-url`."""
    sections: dict[str, dict[str, str]] = {"global": {}, "install": {}}
    for path in _config_files():
        parser = _parse(path)
        for name, options in sections.items():
            if parser.has_section(name):
                options.update(parser.items(name))
    variables = {
        _long_name(name.removeprefix("PIP_")): value
        for name, value in os.environ.items()
        if name.startswith("PIP_")
    }
    # Each overrides those before it, whichever file it came from, but an empty value does not.
    merged = {}
    for options in (sections["global"], sections["install"], variables):
        merged.update({name: value for name, value in options.items() if value})
    return merged


def _config_files() -> list[Path]:
    """Return the files that pip would read. Each overrides those before it."""
    named = os.environ.get("PIP_CONFIG_FILE")
    if named == os.devnull:
        return []
    files = [folder / _FILE for folder in _system_folders()]
    if not (named and os.path.exists(named)):  # noqa: PTH110 (pathlib's raises if access is denied)
        files += [folder / _FILE for folder in _user_folders()]
    files.append(Path(sys.prefix, _FILE))
    if named:
        files.append(Path(named))
    return files


def _system_folders() -> list[Path]:
    folders = platformdirs.site_config_dir("pip", multipath=True).split(os.pathsep)
    if sys.platform != "darwin":
        folders.append("/etc")
    return [Path(folder) for folder in folders]


def _user_folders() -> list[Path]:
    """Return pip's earlier folder for a user's settings, and then its present one."""
    home = Path(os.path.expanduser("~"))  # noqa: PTH111 (pathlib's raises where there is none)
    present = platformdirs.user_config_path("pip")
    if sys.platform == "darwin" and not present.is_dir():
        present = home / ".config" / "pip"
    return [home / ".pip", present]


def _parse(path: Path) -> configparser.RawConfigParser:
    """Parse one file. As in pip, one that is missing or may not be opened counts as empty."""
    parser = _Parser()
    encoding = locale.getpreferredencoding(do_setlocale=False)
    try:
        parser.read(str(path), encoding)  # a Path would be quoted as PosixPath(...)
    except UnicodeDecodeError:
        problem = f"Configuration file contains invalid {encoding} characters in {path}."
    except configparser.Error as error:
        problem = f"Configuration file could not be loaded.\n{error}\n"
    else:
        return parser
    # configparser quotes the line, with any login in it.
    cause = "\n".join(map(quotable, problem.splitlines()))
    raise InputError(f"pip cannot read its settings: {cause}\nCorrect them.")


class _Parser(configparser.RawConfigParser):
    def optionxform(self, optionstr: str) -> str:
        return _long_name(optionstr)


def _long_name(option: str) -> str:
    """Spell an option one way: pip takes `INDEX_URL` and `--index-url` for `index-url`."""
    return option.lower().replace("_", "-").removeprefix("--")
