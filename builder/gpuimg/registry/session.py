"""Requests to one registry, which answer its challenges with the user's login."""

import contextlib
import os
from pathlib import Path
from typing import Any
from urllib.parse import urljoin, urlsplit
from urllib.request import parse_http_list, parse_keqv_list

import msgspec
import requests

from gpuimg.console import printable
from gpuimg.engine.logins import find_login, is_loopback
from gpuimg.errors import ServiceError
from gpuimg.network import TIMEOUT_SECONDS, Session

_DENIED = (requests.codes.unauthorized, requests.codes.forbidden)
_UNSUPPORTED = (400, 405, 406, 415)


class DeniedError(ServiceError):
    """The registry answered, and said no."""


class HiddenError(DeniedError):
    """Docker Hub and Quay refuse a repository that does not exist yet just as they refuse a private one."""


class UnsupportedError(ServiceError):
    """The registry does not take this kind of request or content."""


class _Token(msgspec.Struct):
    token: str | None = None
    access_token: str | None = None


class RegistrySession:
    def __init__(self, host: str, *, scheme: str | None, scope: str) -> None:
        self.host, self._scope = host, scope
        scheme = scheme or ("http" if is_loopback(host) else "https")
        self._origin = f"{scheme}://{'registry-1.docker.io' if host == 'docker.io' else host}/"
        self._authorization: str | None = None
        self._hides_repositories = False
        self._session = Session()
        self._session.trust_env = not is_loopback(host)  # a proxy's loopback is not this machine's

    def request(
        self, method: str, location: str, *, limit: int = 4 << 20, **options: Any
    ) -> tuple[Any, bytes | None]:
        """The answer's headers and its body, which is None for what the registry does not have."""
        url = urljoin(self._origin, location)
        is_ours = url.startswith(
            self._origin
        )  # uploads may go to another host, which must not see the login
        try:
            response = self._send(method, url, self._authorization if is_ours else None, **options)
            if response.status_code == requests.codes.unauthorized and is_ours:
                self._check_asker(response)
                self._authorization = self._answer(response.headers.get("WWW-Authenticate", ""))
                response = self._send(method, url, self._authorization, **options)
            with response:
                if response.status_code == requests.codes.not_found and method in ("GET", "HEAD"):
                    return response.headers, None
                self._check(response)
                return response.headers, self._body(response, limit)
        except requests.RequestException as error:
            raise ServiceError(
                f"Cannot reach {self.host}: {_innermost(error)}. {self._advice(error)}"
            ) from error

    def _send(
        self, method: str, url: str, authorization: str | None, **options: Any
    ) -> requests.Response:
        def authorize(request: requests.PreparedRequest) -> requests.PreparedRequest:
            # Through `auth`, since requests would replace a plain header with a login from .netrc.
            if authorization:
                request.headers["Authorization"] = authorization
            return request

        authority = Path("/etc/docker/certs.d", urlsplit(url).netloc, "ca.crt")
        # requests reads the variable only together with the proxy's.
        verify = (
            str(authority) if authority.is_file() else os.environ.get("REQUESTS_CA_BUNDLE") or True
        )
        return self._session.request(
            method,
            url,
            auth=authorize,
            verify=verify,
            timeout=TIMEOUT_SECONDS,
            stream=True,
            **options,
        )

    def _check_asker(self, response: requests.Response) -> None:
        """A challenge names where the login goes, so one from where the registry redirects to is not answered."""
        if urlsplit(response.url).hostname != urlsplit(self._origin).hostname:
            raise DeniedError(
                f"{self.host} redirects to {urlsplit(response.url).hostname}, which wants a login and does not get "
                f"the one for {self.host}. Name the registry by its own address, or tell its administrator."
            )

    def _answer(self, challenge: str) -> str | None:
        login = find_login(self.host)
        basic = f"Basic {login.encoded}" if login else None
        kind, _, parameters = challenge.partition(" ")
        if kind.lower() != "bearer":
            return basic
        given = parse_keqv_list(
            [item for item in parse_http_list(parameters) if item.partition("=")[2]]
        )
        realm, query = (
            given.get("realm") or "",
            {"service": given.get("service"), "scope": self._scope},
        )
        if not realm.startswith(("https://", self._origin.partition("//")[0])):
            raise ServiceError(
                f"{self.host} sends logins to {realm!r}, which is not HTTPS. Tell its administrator."
            )
        if login and login.identity_token:
            form = query | {
                "grant_type": "refresh_token",
                "refresh_token": login.identity_token,
                "client_id": "gpuimg",
            }
            response = self._send("POST", realm, None, data=form)
        else:
            response = self._send("GET", realm, basic, params=query)
        # Where the login itself is refused, nothing is in doubt.
        self._hides_repositories = not (
            login and response.status_code == requests.codes.unauthorized
        )
        self._check(response)
        with contextlib.suppress(msgspec.DecodeError):
            answer = msgspec.json.decode(self._body(response, 1 << 20), type=_Token)
            if token := answer.token or answer.access_token:
                return f"Bearer {token}"
        raise ServiceError(
            f"{self.host} answered the login with no token. Check any proxy, or tell its administrator."
        )

    def _check(self, response: requests.Response) -> None:
        if response.status_code in _DENIED:
            login = find_login(self.host)
            cause = f"refused the login of {login.user or 'a token'}" if login else "wants a login"
            _, name, actions = self._scope.split(":")
            may_be_new = self._hides_repositories and (login or actions == "pull")
            raise (HiddenError if may_be_new else DeniedError)(
                f"{self.host} {cause} to {actions.replace(',', ' and ')} {name} (HTTP {response.status_code}). "
                + ("The repository may be private, or not exist. " if may_be_new else "")
                + f"Check the name, and run `docker login {self.host}` or `podman login {self.host}`."
            )
        if response.status_code == requests.codes.too_many_requests:
            raise ServiceError(
                f"{self.host} limits requests, and this machine has reached the limit (HTTP 429). "
                f"Run this again later, or after `docker login {self.host}`, which may raise the limit."
            )
        if not response.ok:
            said = printable(next(response.iter_content(300), b"").decode(errors="replace")).strip()
            raise (UnsupportedError if response.status_code in _UNSUPPORTED else ServiceError)(
                f"{self.host} answered {response.request.method} {urlsplit(response.url).path} with HTTP "
                f"{response.status_code}: {said}\nCheck that it is an OCI registry and is well, then run this again."
            )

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
                f"Put its certificate authority in the system's store or in /etc/docker/certs.d/{self.host}/ca.crt; "
                "for a registry without TLS, write http:// before it."
            )
        return "Check the address and the network, then run the same command again."


def _innermost(error: BaseException) -> str:
    """The outer errors repeat the address, whose query may hold an upload's secret."""
    while cause := error.__cause__ or error.__context__:
        error = cause
    return str(error)
