"""`streamfim count`."""

from typing import Any

import click

import streamfim
from streamfim.cli.delivery import deliver
from streamfim.cli.framework import Command, options_of
from streamfim.query.itemsets import CountQuery
from streamfim.query.output import Output
from streamfim.query.reading import Reading
from streamfim.query.resources import Resources


@click.command(cls=Command)
@click.argument("source", nargs=-1, required=True)
@options_of(CountQuery, Reading, Output, Resources)
def command(source: tuple[str, ...], **options: Any) -> None:
    """Count a result file's itemsets, frequent or not.

    \b
    Example:
      streamfim count this-week.csv --itemsets last-week.parquet
    """
    inputs = [*source, options["itemsets"]]
    deliver(lambda: streamfim.count(source, **options), "itemset", inputs, options)
