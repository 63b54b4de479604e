"""Other miners' calls on lists of baskets: the seconds of each, and its rows and their sum."""

from collections.abc import Callable
from functools import partial

import fim
import rusket
from timing import Answer, time_call

Peer = Callable[[list, int, str], tuple[float, Answer]]


def _by_pyfim(miner: Callable, counting: bool, lists: list, least: int, kind: str):
    target = {"all": "s", "closed": "c", "maximal": "m"}[kind]
    report = "#" if counting else "a"
    seconds, found = time_call(partial(miner, lists, target=target, supp=-least, report=report))
    tallies = [(count, n) for (_, count), n in found.items()] if counting else None
    tallies = tallies or [(count, 1) for _, count in found]
    # PyFIM leaves out the one row that is in every basket.
    if any(all(item in basket for basket in lists) for item in lists[0]) and kind != "maximal":
        tallies.append((len(lists), 1))
    return seconds, (sum(n for _, n in tallies), sum(count * n for count, n in tallies))


def _by_rusket(lists: list, least: int, kind: str):
    # Half a basket lower, as it loses the itemsets that are exactly on its threshold.
    support = (least - 0.5) / len(lists)
    seconds, frame = time_call(
        lambda: rusket.fpgrowth(rusket.from_transactions(lists), min_support=support)
    )
    return seconds, (len(frame), int((frame["support"] * len(lists)).round().sum()))


def pyfim(name: str, counting: bool = False) -> Peer:
    """One of PyFIM's miners. When only `counting`, it builds no itemset."""
    return partial(_by_pyfim, getattr(fim, name), counting)


def all_peers(kind: str) -> dict[str, Peer]:
    """The fastest calls that give this kind. rusket's Eclat takes minutes on some inputs."""
    peers = {f"PyFIM {name}": pyfim(name) for name in ("eclat", "fpgrowth")}
    return peers | ({"rusket fpgrowth": _by_rusket} if kind == "all" else {})
