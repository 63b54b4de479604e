"""`streamfim mine`."""

from typing import Any

import click

import streamfim
from streamfim.cli.delivery import check_comparison, deliver
from streamfim.cli.framework import Command, options_of
from streamfim.query.changes import Changes
from streamfim.query.itemsets import ItemsetQuery, Method
from streamfim.query.output import Output
from streamfim.query.reading import Reading
from streamfim.query.resources import Resources


@click.command(cls=Command)
@click.argument("source", nargs=-1, required=True)
@options_of(ItemsetQuery, Reading, Output, Changes, Method, Resources)
def command(source: tuple[str, ...], **options: Any) -> None:
    """Find frequent itemsets.

    \b
    Example:
      streamfim mine baskets.csv --min-support 1%
    """
    check_comparison(source, options)
    deliver(lambda: streamfim.mine(source, **options), "itemset", options)
