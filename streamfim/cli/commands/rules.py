"""`streamfim rules`."""

from typing import Any

import click

import streamfim
from streamfim.cli.delivery import deliver
from streamfim.cli.framework import Command, options_of
from streamfim.query.changes import Changes
from streamfim.query.itemsets import ItemsetQuery, Method
from streamfim.query.output import Output
from streamfim.query.reading import Reading
from streamfim.query.resources import Resources
from streamfim.query.rules import RuleQuery


@click.command(cls=Command)
@click.argument("source", nargs=-1, required=True)
@options_of(ItemsetQuery, RuleQuery, Reading, Output, Changes, Method, Resources)
def command(source: tuple[str, ...], **options: Any) -> None:
    """Find association rules.

    \b
    Example:
      streamfim rules baskets.dat --min-count 500 --memory 512MB -o rules.parquet
    """
    from streamfim.results.measures import sorting_measure

    options["measure"] += sorting_measure(Output(sort=options["sort"]).sort)
    deliver(lambda: streamfim.rules(source, **options), "rule", source, options)
