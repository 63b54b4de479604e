"""`streamfim drop`."""

from typing import Any

import click

import streamfim
from streamfim.cli.delivery import tell
from streamfim.cli.framework import Command, options_of
from streamfim.query.resources import Resources
from streamfim.query.stores import Dropping


@click.command(cls=Command)
@click.argument("store")
@options_of(Dropping, Resources)
def command(store: str, **options: Any) -> None:
    """Drop batches from a store, and free their space.

    \b
    Example:
      streamfim drop shop.fim --keep-days 90
    """
    tell(streamfim.Store(store).drop(**options).summary, options)
