"""`streamfim plan`."""

import dataclasses
import json
from typing import Any

import click

import streamfim
from streamfim.cli.framework import Command, GroupedOption, options_of, say
from streamfim.query.changes import Changes
from streamfim.query.itemsets import ItemsetQuery, Method
from streamfim.query.output import Output
from streamfim.query.reading import Reading
from streamfim.query.resources import Resources


@click.command(cls=Command)
@click.argument("source", nargs=-1, required=True)
@click.option(
    "--json", "as_json", is_flag=True, help="Print JSON.", cls=GroupedOption, group="Output"
)
@options_of(ItemsetQuery, Reading, Output, Changes, Method, Resources)
def command(source: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Estimate the results and cost of a run, and suggest a threshold.

    It takes the options of `mine`, needs no threshold, and writes no result.

    \b
    Example:
      streamfim plan baskets.csv --memory 512MB
    """
    planned = streamfim.plan(source, **options)
    say(json.dumps(dataclasses.asdict(planned), indent=2) if as_json else repr(planned))
