"""Registry logins, from Docker's configuration and credential helpers, or else from `podman login`."""

import base64
import os
import re
from dataclasses import dataclass, field
from pathlib import Path

import platformdirs
from docker import auth
from docker.errors import DockerException

from gpuimg.errors import InputError


@dataclass(frozen=True)
class Login:
    user: str
    password: str = field(repr=False)
    identity_token: str = field(repr=False)  # what some registries leave in place of a password

    @property
    def encoded(self) -> str:
        return base64.b64encode(f"{self.user}:{self.password}".encode()).decode()


def host_of(reference: str) -> str:
    host: str = auth.resolve_index_name(auth.split_repo_name(reference)[0])
    return host


def is_loopback(host: str) -> bool:
    return re.fullmatch(r"(localhost|127(\.[0-9]+){3})(:[0-9]+)?", host) is not None


def find_login(host: str) -> Login | None:
    podmans = (  # in the order of containers-auth.json(5)
        os.environ.get("REGISTRY_AUTH_FILE") or f"{_runtime_folder()}/containers/auth.json",
        f"{platformdirs.user_config_dir('containers')}/auth.json",
    )
    for path in (None, *(path for path in podmans if os.access(path, os.R_OK))):
        try:
            entry = auth.load_config(path).resolve_authconfig(host)
        except (DockerException, ValueError, AttributeError) as error:
            # The cause is left out, since a helper's output or a damaged entry may hold the secret.
            raise InputError(
                f"Cannot read the login for {host} ({type(error).__name__}): the credential helper failed, or "
                f"{path or 'config.json of Docker'} is damaged. Run `docker login {host}` to see why."
            ) from None
        fields = {name.lower(): value for name, value in (entry or {}).items()}
        if fields.get("password") or fields.get("identitytoken"):
            return Login(
                fields.get("username", ""),
                fields.get("password", ""),
                fields.get("identitytoken", ""),
            )
    return None


def _runtime_folder() -> Path:
    return Path(os.environ.get("XDG_RUNTIME_DIR") or f"/run/user/{os.getuid()}")
