"""Print the command reference: python scripts/command_reference.py > docs/commands.md"""

import click

from streamfim.cli.group import streamfim_command

HEAD = """# Commands

This page is the `--help` of every command, as `scripts/command_reference.py` prints it. Each
command is one library call with the same names: `--min-count 5` is `min_count=5`.

The exit status is 0 when done (an empty result too), 1 for bad input or a failed run, 2 for a wrong
call, and 130 after Ctrl-C."""

if __name__ == "__main__":
    print(HEAD)
    root = click.Context(streamfim_command, info_name="streamfim", terminal_width=100)
    for name in streamfim_command.list_commands(root):
        command = streamfim_command.get_command(root, name)
        text = command.get_help(click.Context(command, root, info_name=name))
        print(f"\n## {name}\n\n```text\n{text}\n```")
