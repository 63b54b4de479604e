"""`streamfim mine`."""

from typing import Any

import click

import streamfim
from streamfim.cli.delivery import deliver
from streamfim.cli.framework import Command, options_of
from streamfim.errors import UsageError
from streamfim.query.changes import Changes
from streamfim.query.itemsets import ItemsetQuery, Method
from streamfim.query.output import Output
from streamfim.query.reading import Reading
from streamfim.query.resources import Resources

_FIGURES = ("length", "count", "support")


@click.command(cls=Command)
@click.argument("source", nargs=-1, required=True)
@options_of(ItemsetQuery, Reading, Output, Changes, Method, Resources)
def command(source: tuple[str, ...], **options: Any) -> None:
    """Find frequent itemsets.

    \b
    Example:
      streamfim mine baskets.csv --min-support 1%
    """
    if (sort := Output(sort=options["sort"]).sort) not in (None, *_FIGURES):
        raise UsageError(f"Cannot sort by {sort}. This result has {', '.join(_FIGURES)}.")
    deliver(lambda: streamfim.mine(source, **options), "itemset", source, options)
