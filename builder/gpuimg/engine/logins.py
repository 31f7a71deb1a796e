"""Finds registry logins: Docker's, with its credential helpers, or else Podman's."""

import base64
import os
import re
import sys
from dataclasses import dataclass, field
from pathlib import Path

import platformdirs
from docker import auth
from docker.errors import DockerException

from gpuimg.errors import InputError


@dataclass(frozen=True)
class Login:
    """The credentials for one registry."""

    user: str
    password: str = field(repr=False)
    identity_token: str = field(repr=False)  # what some registries leave in place of a password

    @property
    def encoded(self) -> str:
        """Return the user and password as HTTP's basic authentication takes them."""
        return base64.b64encode(f"{self.user}:{self.password}".encode()).decode()


def host_of(reference: str) -> str:
    """Return the registry of an image's name, which is docker.io where it names none."""
    host: str = auth.resolve_index_name(auth.split_repo_name(reference)[0])
    return host


def is_loopback(host: str) -> bool:
    """Return whether the host, with or without a port, is this machine."""
    return re.fullmatch(r"(localhost|127(\.[0-9]+){3})(:[0-9]+)?", host) is not None


def find_login(host: str) -> Login | None:
    """Return the user's stored login for a registry, if there is one."""
    for path in (None, *_podman_auth_files()):  # with None, the SDK finds Docker's own file
        try:
            entry = auth.load_config(path).resolve_authconfig(host)
        except (DockerException, ValueError, AttributeError) as error:
            # The cause is left out, since a helper's output or a damaged entry may hold the secret.
            raise InputError(
                f"Cannot read the login for {host} ({type(error).__name__}): "
                f"the credential helper failed, or {path or 'config.json of Docker'} is damaged. "
                f"Run `docker login {host}` to see why."
            ) from None
        fields = {name.lower(): value for name, value in (entry or {}).items()}
        if fields.get("password") or fields.get("identitytoken"):
            return Login(
                user=fields.get("username", ""),
                password=fields.get("password", ""),
                identity_token=fields.get("identitytoken", ""),
            )
    return None


def _podman_auth_files() -> list[str]:
    """Return the readable files of `podman login`, in the order of containers-auth.json(5)."""
    if sys.platform == "linux":
        folder = Path(os.environ.get("XDG_RUNTIME_DIR") or f"/run/user/{os.getuid()}")
    else:
        folder = Path.home() / ".config"
    paths = (
        os.environ.get("REGISTRY_AUTH_FILE") or f"{folder}/containers/auth.json",
        f"{platformdirs.user_config_dir('containers')}/auth.json",
    )
    return [path for path in paths if os.access(path, os.R_OK)]
