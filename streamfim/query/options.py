"""How an option is declared: a dataclass field that carries its parser and its help."""

import dataclasses
import difflib
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple, Self

from streamfim.errors import UsageError


class Declaration(NamedTuple):
    """What the command needs to offer an option, and the library to check it."""

    group: str
    help: str
    parse: Callable[[Any], Any]
    metavar: str | None
    repeatable: bool
    short: str | None


def option(
    group: str,
    help: str,
    parse: Callable[[Any], Any],
    metavar: str | None = None,
    default: Any = None,
    short: str | None = None,
) -> Any:
    """Declare a field. A default of `()` makes it repeatable, and `False` a switch."""
    declaration = Declaration(group, help, parse, metavar, default == (), short)
    return dataclasses.field(default=default, metadata={"option": declaration})


def choice(group: str, help: str, *names: str, default: str | None = None) -> Any:
    """Declare a field that takes one of `names`, in any letter case."""

    def parse(value: Any) -> str:
        name = str(value).strip().lower().replace("_", "-")
        if name not in names:
            raise ValueError(f"one of {', '.join(names)}")
        return name

    return option(group, help, parse, "|".join(names), default)


def flag_of(name: str) -> str:
    """Spell a field's name as the command does."""
    return "--" + name.replace("_", "-")


@dataclasses.dataclass(frozen=True, kw_only=True)
class Options:
    """A group of options. Values are parsed on creation, so text and Python values both serve."""

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            value = getattr(self, field.name)
            if value is None:
                value = field.default
            elif field.metadata["option"].repeatable:
                many = isinstance(value, Iterable) and not isinstance(value, str | bytes)
                value = tuple(_parsed(field, each) for each in (value if many else [value]))
            else:
                value = _parsed(field, value)
            object.__setattr__(self, field.name, value)
        self.check()

    def check(self) -> None:
        """Refuse values that are wrong together."""

    @classmethod
    def names(cls) -> list[str]:
        """The names of the options in this group."""
        return [field.name for field in dataclasses.fields(cls)]

    @classmethod
    def among(cls, options: Mapping[str, Any]) -> Self:
        """Build this group from those of `options` that belong to it."""
        return cls(**{name: options[name] for name in cls.names() if name in options})

    def given(self) -> dict[str, Any]:
        """The options that differ from their defaults."""
        values = {field: getattr(self, field.name) for field in dataclasses.fields(self)}
        return {field.name: value for field, value in values.items() if value != field.default}


def refuse_unknown(options: Iterable[str], *groups: type[Options]) -> None:
    """Raise for a name that none of `groups` declares."""
    known = [name for group in groups for name in group.names()]
    for name in options:
        if name not in known:
            close = difflib.get_close_matches(name, known, 1)
            advice = f"Did you mean {close[0]}?" if close else f"It takes {', '.join(known)}."
            raise UsageError(f"This call has no option {name}. {advice}")


def _parsed(field: dataclasses.Field, value: Any) -> Any:
    try:
        return field.metadata["option"].parse(value)
    except (ValueError, TypeError) as error:
        raise UsageError(f"{flag_of(field.name)} must be {error}, not {value!r}.") from None
