"""`streamfim expand`."""

from typing import Any

import click

import streamfim
from streamfim.cli.delivery import deliver
from streamfim.cli.framework import Command, options_of
from streamfim.query.itemsets import Derivation
from streamfim.query.output import Output
from streamfim.query.resources import Resources


@click.command(cls=Command)
@click.argument("file")
@options_of(Derivation, Output, Resources)
def command(file: str, **options: Any) -> None:
    """List all frequent itemsets from a file of closed ones.

    \b
    Example:
      streamfim expand closed.parquet -o itemsets.parquet
    """
    deliver(lambda: streamfim.expand(file, **options), "itemset", [file], options)
