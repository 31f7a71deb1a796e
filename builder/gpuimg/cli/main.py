"""The group of commands, and the one place where errors become messages and exit codes."""

import difflib
import importlib
import pkgutil
import sys
from contextlib import suppress
from typing import Any

import click

from gpuimg import __version__, console
from gpuimg.cli import commands
from gpuimg.cli.failures import LEFT_TO_CLICK, explained
from gpuimg.cli.output import JSON_WANTED, print_json
from gpuimg.cli.suggestions import add_completion
from gpuimg.console import printable, say
from gpuimg.errors import INTERRUPTED, ServiceError
from gpuimg.matrix.request import is_target

# The commands as --help groups them.
TASKS = {
    "Get an environment": ("list", "resolve", "build", "run"),
    "Revive a repository": ("init", "add", "lock"),
    "Find out what is wrong": ("diagnose", "doctor", "audit", "test"),
    "Share images, and run CI": (
        "publish",
        "pull",
        "export",
        "render",
        "receipts",
        "verify",
        "sweep",
        "ci",
    ),
    "Look after gpuimg": ("cache", "completion"),
}
_WORK_ON_WINDOWS = ("diagnose", "resolve", "list", "init", "completion")
# What people type out of habit from other tools, and what they mean.
_OTHER_TOOLS_WORDS = {
    "clean": "cache prune",
    "exec": "run",
    "help": "--help",
    "images": "cache",
    "prune": "cache prune",
    "push": "publish",
    "shell": "run",
    "version": "--version",
}


def _remember_verbose(_: click.Context, __: click.Parameter, wanted: bool) -> None:
    if wanted:  # it may come before the command's name or after it
        console.verbose = True


_verbose_option = click.option(
    "--verbose",
    is_flag=True,
    is_eager=True,
    expose_value=False,
    callback=_remember_verbose,
    help="Show every check, the commands run, their output, and tracebacks.",
)


def _add_verbose(command: click.Command) -> None:
    if all(parameter.name != "verbose" for parameter in command.params):
        _verbose_option(command)
    if isinstance(command, click.Group):
        for subcommand in command.commands.values():
            _add_verbose(subcommand)


def _ask_for_wsl(**_: object) -> None:
    raise ServiceError(
        f"`{click.get_current_context().command_path}` needs Linux. "
        "Run `wsl --install`, then install gpuimg in WSL2 and run the command there."
    )


def _make_refuse(command: click.Command) -> None:
    """Replace only the command's work, so that its --help and --json still answer."""
    if isinstance(command, click.Group):
        for subcommand in command.commands.values():
            _make_refuse(subcommand)
    else:
        command.callback = _ask_for_wsl


def summary_of(command: click.Command | None) -> str:
    assert command is not None
    return (command.help or "").partition("\n")[0]


def _likely_command(typed: str, known: list[str]) -> str | None:
    if is_target(typed):
        return f"build {typed}"
    if typed.lower() in _OTHER_TOOLS_WORDS:
        return _OTHER_TOOLS_WORDS[typed.lower()]
    close = difflib.get_close_matches(typed.lower(), known)
    return close[0] if close else None


class _LazyGroup(click.Group):
    def list_commands(self, context: click.Context) -> list[str]:
        return sorted(module.name for module in pkgutil.iter_modules(commands.__path__))

    def get_command(self, context: click.Context, name: str) -> click.Command | None:
        """Import a command only when it is asked for, so that start-up stays quick."""
        if name not in self.list_commands(context):
            return None
        command: click.Command = importlib.import_module(f"{commands.__name__}.{name}").command
        add_completion(command)
        _add_verbose(command)
        if sys.platform == "win32" and name not in _WORK_ON_WINDOWS:
            _make_refuse(command)
        return command

    def format_commands(self, context: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, self.list_commands(context)))
        for task, names in TASKS.items():
            with formatter.section(task):
                rows = []
                for name in names:
                    rows.append((name.ljust(width), summary_of(self.get_command(context, name))))
                formatter.write_dl(rows)

    def resolve_command(
        self, context: click.Context, arguments: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name = arguments[0]
        known = self.list_commands(context)
        if name in known or name.startswith("-") or context.resilient_parsing:
            return super().resolve_command(context, arguments)
        message = f"No such command {name!r}."
        if meant := _likely_command(name, known):
            message += f" Did you mean `gpuimg {meant}`?"
        raise click.UsageError(message, context)

    def invoke(self, context: click.Context) -> Any:
        try:
            return super().invoke(context)
        except KeyboardInterrupt:
            say("\nInterrupted. Downloads and finished layers are kept.")
            context.exit(INTERRUPTED)
        except LEFT_TO_CLICK:
            raise
        except Exception as caught:
            error = explained(caught)
            say(f"Error: {printable(str(error))}")
            if context.meta.get(JSON_WANTED):
                with suppress(OSError):  # the error may be that stdout cannot be written
                    print_json(error=printable(str(error)), findings=error.findings)
            context.exit(error.exit_code)


@click.group(
    cls=_LazyGroup,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120},
)
@click.version_option(__version__, prog_name="gpuimg")
@_verbose_option
def gpuimg() -> None:
    """gpuimg builds a TensorFlow GPU environment that works, and tests it.

    A target names a TensorFlow series and a GPU, as in tf1.15-turing.

    \b
    Examples:
      gpuimg build tf1.15-turing
      gpuimg run tf1.15-turing -- python train.py
      gpuimg init --gpu "RTX 3090"     # in an old repository; then gpuimg build
      gpuimg diagnose train.log

    `gpuimg COMMAND --help` explains a command, with examples.
    """
