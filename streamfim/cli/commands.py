"""The commands."""

import click

from streamfim.cli.info import info
from streamfim.cli.mine import mine, rules


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="streamfim")
def streamfim_command() -> None:
    """Find frequent itemsets and association rules, exactly, within a memory limit.

    \b
    Example:
      streamfim rules baskets.csv --min-support 1% --memory 512MB -o rules.parquet
    """


for command in (mine, rules, info):
    streamfim_command.add_command(command)
