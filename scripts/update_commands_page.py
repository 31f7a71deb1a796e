"""Writes docs/commands.md from the commands' own help."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import click

from gpuimg.cli.main import TASKS, gpuimg, summary_of

PAGE = Path(__file__).parent.parent / "docs" / "commands.md"
INTRODUCTION = """\
# Commands

<!-- Written by scripts/update_commands_page.py from the commands' help. -->

`gpuimg COMMAND --help` adds examples. [Scripting](scripting.md) has the exit codes and the JSON.
"""


def commands() -> Iterator[tuple[str, click.Command]]:
    for name in (name for names in TASKS.values() for name in names):
        command = gpuimg.get_command(click.Context(gpuimg), name)
        assert command is not None
        if isinstance(command, click.Group):
            yield from (
                (f"{name} {word}", subcommand) for word, subcommand in command.commands.items()
            )
        else:
            yield name, command


def option_lines(command: click.Command) -> list[str]:
    options = (parameter for parameter in command.params if isinstance(parameter, click.Option))
    records = (option.get_help_record(click.Context(command)) for option in options)
    return [f"- `{flags}`: {' '.join(text.split())}" for flags, text in filter(None, records)]


def page() -> str:
    uses = Counter(line for _, command in commands() for line in option_lines(command))
    sections = [INTRODUCTION, "## Options that several commands take\n"]
    sections.append("".join(f"{line}\n" for line, count in uses.items() if count > 1))
    for name, command in commands():
        usage = " ".join(
            ["gpuimg", name, *command.collect_usage_pieces(click.Context(command))[1:]]
        )
        sections += [f"## {name}\n", f"`{usage}`: {summary_of(command)}\n"]
        sections.append("".join(f"{line}\n" for line in option_lines(command) if uses[line] == 1))
    return "\n".join(filter(None, sections))


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
