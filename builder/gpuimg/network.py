"""Gives every request to an index or a registry the same certificates and retries."""

from http.client import responses
from typing import Any

import requests
import truststore
from requests.adapters import HTTPAdapter, Retry

from gpuimg import __version__
from gpuimg.console import say

TIMEOUT_SECONDS = 60  # of silence; a caching mirror may first fetch the whole file
_LONGEST_PAUSE_SECONDS = 30  # whatever Retry-After asks for
_BUSY_STATUSES = (429, 500, 502, 503, 504)

# Trust the system's certificate authorities, beside those that requests has or is given.
truststore.inject_into_ssl()


class Session(requests.Session):
    """Sends requests under gpuimg's name, and tries again when a server is busy."""

    def __init__(self) -> None:
        super().__init__()
        self.headers["User-Agent"] = f"gpuimg/{__version__}"
        retry = _Retry(
            total=4,
            connect=2,
            read=2,
            backoff_factor=0.25,
            status_forcelist=_BUSY_STATUSES,
            raise_on_status=False,
        )
        for scheme in ("http://", "https://"):
            self.mount(scheme, HTTPAdapter(max_retries=retry))


def cause_of(error: BaseException) -> str:
    """Say why a request failed, without its address, which the clients' own messages repeat."""
    if isinstance(error, requests.HTTPError) and error.response is not None:
        status = error.response.status_code
        return f"HTTP {status} {responses.get(status, '')}".rstrip()
    # The innermost exception is the one that tells what went wrong.
    while cause := error.__cause__ or error.__context__:
        error = cause
    is_from_system = isinstance(error, OSError) and not isinstance(error, requests.RequestException)
    return str(error) if is_from_system else type(error).__name__


class _Retry(Retry):
    """Honours Retry-After up to a limit, and tells the user of the pause."""

    def get_retry_after(self, response: Any) -> float | None:
        asked = response.headers.get("Retry-After", "")
        if not asked.isdecimal():
            return None
        pause = min(int(asked), _LONGEST_PAUSE_SECONDS)
        say(f"The server is busy, and asks for a pause of {asked} s. Trying again in {pause} s.")
        return pause
