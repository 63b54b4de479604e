"""A plan, and how it reads."""

import dataclasses
import textwrap
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from streamfim.query.wording import counted, format_size

_WIDTH = 100
_INDENT = " " * 14


@dataclasses.dataclass(frozen=True, repr=False)
class Plan:
    """What a run would find and cost. It prints as `streamfim plan` shows it.

    Each of the `thresholds` has `min_support`, `min_count`, `itemsets` and their `basis`: "exact",
    "sampled", "extrapolated" or "at least". The costs are those at the `planned` one.

    >>> streamfim.plan([["milk", "bread"], ["milk"]], min_count=1).planned
    {'min_support': 0.5, 'min_count': 1, 'itemsets': 3, 'basis': 'exact'}
    """

    read_as: list[str]
    baskets: int
    items: int
    read_share: float
    sample_share: float
    kind: str
    thresholds: list[dict[str, Any]]
    planned: dict[str, Any]
    suggested: dict[str, Any] | None
    command: str | None
    frequent_items: int
    pair_counter: str
    density: float
    triangular_bytes: int
    triples_bytes: int
    triangular_rows: int
    memory_bytes: int
    memory_limit_bytes: int
    scratch_bytes: int
    warnings: list[str]

    def __repr__(self) -> str:
        warnings = [textwrap.fill(f"Warning: {warning}", _WIDTH) for warning in self.warnings]
        blocks = [self._source(), self._table(), self._costs(), warnings, self._suggestion()]
        return "\n\n".join(filter(None, map("\n".join, blocks)))

    @property
    def _kind(self) -> str:
        return "frequent" if self.kind == "all" else self.kind

    def _source(self) -> Iterator[str]:
        about = "about " * (self.read_share < 1)
        yield _entry("Read as", "; ".join(self.read_as))
        yield _entry(
            "Baskets", f"{about}{self.baskets:,}, with {about}{counted(self.items, 'item')}"
        )
        sampled = f"estimates, from a sample of {self.sample_share:.1%} of the baskets"
        yield _entry("Itemsets", sampled if self.sample_share < 1 else "counted in all the baskets")

    def _table(self) -> Iterator[str]:
        heading = f"{self._kind.capitalize()} itemsets"
        yield f"{'Support':>12}{'Count':>14}{heading:>26}"
        for row in self.thresholds:
            notes = [
                *["suggested"] * (row == self.suggested),
                *["planned below"] * (row == self.planned != self.suggested),
                *["extrapolated"] * (row["basis"] == "extrapolated"),
            ]
            cells = f"{percent(row['min_support']):>12}{row['min_count']:>14,}"
            yield f"{cells}{spell_itemsets(row):>26}   {', '.join(notes)}".rstrip()

    def _costs(self) -> Iterator[str]:
        yield f"A run at a count of {self.planned['min_count']:,}, estimated:"
        yield _entry("Pair counter", self._why_counter())
        limit = format_size(self.memory_limit_bytes)
        yield _entry("Memory", f"about {format_size(self.memory_bytes)} of the {limit} allowed")
        scratch = f"about {format_size(self.scratch_bytes)}" if self.scratch_bytes else "none"
        yield _entry("Scratch disk", scratch)

    def _why_counter(self) -> str:
        if self.frequent_items < 2:
            return "none, as there are no pairs to count"
        why = (
            f"{self.pair_counter}. {percent(float(f'{self.density:.2g}'))} of the pairs of "
            f"{self.frequent_items:,} frequent items occur, so a triangular matrix takes "
            f"{format_size(self.triangular_bytes)} and triples take "
            f"{format_size(self.triples_bytes)}."
        )
        if 1 < self.triangular_rows < self.frequent_items:
            why += (
                f" Pairs among the {self.triangular_rows:,} most frequent items go in a matrix, "
                "and the others in triples."
            )
        return why

    def _suggestion(self) -> Iterator[str]:
        if self.suggested:
            noun = "itemset" if self.suggested["itemsets"] == 1 else "itemsets"
            yield f"Suggested, for {spell_itemsets(self.suggested)} {self._kind} {noun}:"
            yield f"  {self.command}"


def percent(support: float) -> str:
    """Spell a support with three digits at most, and no exponent."""
    return f"{Decimal(f'{support:.3g}').scaleb(2):f}%"


def spell_itemsets(row: dict[str, Any]) -> str:
    """A row's number of itemsets, marked unless it is exact."""
    mark = {"exact": "", "at least": "at least "}.get(row["basis"], "about ")
    return mark + (f"{row['itemsets']:,}" if row["itemsets"] < 10**15 else f"{row['itemsets']:.0e}")


def _entry(name: str, text: str) -> str:
    return textwrap.fill(
        text, _WIDTH, initial_indent=name.ljust(len(_INDENT)), subsequent_indent=_INDENT
    )
