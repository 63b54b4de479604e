"""`streamfim info`."""

import json
from typing import Any

import click

import streamfim
from streamfim.cli.framework import Command, GroupedOption, options_of, say
from streamfim.query.reading import Reading
from streamfim.query.resources import Resources
from streamfim.query.wording import printable


@click.command(cls=Command)
@click.argument("source", nargs=-1, required=True)
@click.option(
    "--json", "as_json", is_flag=True, help="Print JSON.", cls=GroupedOption, group="Output"
)
@options_of(Reading, Resources)
def command(source: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Show how the input is read, and what it holds.

    \b
    Example:
      streamfim info baskets.csv
    """
    found = streamfim.info(source, **options)
    if as_json:
        fields = {name: value for name, value in vars(found).items() if value is not None}
        click.echo(json.dumps(fields, indent=2, default=str))
        return
    say(f"Read as   {'; '.join(found.read_as)}")
    say(f"Baskets   {found.baskets:,}")
    say(f"Items     {found.items:,}")
    say("Lengths   {min:,} to {max:,}, median {median:,}, mean {mean:.1f}".format(**found.lengths))
    say("Top items")
    for top in found.top_items:
        share = top["count"] / found.baskets
        label = "  ".join(str(top[key]) for key in ("item", "name") if key in top)
        say(f"  {top['count']:>12,}  {share:6.1%}  {printable(label)}")
    if found.batches:
        say("Batches")
        _show_table(found.batches)
    for note in found.notes:
        say(note)


def _show_table(records: list[dict[str, Any]]) -> None:
    rows = [list(records[0]), *([printable(str(v)) for v in each.values()] for each in records)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        say("  " + "  ".join(map(str.ljust, row, widths)).rstrip())
