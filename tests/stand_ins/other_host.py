"""Runs gpuimg on Linux as if on another system: `python other_host.py windows|macos ARGUMENTS`.

Only gpuimg's own modules are deceived, since its libraries would look for the real system's DLLs.
Paths, the filesystem and the console stay those of Linux.
"""

import builtins
import os
import platform
import signal
import sys
import warnings

# What `dir` gives in CPython 3.11 for Windows.
OS_ON_WINDOWS = """
    DirEntry EX_OK F_OK O_APPEND O_BINARY O_CREAT O_EXCL O_NOINHERIT O_RANDOM O_RDONLY O_RDWR
    O_SEQUENTIAL O_SHORT_LIVED O_TEMPORARY O_TEXT O_TRUNC O_WRONLY P_DETACH P_NOWAIT P_NOWAITO
    P_OVERLAY P_WAIT PathLike R_OK SEEK_CUR SEEK_END SEEK_SET TMP_MAX W_OK X_OK abort access
    add_dll_directory altsep chdir chmod close closerange cpu_count curdir defpath device_encoding
    devnull dup dup2 environ error execl execle execlp execlpe execv execve execvp execvpe extsep
    fdopen fsdecode fsencode fspath fstat fsync ftruncate get_exec_path get_handle_inheritable
    get_inheritable get_terminal_size getcwd getcwdb getenv getlogin getpid getppid isatty kill
    linesep link listdir lseek lstat makedirs mkdir name open pardir path pathsep pipe popen putenv
    read readlink remove removedirs rename renames replace rmdir scandir sep set_handle_inheritable
    set_inheritable spawnl spawnle spawnv spawnve startfile stat stat_result statvfs_result strerror
    supports_bytes_environ supports_dir_fd supports_effective_ids supports_fd
    supports_follow_symlinks symlink system terminal_size times times_result truncate umask
    uname_result unlink unsetenv urandom utime waitpid waitstatus_to_exitcode walk write _exit
"""
SIGNAL_ON_WINDOWS = """
    CTRL_BREAK_EVENT CTRL_C_EVENT Handlers NSIG SIGABRT SIGBREAK SIGFPE SIGILL SIGINT SIGSEGV
    SIGTERM SIG_DFL SIG_IGN Signals default_int_handler getsignal raise_signal set_wakeup_fd signal
    strsignal valid_signals
"""
# Python's manual marks these "Availability: Unix".
UNIX_MODULES = "crypt curses fcntl grp posix pty pwd readline resource syslog termios tty"
# How the names in `os` begin that it marks as Linux's, or as missing from macOS.
NOT_ON_MACOS = (
    *("copy_file_range", "eventfd", "fdatasync", "getrandom", "getres", "getxattr", "listxattr"),
    *("memfd_", "O_NOATIME", "O_PATH", "O_TMPFILE", "pidfd_", "pipe2", "posix_f"),
    *("sched_getaffinity", "sched_setaffinity", "setres", "setxattr", "splice", "unshare"),
)


class View:
    """A module with only some of its names, and with other values for some."""

    def __init__(self, module, has=lambda name: True, **values):
        vars(self).update(values, _module=module, _has=has)

    def __getattr__(self, name):
        if not self._has(name):
            raise AttributeError(f"module {self._module.__name__!r} has no attribute {name!r}")
        return getattr(self._module, name)

    def __setattr__(self, name, value):
        setattr(self._module, name, value)


WINDOWS = dict.fromkeys(UNIX_MODULES.split()) | {
    "os": View(os, OS_ON_WINDOWS.split().__contains__, name="nt"),
    "platform": View(platform, system=lambda: "Windows", machine=lambda: "AMD64"),
    "signal": View(signal, SIGNAL_ON_WINDOWS.split().__contains__, SIGBREAK=signal.SIGQUIT),
    "sys": View(sys, platform="win32"),
}
MACOS = {
    "os": View(os, lambda name: not name.startswith(NOT_ON_MACOS)),
    "platform": View(platform, system=lambda: "Darwin", machine=lambda: "arm64"),
    "sys": View(sys, platform="darwin"),
}


def imitate(modules):
    real_import = builtins.__import__

    def import_module(name, globals=None, *others, **options):
        is_gpuimgs = (globals or {}).get("__name__", "").startswith("gpuimg")
        if not is_gpuimgs or name not in modules:
            return real_import(name, globals, *others, **options)
        if modules[name] is None:
            raise ModuleNotFoundError(f"No module named {name!r}", name=name)
        return modules[name]

    builtins.__import__ = import_module
    # With `-X warn_default_encoding`, this stops a read that would be in cp1252 on Windows.
    warnings.filterwarnings("error", category=EncodingWarning, module="gpuimg")


if __name__ == "__main__":
    imitate({"windows": WINDOWS, "macos": MACOS}[sys.argv.pop(1)])
    from gpuimg.cli.process import main

    main()
