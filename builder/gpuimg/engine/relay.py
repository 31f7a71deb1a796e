"""Passes a child's output on unchanged, and keeps a transcript."""

import errno
import fcntl
import os
import select
import signal
import termios
import threading
import tty
from typing import TextIO

from gpuimg.engine.transcript import Transcript

_CHUNK_BYTES = 1 << 16


class Relay:
    def __init__(self) -> None:
        self._transcript = Transcript()
        self._inlets: dict[int, int] = {}  # by destination
        self._copiers: list[threading.Thread] = []
        self._full_disk: OSError | None = None

    def __enter__(self) -> "Relay":
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        for inlet in self._inlets.values():
            os.close(inlet)
        for copier in self._copiers:
            copier.join(1 if failure else None)
        if self._full_disk and not failure:
            raise self._full_disk

    def to(self, stream: TextIO) -> int:
        """A descriptor for the child, which is a terminal if the stream is."""
        destination = stream.fileno()
        for other, inlet in self._inlets.items():
            if os.path.sameopenfile(other, destination):  # as with 2>&1, where the order matters
                return inlet
        outlet, inlet = os.openpty() if os.isatty(destination) else os.pipe()
        if os.isatty(inlet):
            tty.setraw(inlet)
        self._inlets[destination] = inlet
        self.resize()
        self._copiers.append(
            threading.Thread(target=self._copy, args=(outlet, destination), daemon=True)
        )
        self._copiers[-1].start()
        return inlet

    def resize(self) -> None:
        for destination, inlet in self._inlets.items():
            if os.isatty(destination):
                fcntl.ioctl(
                    inlet,
                    termios.TIOCSWINSZ,
                    fcntl.ioctl(destination, termios.TIOCGWINSZ, bytes(8)),
                )

    @property
    def kept(self) -> bytes:
        """The lines in the order in which they came, since a diagnosis reads much from what came last."""
        return self._transcript.in_order()

    def _copy(self, outlet: int, destination: int) -> None:
        # A signal that this thread took would not wake the main one, where Python runs its handler.
        signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
        try:
            while chunk := os.read(outlet, _CHUNK_BYTES):
                self._transcript.add(destination, chunk)
                while chunk:
                    select.select([], [destination], [])  # the caller may have made it non-blocking
                    chunk = chunk[os.write(destination, chunk) :]
        except OSError as error:
            # Else it is a terminal's end of file, or a reader that left, which the child now learns as it would have.
            if error.errno in (errno.ENOSPC, errno.EDQUOT):
                self._full_disk = error
        finally:
            os.close(outlet)
