"""Chooses between updating what is known and a full run, and says why."""

import json

from streamfim.errors import MemoryLimitError
from streamfim.mining.incremental.keeping import known_from, mine_with_slack
from streamfim.mining.incremental.known import Cache, Crowding, UnprovenError
from streamfim.mining.incremental.serving import longest_needed, require_fit, result_from
from streamfim.mining.incremental.updating import take_in, tighten, uncounted
from streamfim.mining.planner import find_itemsets
from streamfim.query.itemsets import ItemsetQuery, Method
from streamfim.query.options import flag_of
from streamfim.query.wording import counted
from streamfim.results.table import ItemsetTable
from streamfim.runtime.coordinator import Coordinator
from streamfim.store.baskets import Baskets
from streamfim.store.durable.checkpoints import Checkpoints, resuming
from streamfim.store.durable.snapshot import Snapshot

# After so many changes to a store, a query that was too crowded to keep counts for is tried again.
_RETRY_GENERATIONS = 30


class StoreMiner:
    """One query on a snapshot. Afterwards, `cache` is what to keep and `notes` what to tell."""

    def __init__(
        self, work: Coordinator, snapshot: Snapshot, baskets: Baskets, cache: Cache
    ) -> None:
        self.cache = cache
        self.notes: list[str] = []
        self._work, self._snapshot, self._baskets = work, snapshot, baskets

    def mine(self, query: ItemsetQuery, method: Method) -> ItemsetTable:
        """The result that a fresh run on the same baskets gives."""
        obstacle = _obstacle(query, method, self._baskets)
        with self._work.step("update") as step:
            try:
                if obstacle:
                    raise UnprovenError(obstacle)
                table, reason = self._update(query)
            except (UnprovenError, MemoryLimitError) as error:
                too_large = isinstance(error, MemoryLimitError)
                table, reason = None, "an update needs more memory" if too_large else str(error)
            way = "full" if table is None else "incremental"
            step.details |= {"run": way, "reason": reason}
        self.notes.append(f"{way.capitalize()} run: {reason}.")
        if table is not None:
            return table
        with resuming(self._work, self._snapshot.path, self._snapshot.digest) as checkpoints:
            if obstacle:
                table = self._search(checkpoints, query, method)
            else:
                table = self._start_afresh(checkpoints, query)
        if checkpoints.resumed:
            steps = counted(len(checkpoints.resumed), "step")
            self.notes.append(f"Resumed after {steps} that an interrupted run had finished.")
        return table

    def _update(self, query: ItemsetQuery) -> tuple[ItemsetTable, str]:
        work, snapshot, baskets = self._work, self._snapshot, self._baskets
        if not (known := self.cache.known):
            raise UnprovenError("no counts are kept from an earlier run")
        read, table = uncounted(known, snapshot), None
        min_count = query.min_count_in(baskets.count)
        # The threshold of --top is known only once the counts are.
        require_fit(known, baskets, query, baskets.count + 1 if query.top else min_count)
        if read:
            known = take_in(work, known, snapshot, read)
        if query.top:
            table = result_from(work, known, baskets, query, known.coverage.layers[0].bound + 1)
            require_fit(known, baskets, query, min_count := _threshold_of(table, query))
        if known.coverage.bound >= min_count:
            known = tighten(work, known, snapshot)
            read = known.coverage.layers[-1].chunks
        proof = (
            f"an itemset that was not kept has a count of at most {known.coverage.bound:,}, and "
            f"the threshold is {min_count:,}"
        )
        if known.coverage.bound >= min_count:
            raise UnprovenError(proof.replace("has a count of at most", "may have a count of"))
        if known is not self.cache.known:
            self.cache = self.cache._replace(known=known)
        if table is None:
            table = result_from(work, known, baskets, query, min_count)
        return table, f"read {counted(snapshot.count(read), 'basket')}, as {proof}"

    def _start_afresh(self, checkpoints: Checkpoints, query: ItemsetQuery) -> ItemsetTable:
        work, baskets, table = self._work, self._baskets, None
        min_count = query.min_count_in(baskets.count)
        if query.top:
            table = self._search(checkpoints, query, Method())
            min_count = _threshold_of(table, query)
        found = None
        if not self._was_crowded(query):
            found = mine_with_slack(
                lambda wider: self._search(checkpoints, wider, Method()), baskets, query, min_count
            )
            crowding = Crowding(_text_of(query), self._snapshot.generation)
            self.cache = self.cache._replace(crowding=crowding if found is None else None)
        if found is None:
            self.notes.append("No counts were kept: too many itemsets lie near the threshold.")
            return self._search(checkpoints, query, Method()) if table is None else table
        with work.step("keep"):
            known = known_from(work, found, baskets, min_count, self._snapshot.versions)
        self.cache = Cache(known)
        return result_from(work, known, baskets, query, min_count) if table is None else table

    def _search(
        self, checkpoints: Checkpoints, query: ItemsetQuery, method: Method
    ) -> ItemsetTable:
        checkpoints.scope = _text_of(query, method)
        return find_itemsets(self._work, self._baskets, query, method)

    def _was_crowded(self, query: ItemsetQuery) -> bool:
        crowding = self.cache.crowding
        if crowding is None or crowding.query != _text_of(query):
            return False
        return self._snapshot.generation < crowding.generation + _RETRY_GENERATIONS


def _obstacle(query: ItemsetQuery, method: Method, baskets: Baskets) -> str | None:
    """Why a query neither uses the cache nor fills it."""
    if given := list(method.given()):
        return f"{flag_of(given[0])} was given"
    if query.kind == "negative-border":
        return "the negative border has counts below any that are kept"
    if longest_needed(query) == 1:
        return "no counts are kept for single items or for the rules of --top"
    return None if baskets.count else "the store has no baskets"


def _threshold_of(table: ItemsetTable, query: ItemsetQuery) -> int:
    """The count of the last row of `--top`, or 1 if there are fewer rows than it asks for."""
    return int(table.parts[-1].load().counts[-1]) if len(table) >= (query.top or 1) else 1


def _text_of(*options: ItemsetQuery | Method) -> str:
    return json.dumps([each.given() for each in options])
