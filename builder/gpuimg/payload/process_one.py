"""Serves as process 1 of `gpuimg run`, and passes signals on to the user's command.

The kernel drops each signal that process 1 has no handler for. The engines' own --init needs a
program that many installations lack, and every image has Python.

Its arguments are a JSON list of commands to run in the background, and then the command itself.
"""

import json
import os
import signal
import sys
from typing import List

# Holds, as JSON, the variables that an engine's env file cannot carry.
PACKED_VARIABLES = "GPUIMG_PACKED_VARIABLES"
_FORWARDED = {
    signal.SIGHUP,
    signal.SIGINT,
    signal.SIGQUIT,
    signal.SIGTERM,
    signal.SIGUSR1,
    signal.SIGUSR2,
}


def _start(command: List[str], in_background: bool) -> int:
    """Start a command in a process group of its own, and return its process id."""
    child = os.fork()
    if child:
        return child
    os.setpgid(0, 0)
    if in_background:
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
    elif os.isatty(0):
        # As the terminal's foreground group it gets Ctrl-C directly, and only once.
        signal.signal(signal.SIGTTOU, signal.SIG_IGN)
        os.tcsetpgrp(0, os.getpid())
    # The command must not inherit what Python and this program do with signals.
    for number in (signal.SIGINT, signal.SIGPIPE, signal.SIGTTOU, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_SETMASK, ())
    try:
        os.execvp(command[0], command)
    except OSError as error:
        print(f"{command[0]}: {error.strerror}", file=sys.stderr, flush=True)
        # As a shell would end.
        os._exit(127 if isinstance(error, FileNotFoundError) else 126)


def _supervise(command: int) -> None:
    """Pass signals on to the command's process, and exit as it does."""
    while True:
        number = signal.sigwait({signal.SIGCHLD, *_FORWARDED})
        if number != signal.SIGCHLD:
            # Just after its start it has no group of its own yet.
            leads_a_group = os.getpgid(command) == command
            os.kill(-command if leads_a_group else command, number)
        # Process 1 must also collect every orphan that has ended.
        ended, status = os.waitpid(-1, os.WNOHANG)
        while ended:
            if ended == command:
                sys.exit(_exit_code(status))
            ended, status = os.waitpid(-1, os.WNOHANG)


def _exit_code(status: int) -> int:
    if os.WIFEXITED(status):
        return os.WEXITSTATUS(status)
    return 128 + os.WTERMSIG(status)


if __name__ == "__main__":
    signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGCHLD, *_FORWARDED})
    os.environ.update(json.loads(os.environ.pop(PACKED_VARIABLES, "{}")))
    if "PYTHONUSERBASE" in os.environ:  # the project's own programs
        os.environ["PATH"] = f"{os.environ['PYTHONUSERBASE']}/bin:{os.environ['PATH']}"
    for server in json.loads(sys.argv[1]):
        _start(server, in_background=True)
    _supervise(_start(sys.argv[2:], in_background=False))
