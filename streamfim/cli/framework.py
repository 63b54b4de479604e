"""Click options from the library's declarations, and failures as one message."""

import dataclasses
import os
import shlex
import sys
from collections.abc import Callable
from typing import Any

import click

from streamfim.errors import StreamfimError, UsageError
from streamfim.query.itemsets import MissingThresholdError
from streamfim.query.options import Options, flag_of
from streamfim.query.reading import AmbiguousInputError
from streamfim.query.wording import printable

_GROUPS = [
    "Threshold, one of",
    "What to find",
    "Rules",
    "Store",
    "File form",
    "Cleaning",
    "Output",
    "Resources",
    "Experiments",
    "Other",
]


class GroupedOption(click.Option):
    """An option that `--help` shows under a heading."""

    def __init__(self, *args: Any, group: str, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.group = group


class Command(click.Command):
    """A command with grouped help, whose expected failures print one message."""

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        options = [each for each in self.get_params(ctx) if isinstance(each, click.Option)]
        for group in _GROUPS:
            members = [p for p in options if getattr(p, "group", "Other") == group]
            if records := [record for p in members if (record := p.get_help_record(ctx))]:
                with formatter.section(group):
                    formatter.write_dl(records, col_max=24)

    def invoke(self, ctx: click.Context) -> Any:
        typed = shlex.join(["streamfim", *sys.argv[1:]])
        try:
            return super().invoke(ctx)
        except MissingThresholdError as error:
            _fail(f"{error} Try:\n  {typed} --min-support 1%", 2)
        except AmbiguousInputError as error:
            _fail(error.offering(lambda choice: f"{typed} {choice.as_flags()}"), 1)
        except StreamfimError as error:
            _fail(str(error), 2 if isinstance(error, UsageError) else 1)
        except KeyboardInterrupt:
            _fail("Interrupted.", 130)
        except OSError as error:
            # Python would try the rest of standard output again at exit, and complain.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            if not isinstance(error, BrokenPipeError):
                _fail(f"Cannot use {error.filename or 'standard output'}: {error.strerror}.", 1)
        return None


def options_of(*groups: type[Options]) -> Callable[[Callable], Callable]:
    """Offer every option of these groups. Values stay text, for the library to parse."""

    def decorate(function: Callable) -> Callable:
        for field in reversed([field for group in groups for field in dataclasses.fields(group)]):
            declared = field.metadata["option"]
            default = f" Default: {field.default}." if field.default else ""
            function = click.option(
                *filter(None, [declared.short, flag_of(field.name)]),
                cls=GroupedOption,
                group=declared.group,
                help=declared.help + default,
                metavar=declared.metavar,
                multiple=declared.repeatable,
                is_flag=field.default is False,
            )(function)
        return function

    return decorate


def take(options: dict[str, Any], group: type[Options]) -> dict[str, Any]:
    """Remove one group's values from a command's options, and return them."""
    return {name: options.pop(name) for name in group.names()}


def say(text: str, err: bool = False) -> None:
    """Print text that may hold labels, spelling out whatever a terminal would act on."""
    click.echo("\n".join(map(printable, text.split("\n"))), err=err)


def _fail(message: str, status: int) -> None:
    say(f"Error: {message}", err=True)
    sys.exit(status)
