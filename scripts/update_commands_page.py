"""Writes docs/commands.md from the commands' own help."""

import itertools
from collections import Counter
from pathlib import Path

import click

from gpuimg.cli.main import TASKS, gpuimg, summary_of

PAGE = Path(__file__).parent.parent / "docs" / "commands.md"
INTRODUCTION = """\
# Commands

<!-- Written by scripts/update_commands_page.py from the commands' help. -->

This page lists every command with its options. For examples, ask the command itself:

```console
$ gpuimg resolve --help
Usage: gpuimg resolve [OPTIONS] [TARGET]

  Explain which versions a target gets, and why.

  With no TARGET, it takes the project's.

  Examples:
    gpuimg resolve tf1.15-ampere
    gpuimg resolve tf2.10 --gpu h100 --driver 525.60.13
...
```

A [target](targets.md) names a TensorFlow version and a GPU, and a [project](projects.md) is a
folder with a `gpuimg.yaml`. The [glossary](glossary.md) explains gpuimg's other words.
[Scripting](scripting.md) describes the exit codes and the JSON output.
"""


def all_commands() -> dict[str, click.Command]:
    """Return every command by its name, in the help's order. A group counts as its subcommands."""
    commands = {}
    for name in itertools.chain.from_iterable(TASKS.values()):
        command = gpuimg.get_command(click.Context(gpuimg), name)
        assert command is not None
        if isinstance(command, click.Group):
            for word, subcommand in command.commands.items():
                commands[f"{name} {word}"] = subcommand
        else:
            commands[name] = command
    return commands


def option_lines(command: click.Command) -> list[str]:
    """Return an item of a Markdown list for each option that the command's help shows."""
    lines = []
    for parameter in command.params:
        if not isinstance(parameter, click.Option):
            continue
        if record := parameter.get_help_record(click.Context(command)):
            flags, text = record
            lines.append(f"- `{flags}`: {' '.join(text.split())}\n")
    return lines


def page() -> str:
    """Return the page's text. An option that several commands share is listed once, at the top."""
    commands = all_commands()
    uses: Counter[str] = Counter()
    for command in commands.values():
        uses.update(option_lines(command))
    sections = [INTRODUCTION, "## Options that several commands take\n"]
    sections.append("".join(line for line, count in uses.items() if count > 1))
    for name, command in commands.items():
        arguments = command.collect_usage_pieces(click.Context(command))[1:]  # less [OPTIONS]
        usage = " ".join(["gpuimg", name, *arguments])
        sections += [f"## {name}\n", f"`{usage}`: {summary_of(command)}\n"]
        sections.append("".join(line for line in option_lines(command) if uses[line] == 1))
    return "\n".join(filter(None, sections))


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
