"""Turning files into batches, in the catalog as it stands in memory."""

import contextlib
import dataclasses
import datetime
import itertools
import re
import shutil
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from streamfim.errors import InputError
from streamfim.query.reading import Reading
from streamfim.query.stores import Adding, storable
from streamfim.readers.opening import require_one_separator
from streamfim.readers.paths import STANDARD_INPUT, is_text, name_of, suffix_of
from streamfim.readers.text.streams import open_bytes
from streamfim.runtime.coordinator import Coordinator
from streamfim.store.durable.contents import (
    Measured,
    is_at_its_path,
    measure,
    require_unchanged,
    stamp_of,
)
from streamfim.store.durable.entries import Batch, Content, Seen
from streamfim.store.durable.folder import StoreFolder
from streamfim.store.durable.outcomes import ADDED, GROWN, REPLACED, SKIPPED, Outcome
from streamfim.store.durable.segments import keep_segments
from streamfim.store.ingesting.ingest import ingest

_ISO_DATE = re.compile(r"(?<!\d)\d{4}-\d\d-\d\d(?!\d)")


class Offer(NamedTuple):
    """A file to read, what to call it, and the path to know it by. A pipe's copy has none."""

    file: Path
    name: str
    path: str


class Adder:
    """Adds files to a store with one set of options. The caller commits."""

    def __init__(
        self, work: Coordinator, store: StoreFolder, adding: Adding, reading: Reading
    ) -> None:
        self._work, self._files, self._catalog = work, store.files, store.catalog
        self._adding = adding
        # A basket's size is known only once its rows from all the batches are together.
        self._reading = (
            dataclasses.replace(reading, max_basket_size=None) if reading.basket_id else reading
        )
        oldest_first = sorted(store.catalog.batches.values(), key=lambda batch: batch.position)
        self._name_at = {batch.path: batch.name for batch in oldest_first if batch.path}
        self._forms = Counter(form for batch in oldest_first for form in batch.read_as)

    def add(self, path: Path) -> Outcome:
        """Add what is new in one file."""
        if path != STANDARD_INPUT and path.is_file():
            return self._add(Offer(path, storable(path), storable(path.resolve())))
        # A pipe cannot be read twice: for its digest, and for its rows.
        folder = self._work.scratch.folder()
        copy = folder.path / f"input{suffix_of(path)}"
        with (
            open_bytes(path) as pipe,
            self._work.scratch.reporting_failure(),
            copy.open("wb") as file,
        ):
            shutil.copyfileobj(pipe, file)
        return self._add(Offer(copy, storable(name_of(path)), ""))

    def _add(self, offer: Offer) -> Outcome:
        catalog, adding = self._catalog, self._adding
        batch = catalog.batches.get(adding.name or self._name_at.get(offer.path, ""))
        seen, stamp = catalog.paths.get(offer.path), stamp_of(offer.file)
        forced = batch if adding.name and adding.replace else None
        if seen and stamp and seen.stamp == stamp and not forced:
            content = Measured(seen.size, seen.digest)
        elif known := batch or seen:
            content = measure(offer.file, [known])
        else:
            filled = (each for each in catalog.batches.values() if each.baskets and each.path)
            content = measure(offer.file, filled if offer.path else ())
            if self._follow_move(offer, content):
                return self._add(offer)
            content = Measured(content.size, content.digest)
        if (extends := content.extends) and forced and self._is_continued(forced):
            content = Measured(forced.size, forced.digest)
        elif offer.path:
            catalog.paths[offer.path] = Seen(offer.path, stamp, content.size, content.digest)
        if forced:
            start = forced.start if extends else self._start_of_correction(offer, forced)
            outcome = self._read(REPLACED, offer, content, forced.emptied(), start)
        else:
            outcome = self._take(offer, content, batch, seen)
        if outcome.action != SKIPPED:
            require_unchanged(offer.file, stamp, content, is_text(offer.file))
            catalog.contents[content.digest] = Content(content.digest, outcome.batch)
        return outcome

    def _follow_move(self, offer: Offer, content: Measured) -> bool:
        """If this is a batch's file, moved and perhaps grown, its batches now have this path."""
        last, batches = content.extends, self._catalog.batches
        if not isinstance(last, Batch) or self._is_continued(last):
            return False
        if last.baskets == 1 and content.size > last.size:  # Files may begin alike by chance.
            return False
        if is_at_its_path(last):
            return False
        for batch in [each for each in batches.values() if each.path == last.path]:
            if batch.position <= last.position:  # A later one is of the file that took its place.
                batches[batch.name] = replace(batch, path=offer.path)
        if self._name_at.get(last.path) == last.name:
            del self._name_at[last.path]
        self._name_at[offer.path] = last.name
        self._catalog.paths[offer.path] = Seen(offer.path, "", last.size, last.digest)
        return True

    def _is_continued(self, batch: Batch) -> bool:
        """Has what its file gained since gone to a batch of another name?"""
        others = (each for each in self._catalog.batches.values() if each is not batch)
        end = batch.path, batch.size
        return any(each.start and (each.path, each.start) == end for each in others)

    def _start_of_correction(self, offer: Offer, batch: Batch) -> int:
        """Where a batch's rows begin in its corrected file, which may hold other batches too."""
        if offer.path != batch.path:
            return 0
        others = (each for each in self._catalog.batches.values() if each is not batch)
        before = [each for each in others if (each.path, each.size) == (batch.path, batch.start)]
        if not self._is_continued(batch):
            if not (batch.start and before):
                return 0
            if measure(offer.file, before).extends:
                return batch.start
        raise InputError(
            f"{offer.name} holds the rows of several batches, and those of {batch.name} can no "
            "longer be told apart. Put them in a file of their own, and add that with --replace "
            "and the batch's --name."
        )

    def _take(
        self, offer: Offer, content: Measured, batch: Batch | None, seen: Seen | None
    ) -> Outcome:
        replacing = batch is not None and self._adding.replace
        if batch and content.digest == batch.digest:
            return Outcome(SKIPPED, batch.name)
        if content.digest in self._catalog.contents and not replacing:
            return Outcome(SKIPPED, self._catalog.contents[content.digest].batch)
        appended = content.by_whole_lines and is_text(offer.file)
        if content.extends and is_text(offer.file):
            self._require_clear_growth(offer, batch, appended)
        if batch is None:
            start = seen.size if seen and appended else 0
            return self._read(ADDED, offer, content, self._new_batch(offer), start)
        if appended:
            return self._read(GROWN, offer, content, batch, batch.size)
        if content.extends and batch.live and is_text(offer.file):
            return self._read(GROWN, offer, content, batch.emptied(), batch.start)
        if replacing:
            start = self._start_of_correction(offer, batch)
            return self._read(REPLACED, offer, content, batch.emptied(), start)
        raise InputError(
            f"{offer.name} has other content than when it became the batch {batch.name}. If it is "
            "a correction, add --replace. If it is a new batch, give it a new --name."
        )

    def _require_clear_growth(self, offer: Offer, batch: Batch | None, appended: bool) -> None:
        """Refuse new rows that could not be added without counting old ones again."""
        if batch is None and not appended:
            raise InputError(
                f"The last line of {offer.name} was unfinished when it was added. Add it once "
                "without --name, which finishes that batch."
            )
        if batch and self._is_continued(batch):
            raise InputError(
                f"The rows of {offer.name} after the batch {batch.name} went to another batch. "
                "Give a new --name."
            )

    def _read(
        self, action: str, offer: Offer, content: Measured, batch: Batch, start: int
    ) -> Outcome:
        """Add the file's rows from byte `start` on to those that the batch has."""
        part = range(start, content.size) if is_text(offer.file) else None
        found = ingest(self._work, offer.file, self._reading, keep_ids=True, part=part)
        if batch.baskets and found.read_as != batch.read_as:
            # The new rows changed what the file looks like, and so how the old ones are read.
            return self._read(action, offer, content, batch.emptied(), batch.start)
        self._forms -= Counter(self._catalog.batches.get(batch.name, batch).read_as)
        self._forms += Counter(found.read_as)
        require_one_separator(list(self._forms), self._reading)
        segments = keep_segments(self._work, self._files, found.segments, batch.name)
        baskets = sum(int(segment.baskets_by_length.sum()) for segment in found.segments)
        typed = [found.integers] * bool(baskets) + [bool(batch.integers)] * bool(batch.baskets)
        self._catalog.batches[batch.name] = replace(
            batch,
            date=self._adding.date or batch.date,
            live=1,
            path=offer.path,
            start=batch.start if batch.baskets else start,
            size=content.size,
            digest=content.digest,
            baskets=batch.baskets + baskets,
            integers=int(bool(typed) and all(typed)),
            read_as=found.read_as,
            segments=batch.segments + segments,
            names=batch.names + [self._files.write(names.load()) for names in found.names],
        )
        return Outcome(action, batch.name, baskets, found.read_as, found.left_out)

    def _new_batch(self, offer: Offer) -> Batch:
        batches = self._catalog.batches
        numbered = (f"{offer.name} ({number})" for number in itertools.count(2))
        names = itertools.chain([self._adding.name, offer.name, offer.path], numbered)
        name = next(name for name in names if name and name not in batches)
        date = _date_in(offer.name) or datetime.date.today().isoformat()
        return Batch(name, len(batches), date, 1, offer.path, 0, 0, "", 0, 0, [], [], [])


def _date_in(path: str) -> str | None:
    for text in reversed(_ISO_DATE.findall(path)):
        with contextlib.suppress(ValueError):
            return datetime.date.fromisoformat(text).isoformat()
    return None
