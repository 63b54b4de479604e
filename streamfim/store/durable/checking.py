"""Verifying every file of a store."""

import itertools
import shlex

from streamfim.errors import StoreError
from streamfim.query.wording import counted
from streamfim.runtime.workspace import Workspace
from streamfim.store.durable.baselines import segments_of
from streamfim.store.durable.catalog import check_integrity
from streamfim.store.durable.entries import Batch, File, files_in
from streamfim.store.durable.files import DamagedFileError, Files
from streamfim.store.durable.folder import CACHE, StoreFolder

_MOST_FINDINGS = 20
_FILES_PER_TASK = 64
_JOINED, _BASELINE, _CACHE = "the baskets that span batches", "a baseline of --changes", "the cache"
_REMEDIES = {
    _JOINED: f"The next `add` or `drop` makes {_JOINED} again.",
    _BASELINE: "A run with --changes replaces its baseline. It may need --against once.",
    _CACHE: f"Delete {CACHE} in the store, which costs one full run.",
}


def check_files(work: Workspace, store: StoreFolder) -> int:
    """Return how many files are sound, or raise with what is damaged and how to repair it."""
    catalog = store.catalog
    check_integrity(catalog.path)
    batches = {f"batch {batch.name}": batch for batch in catalog.live}
    # One baseline is decoded at a time, as each lists about as many files as the store has.
    baselines = ((_BASELINE, [each.rows, segments_of(each)]) for each in catalog.baselines.values())
    others = [(_JOINED, catalog.settings), (_CACHE, store.cached_files())]
    jobs: dict[str, tuple[File, str]] = {}
    for owner, entry in itertools.chain(batches.items(), others, baselines):
        for file in files_in(entry):
            jobs.setdefault(file.name, (file, owner))
    listed = list(jobs.values())
    groups = [listed[n : n + _FILES_PER_TASK] for n in range(0, len(listed), _FILES_PER_TASK)]
    damaged = [each for some in work.stream_here(_damaged, groups, store.files) for each in some]
    if not damaged:
        return len(jobs)
    findings = dict(damaged)
    lines = [f"{store.path} has {counted(len(damaged), 'damaged file')}."]
    lines += list(findings.values())[:_MOST_FINDINGS]
    if spoiled := [batch for owner, batch in batches.items() if owner in findings]:
        lines += [
            "To repair it, drop the batches and then read each again:",
            *_repairs(store, spoiled),
        ]
    lines += [remedy for owner, remedy in _REMEDIES.items() if owner in findings]
    raise StoreError("\n".join(lines))


def _repairs(store: StoreFolder, batches: list[Batch]) -> list[str]:
    path = str(store.path)
    commands = [["drop", path, *(f"--batch={batch.name}" for batch in batches)]]
    commands += [["add", path, b.path or "FILE", "--replace", f"--name={b.name}"] for b in batches]
    return [f"  streamfim {shlex.join(words)}" for words in commands]


def _damaged(work: Workspace, owned: list[tuple[File, str]], files: Files) -> list[tuple[str, str]]:
    """The owner of each damaged file, and what is wrong with it."""
    found = []
    for file, owner in owned:
        try:
            files.verify(file, owner)
        except DamagedFileError as error:
            found.append((owner, error.finding))
    return found
