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
    """Copies what a child writes to this process's streams, with a thread for each.

    The child writes into the "inlet" of a pipe or a pseudo-terminal, and the thread reads from its
    "outlet". The end of a `with` block waits for the threads, and raises if the disk was full.
    """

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
        # After a failure the child may live on and hold its inlet open, so do not wait for ever.
        timeout = 1 if failure else None
        for copier in self._copiers:
            copier.join(timeout)
        if self._full_disk and not failure:
            raise self._full_disk

    def to(self, stream: TextIO) -> int:
        """Return a descriptor that leads to the stream, and is a terminal if the stream is."""
        destination = stream.fileno()
        for other, inlet in self._inlets.items():
            if os.path.sameopenfile(other, destination):  # as with 2>&1, where the order matters
                return inlet
        outlet, inlet = os.openpty() if os.isatty(destination) else os.pipe()
        if os.isatty(inlet):
            tty.setraw(inlet)
        self._inlets[destination] = inlet
        self.resize()
        copier = threading.Thread(target=self._copy, args=(outlet, destination), daemon=True)
        self._copiers.append(copier)
        copier.start()
        return inlet

    def resize(self) -> None:
        """Give each pseudo-terminal the size of the real terminal behind it."""
        for destination, inlet in self._inlets.items():
            if os.isatty(destination):
                size = fcntl.ioctl(destination, termios.TIOCGWINSZ, bytes(8))
                fcntl.ioctl(inlet, termios.TIOCSWINSZ, size)

    @property
    def transcript(self) -> bytes:
        """Return the beginning and the end of the output.

        The lines are in the order in which they came, since a diagnosis reads much from the last.
        """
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
            # Any other error is a terminal's end of file, or a reader that left, which the child
            # now learns as it would have without the relay.
            if error.errno in (errno.ENOSPC, errno.EDQUOT):
                self._full_disk = error
        finally:
            os.close(outlet)
