"""All the frequent itemsets from the closed ones, without the baskets."""

import dataclasses
from typing import NoReturn

from streamfim.errors import InputError, TooManyResultsError
from streamfim.mining.expanding.subsets import NotClosedError, levels_below
from streamfim.query.options import flag_of
from streamfim.results.table import ItemsetTable
from streamfim.runtime.workspace import Workspace
from streamfim.sets.order import RESULT_ORDER
from streamfim.sets.rows import Parts, longest_of, row_count
from streamfim.sets.sort import sort_parts


def expand_table(work: Workspace, closed: ItemsetTable, max_results: int) -> ItemsetTable:
    """The result that `--kind all` would have given. Refuses all but a complete closed result."""
    about, query = dict(closed.about), closed.about.get("query", {})
    if "counted" in about:
        _refuse("they were counted, not mined")
    if query and query.get("kind") != "closed":
        _refuse(f"they were mined with --kind {query.get('kind', 'all')}")
    for name in sorted({*query, *about} & {"min_length", "max_length", "include", "limit"}):
        _refuse(f"{flag_of(name)} may have left some out")
    with work.step("expand"):
        parts = _subsets_of(work, closed.parts, max_results)
    with work.step("sort"):
        parts = sort_parts(work, parts, RESULT_ORDER)
    if not query:
        about["notes"] = ["The file does not say how it was mined, so only its rows were checked."]
    lowest = int(parts[-1].load().counts[-1]) if parts else 1
    about["min_count"] = about.get("min_count", lowest)
    about["query"] = {name: query[name] for name in query.keys() - {"kind", "top", "max_results"}}
    if "min_support" not in query:
        about["query"]["min_count"] = about["min_count"]
    about.pop("sort", None)
    return dataclasses.replace(closed, parts=parts, about=about)


def _refuse(cause: str) -> NoReturn:
    raise InputError(
        f"Cannot expand these itemsets, as {cause}. It takes all the closed ones: mine with --kind "
        "closed, and without --min-length, --max-length, --include or --limit."
    )


def _subsets_of(work: Workspace, closed: Parts, max_results: int) -> Parts:
    highest = longest = 0
    for part in closed:
        sets = part.load()
        highest, longest = max(highest, int(sets.counts.max())), max(longest, longest_of(sets))
        if not sets.counts.all():
            _refuse("some have no count")
    _check_size(2 ** min(longest, 99) - 1, max_results)
    found: Parts = []
    try:
        for level in levels_below(work, closed, highest):
            found += level
            _check_size(row_count(found), max_results)
    except NotClosedError:
        _refuse("some are not closed, or closed ones are missing")
    return found


def _check_size(at_least: float, max_results: int) -> None:
    if at_least > max_results:
        raise TooManyResultsError(
            f"These closed itemsets stand for more than {max_results:,} itemsets, which is "
            "--max-results. Raise that, or mine with a higher threshold or with --max-length."
        )
