"""The entry point. It sets up the streams, signals and home folder before any slow import."""

import gc
import os
import signal
import sys
from contextlib import suppress

from gpuimg.console import say
from gpuimg.errors import INTERRUPTED, NO_HOME

if sys.platform == "win32":
    _CLOSED_TERMINAL = signal.SIGBREAK
else:
    _CLOSED_TERMINAL = signal.SIGHUP


class _Interruptions:
    """Handles Ctrl-C. The first stops the work, the second only warns, and the third exits."""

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
    # A command is short, and would spend a tenth of its time on looking for cycles.
    gc.set_threshold(100_000)
    interruptions = _Interruptions()
    try:
        # A cancelled CI job cleans up as Ctrl-C does. So does a closed terminal, unless nohup has
        # set its signal to be ignored.
        for number in (signal.SIGINT, _CLOSED_TERMINAL, signal.SIGTERM):
            if number == signal.SIGTERM or signal.getsignal(number) != signal.SIG_IGN:
                signal.signal(number, interruptions)
        _set_up_streams()
        if os.path.expanduser("~") == "~":  # noqa: PTH111 (pathlib's raises)
            os.environ["HOME"] = NO_HOME
        if sys.platform == "win32":
            # Windows looks for programs in the current folder first, where a stranger's repository
            # could hold a git.exe.
            os.environ["NODEFAULTCURRENTDIRECTORYINEXEPATH"] = "1"
        code = _run_command()
    except KeyboardInterrupt:
        code = INTERRUPTED
    if code:
        # Threads that were left in a request or a solve would abort Python as it shuts down. All
        # output has been flushed by now.
        os._exit(INTERRUPTED if interruptions.count else code)
    gc.freeze()  # spares the search for cycles as Python shuts down


def _run_command() -> int:
    """Run the command line, and return its exit code."""
    from gpuimg.cli.failures import explained
    from gpuimg.cli.main import gpuimg

    try:
        # On Windows, click would match a pattern for targets, such as tf1.*, against files.
        gpuimg(prog_name="gpuimg", windows_expand_args=False)
    except SystemExit as ending:
        return int(ending.code or 0)
    except OSError as caught:  # the help, or an error itself, could not be written
        error = explained(caught)
        with suppress(OSError):
            say(f"Error: {error}")
        return error.exit_code
    return 0


def _set_up_streams() -> None:
    """Replace closed streams with /dev/null, and escape the characters that the locale lacks."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            # This gets the lowest free descriptor, which is the stream's own.
            descriptor = os.open(os.devnull, os.O_RDWR)
            os.set_inheritable(descriptor, True)
            setattr(sys, name, os.fdopen(descriptor, mode))
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
