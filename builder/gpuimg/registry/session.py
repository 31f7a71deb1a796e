"""Sends requests to one registry, and answers its challenges with the user's login."""

import contextlib
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urljoin, urlsplit
from urllib.request import parse_http_list, parse_keqv_list

import msgspec
import requests

from gpuimg.console import printable
from gpuimg.engine.logins import Login, find_login, is_loopback
from gpuimg.errors import ServiceError
from gpuimg.network import TIMEOUT_SECONDS, Session

_DENIED = (requests.codes.unauthorized, requests.codes.forbidden)
_UNSUPPORTED = (400, 405, 406, 415)


class DeniedError(ServiceError):
    """Says that the registry answered, and refused."""


class HiddenError(DeniedError):
    """Says that the repository is private or does not exist yet.

    Docker Hub and Quay refuse both alike.
    """


class UnsupportedError(ServiceError):
    """Says that the registry does not take this kind of request or content."""


class Reply(NamedTuple):
    """Holds a registry's answer."""

    headers: Mapping[str, str]
    body: bytes | None  # None for what the registry does not have


class _Token(msgspec.Struct):
    """Holds a token service's answer, which may use either name."""

    token: str | None = None
    access_token: str | None = None


class RegistrySession:
    """Keeps the connection to a registry, and the token for one scope of it."""

    def __init__(self, host: str, *, scheme: str | None, scope: str) -> None:
        self.host = host
        self._scope = scope
        if not scheme:
            scheme = "http" if is_loopback(host) else "https"
        api_host = "registry-1.docker.io" if host == "docker.io" else host
        self._origin = f"{scheme}://{api_host}/"
        self._authorization: str | None = None
        self._hides_repositories = False
        self._session = Session()
        self._session.trust_env = not is_loopback(host)  # a proxy's loopback is not this machine's

    def request(self, method: str, location: str, *, limit: int = 4 << 20, **options: Any) -> Reply:
        """Send a request, with a login if the registry asks, and read at most `limit` bytes."""
        url = urljoin(self._origin, location)
        # Uploads may go to another host, which must not see the login.
        is_ours = url.startswith(self._origin)
        try:
            response = self._send(method, url, self._authorization if is_ours else None, **options)
            if response.status_code == requests.codes.unauthorized and is_ours:
                self._refuse_foreign_challenge(response)
                challenge = response.headers.get("WWW-Authenticate", "")
                self._authorization = self._answer_challenge(challenge)
                response = self._send(method, url, self._authorization, **options)
            with response:
                if response.status_code == requests.codes.not_found and method in ("GET", "HEAD"):
                    return Reply(response.headers, None)
                self._raise_for_status(response)
                return Reply(response.headers, self._body(response, limit))
        except requests.RequestException as error:
            raise ServiceError(
                f"Cannot reach {self.host}: {_root_cause(error)}. {self._advice(error)}"
            ) from error

    def _send(
        self, method: str, url: str, authorization: str | None, **options: Any
    ) -> requests.Response:
        def authorize(request: requests.PreparedRequest) -> requests.PreparedRequest:
            # Through `auth`, since requests would replace a plain header with a login from .netrc.
            if authorization:
                request.headers["Authorization"] = authorization
            return request

        return self._session.request(
            method,
            url,
            auth=authorize,
            verify=_certificate_authority(url),
            timeout=TIMEOUT_SECONDS,
            stream=True,
            **options,
        )

    def _refuse_foreign_challenge(self, response: requests.Response) -> None:
        """Refuse a challenge from a host that the registry redirected to.

        A challenge names where the login goes, so answering it would give that host the login.
        """
        challenger = urlsplit(response.url).hostname
        if challenger != urlsplit(self._origin).hostname:
            raise DeniedError(
                f"{self.host} redirects to {challenger}, which wants a login and does not get "
                f"the one for {self.host}. "
                "Name the registry by its own address, or tell its administrator."
            )

    def _answer_challenge(self, challenge: str) -> str | None:
        """Return the Authorization header that a WWW-Authenticate header asks for."""
        login = find_login(self.host)
        kind, _, parameters = challenge.partition(" ")
        if kind.lower() != "bearer":
            return _basic_authorization(login)
        pairs = [item for item in parse_http_list(parameters) if item.partition("=")[2]]
        given = parse_keqv_list(pairs)
        token = self._fetch_token(given.get("realm") or "", given.get("service"), login)
        return f"Bearer {token}"

    def _fetch_token(self, realm: str, service: str | None, login: Login | None) -> str:
        """Trade the login, if there is one, for a token from the service at `realm`."""
        own_scheme = self._origin.partition("//")[0]
        if not realm.startswith(("https://", own_scheme)):
            raise ServiceError(
                f"{self.host} sends logins to {realm!r}, which is not HTTPS. "
                "Tell its administrator."
            )
        query = {"service": service, "scope": self._scope}
        if login and login.identity_token:
            form = query | {
                "grant_type": "refresh_token",
                "refresh_token": login.identity_token,
                "client_id": "gpuimg",
            }
            response = self._send("POST", realm, None, data=form)
        else:
            response = self._send("GET", realm, _basic_authorization(login), params=query)
        # Any other refusal may also mean that the repository does not exist yet.
        is_login_refused = bool(login) and response.status_code == requests.codes.unauthorized
        self._hides_repositories = not is_login_refused
        self._raise_for_status(response)
        with contextlib.suppress(msgspec.DecodeError):
            answer = msgspec.json.decode(self._body(response, 1 << 20), type=_Token)
            if token := answer.token or answer.access_token:
                return token
        raise ServiceError(
            f"{self.host} answered the login with no token. "
            "Check any proxy, or tell its administrator."
        )

    def _raise_for_status(self, response: requests.Response) -> None:
        status = response.status_code
        if status in _DENIED:
            raise self._denial(status)
        if status == requests.codes.too_many_requests:
            raise ServiceError(
                f"{self.host} limits requests, and this machine has reached the limit (HTTP 429). "
                f"Run this again later, or after `docker login {self.host}`, "
                "which may raise the limit."
            )
        if not response.ok:
            start_of_body = next(response.iter_content(300), b"")
            said = printable(start_of_body.decode(errors="replace")).strip()
            error_class = UnsupportedError if status in _UNSUPPORTED else ServiceError
            raise error_class(
                f"{self.host} answered {response.request.method} {urlsplit(response.url).path} "
                f"with HTTP {status}: {said}\n"
                "Check that it is an OCI registry and is well, then run this again."
            )

    def _denial(self, status: int) -> DeniedError:
        """Return the error for a refusal, which says so if the repository may just be missing."""
        login = find_login(self.host)
        cause = f"refused the login of {login.user or 'a token'}" if login else "wants a login"
        _, name, actions = self._scope.split(":")
        what = f"{self.host} {cause} to {actions.replace(',', ' and ')} {name} (HTTP {status})."
        fix = f"Check the name, and run `docker login {self.host}` or `podman login {self.host}`."
        if self._hides_repositories and (login or actions == "pull"):
            return HiddenError(f"{what} The repository may be private, or not exist. {fix}")
        return DeniedError(f"{what} {fix}")

    def _body(self, response: requests.Response, limit: int) -> bytes:
        body = bytearray()
        for chunk in response.iter_content(1 << 16):
            body += chunk
            if len(body) > limit:
                raise ServiceError(
                    f"{self.host} sent more than the {limit:,} bytes expected. Check the registry."
                )
        return bytes(body)

    def _advice(self, error: requests.RequestException) -> str:
        if isinstance(error, requests.exceptions.SSLError):
            return (
                "Put its certificate authority in the system's store "
                f"or in /etc/docker/certs.d/{self.host}/ca.crt; "
                "for a registry without TLS, write http:// before it."
            )
        return "Check the address and the network, then run the same command again."


def _basic_authorization(login: Login | None) -> str | None:
    return f"Basic {login.encoded}" if login else None


def _certificate_authority(url: str) -> str | bool:
    """Return the file of certificates to trust for this address, or True for the default ones."""
    from_docker = Path("/etc/docker/certs.d", urlsplit(url).netloc, "ca.crt")
    if from_docker.is_file():
        return str(from_docker)
    # requests itself reads this variable only where it also reads the proxy's.
    return os.environ.get("REQUESTS_CA_BUNDLE") or True


def _root_cause(error: BaseException) -> str:
    """Return the innermost error's text.

    The outer errors repeat the address, whose query may hold an upload's secret.
    """
    while cause := error.__cause__ or error.__context__:
        error = cause
    return str(error)
