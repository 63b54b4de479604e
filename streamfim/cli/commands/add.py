"""`streamfim add`."""

from typing import Any

import click

import streamfim
from streamfim.cli.delivery import tell
from streamfim.cli.framework import Command, options_of
from streamfim.query.reading import Reading
from streamfim.query.resources import Resources
from streamfim.query.stores import Adding


@click.command(cls=Command)
@click.argument("store")
@click.argument("file", nargs=-1, required=True)
@options_of(Adding, Reading, Resources)
def command(store: str, file: tuple[str, ...], **options: Any) -> None:
    """Add files to a store, which is created if need be. What it has seen is skipped.

    \b
    Example:
      streamfim add shop.fim exports/*.csv --basket-id InvoiceNo --item StockCode
    """
    tell(streamfim.Store(store).add(*file, **options).summary, options)
