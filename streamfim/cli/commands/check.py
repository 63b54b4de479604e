"""`streamfim check`."""

from typing import Any

import click

import streamfim
from streamfim.cli.delivery import tell
from streamfim.cli.framework import Command, options_of
from streamfim.query.resources import Resources


@click.command(cls=Command)
@click.argument("store")
@options_of(Resources)
def command(store: str, **options: Any) -> None:
    """Verify every file of a store.

    \b
    Example:
      streamfim check shop.fim
    """
    tell(streamfim.Store(store).check(**options).summary, options)
