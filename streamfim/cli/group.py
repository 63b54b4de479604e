"""The `streamfim` command, which finds its subcommands in `commands/`."""

import importlib
import pkgutil

import click

from streamfim.cli import commands

_EVERYDAY = ["mine", "rules", "info", "plan"]


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        names = [module.name for module in pkgutil.iter_modules(commands.__path__)]
        return sorted(names, key=lambda name: [*_EVERYDAY, name].index(name))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        return importlib.import_module(f"{commands.__name__}.{cmd_name}").command


@click.group(
    cls=_LazyGroup,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="streamfim")
def streamfim_command() -> None:
    """Find frequent itemsets and association rules, exactly, within a memory limit.

    \b
    Example:
      streamfim rules baskets.csv --min-support 1% --memory 512MB -o rules.parquet
    """
