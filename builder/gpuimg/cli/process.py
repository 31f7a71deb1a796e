"""The entry point. It readies the streams, the signals and the home folder, before anything slow is imported."""

import gc
import os
import signal
import sys
from contextlib import suppress

from gpuimg.console import say
from gpuimg.errors import INTERRUPTED, NO_HOME


class _Interruptions:
    """The first stops the work, the second must not stop the cleaning up, and the third stops that too."""

    count = 0

    def __call__(self, *_: object) -> None:
        self.count += 1
        if self.count == 1:
            raise KeyboardInterrupt
        if self.count > 2:
            os._exit(INTERRUPTED)
        with suppress(OSError):
            os.write(2, b"\nCleaning up. Press Ctrl-C once more to leave that to the next run.\n")


def main() -> None:
    gc.set_threshold(
        100_000
    )  # a command is short, and would spend a tenth of its time on looking for cycles
    interruptions = _Interruptions()
    try:
        # A cancelled CI job cleans up as Ctrl-C does, and so does a closed terminal unless nohup is in force.
        for number in (signal.SIGINT, signal.SIGHUP, signal.SIGTERM):
            if number == signal.SIGTERM or signal.getsignal(number) != signal.SIG_IGN:
                signal.signal(number, interruptions)
        _ready_streams()
        if os.path.expanduser("~") == "~":  # noqa: PTH111 (pathlib's raises)
            os.environ["HOME"] = NO_HOME
        code = _exit_code()
    except KeyboardInterrupt:
        code = INTERRUPTED
    if code:
        # Threads that were left in a request or a solve would abort Python as it shuts down. All output is flushed.
        os._exit(INTERRUPTED if interruptions.count else code)
    gc.freeze()  # nor need it look for cycles as it ends


def _exit_code() -> int:
    from gpuimg.cli.failures import explained
    from gpuimg.cli.main import gpuimg

    try:
        gpuimg(prog_name="gpuimg")
    except SystemExit as ending:
        return int(ending.code or 0)
    except OSError as caught:  # the help, or an error itself, could not be written
        error = explained(caught)
        with suppress(OSError):
            say(f"Error: {error}")
        return error.exit_code
    return 0


def _ready_streams() -> None:
    """One that is closed reads as empty and discards. A character that the locale lacks is written as an escape."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            descriptor = os.open(
                os.devnull, os.O_RDWR
            )  # the lowest free one, which is the stream's own
            os.set_inheritable(descriptor, True)
            setattr(sys, name, os.fdopen(descriptor, mode))
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
