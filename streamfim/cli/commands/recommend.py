"""`streamfim recommend`."""

from typing import Any

import click

import streamfim
from streamfim.cli.delivery import deliver
from streamfim.cli.framework import Command, GroupedOption, options_of
from streamfim.query.output import Output
from streamfim.query.reading import Reading
from streamfim.query.resources import Resources
from streamfim.query.rules import RULES, Recommending


@click.command(cls=Command)
@click.argument("rules")
@click.argument("items", nargs=-1, metavar="[ITEM]...")
@click.option(
    "--baskets",
    cls=GroupedOption,
    group=RULES,
    multiple=True,
    metavar="SOURCE",
    help="Recommend for each basket of this source.",
)
@options_of(Recommending, Reading, Output, Resources)
def command(rules: str, items: tuple[str, ...], baskets: tuple[str, ...], **options: Any) -> None:
    """Suggest items for baskets, from a file of rules.

    Each item that a basket lacks comes once, with its best rule. Rules and items are ranked by
    confidence, or by --sort, within each basket.

    \b
    Examples:
      streamfim recommend rules.parquet milk bread
      streamfim recommend rules.parquet --baskets today.csv --top 5 -o offers.csv
    """
    asked = {"items": items or None, "baskets": baskets or None, "sort": options["sort"]}
    options["sort"] = None
    inputs = [rules, *baskets]
    deliver(
        lambda: streamfim.recommend(rules, **asked, **options), "recommendation", inputs, options
    )
