"""Write seeded synthetic baskets one on each line.

python scripts/generate.py zipf baskets.dat --baskets 5000000
"""

from collections.abc import Callable, Iterator
from pathlib import Path

import click
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

BASKETS_AT_ONCE = 250_000

# Draws that many baskets, as two parallel arrays: the basket and the item of each purchase.
Draw = Callable[[np.random.Generator, int], tuple[np.ndarray, np.ndarray]]


def weighted(weights: np.ndarray) -> Callable[[np.random.Generator, int], np.ndarray]:
    """Return a sampler of positions in proportion to `weights`."""
    cumulative = np.cumsum(weights)
    return lambda rng, size: np.searchsorted(cumulative, rng.random(size) * cumulative[-1])


def bundled(
    popularity: np.ndarray,
    bundle_sizes: np.ndarray,
    bundle_weights: np.ndarray,
    loose_items: float,
    bundles_per_basket: float,
    kept: float,
    setup: np.random.Generator,
) -> Draw:
    """Baskets of loose items plus planted bundles, each bundle item being `kept` that often."""
    item, bundle = weighted(popularity), weighted(bundle_weights)
    starts = np.cumsum(bundle_sizes) - bundle_sizes
    members = item(setup, bundle_sizes.sum())
    labels = setup.permutation(len(popularity))

    def draw(rng: np.random.Generator, baskets: int) -> tuple[np.ndarray, np.ndarray]:
        numbers = np.arange(baskets)
        loose = np.repeat(numbers, 1 + rng.poisson(loose_items - 1, baskets))
        buyers = np.repeat(numbers, rng.poisson(bundles_per_basket, baskets))
        chosen = bundle(rng, len(buyers))
        sizes = bundle_sizes[chosen]
        positions = np.arange(sizes.sum()) + np.repeat(
            starts[chosen] - sizes.cumsum() + sizes, sizes
        )
        bought = rng.random(len(positions)) < kept
        return (
            np.concatenate([loose, np.repeat(buyers, sizes)[bought]]),
            labels[np.concatenate([item(rng, len(loose)), members[positions[bought]]])],
        )

    return draw


def zipf(setup: np.random.Generator) -> Draw:
    """100,000 items with Zipf popularity, and 1,000 bundles of three to six."""
    popularity = 1 / np.arange(1, 100_001)
    return bundled(popularity, setup.integers(3, 7, 1000), np.ones(1000), 9.5, 0.4, 0.9, setup)


def quest(setup: np.random.Generator) -> Draw:
    """1,000 items, bought almost only as 2,000 overlapping patterns, like T10I4."""
    sizes = 1 + setup.poisson(3, 2000)
    popularity, weights = setup.exponential(size=1000), setup.exponential(size=2000)
    return bundled(popularity, sizes, weights, 1, 3, 0.78, setup)


def uniform(setup: np.random.Generator) -> Draw:
    """200,000 items of nearly equal popularity, and 2,000 bundles of three to six."""
    popularity = setup.uniform(0.8, 1.2, 200_000)
    return bundled(popularity, setup.integers(3, 7, 2000), np.ones(2000), 9, 0.3, 0.9, setup)


def documents(setup: np.random.Generator) -> Draw:
    """Long baskets of very uneven length: 200,000 Zipf words, half from one of 100 topics."""
    word = weighted(1 / np.arange(1, 200_001))
    topic_word, topic = weighted(1 / np.arange(1, 501)), weighted(1 / np.arange(1, 101))
    topics = setup.integers(50, 20_000, (100, 500))

    def draw(rng: np.random.Generator, baskets: int) -> tuple[np.ndarray, np.ndarray]:
        owners = np.repeat(np.arange(baskets), 1 + rng.lognormal(3.8, 0.9, baskets).astype(int))
        on_topic = topics[topic(rng, baskets)[owners], topic_word(rng, len(owners))]
        return np.tile(owners, 2), np.append(word(rng, len(owners)), on_topic)

    return draw


def table(setup: np.random.Generator) -> Draw:
    """A dense table: 36 columns of skewed values, which depend on one of eight hidden classes."""
    columns, values = 36, 12
    usual = setup.geometric(0.75, (8, columns)).clip(1, values) - 1
    noise = setup.uniform(0.02, 0.6, columns)

    def draw(rng: np.random.Generator, baskets: int) -> tuple[np.ndarray, np.ndarray]:
        cells = usual[rng.geometric(0.4, baskets).clip(1, len(usual)) - 1]
        odd = rng.random(cells.shape) < noise
        cells[odd] = rng.geometric(0.35, odd.sum()).clip(1, values) - 1
        return np.arange(baskets).repeat(columns), (cells + values * np.arange(columns)).ravel()

    return draw


SHAPES = {shape.__name__: shape for shape in (zipf, quest, uniform, documents, table)}
# Those of `zipf`, with product names of about 20 bytes between commas.
SHAPES["words"] = zipf
_GOODS = ["tea", "whole milk", "rye bread", "sparkling water", "frozen vegetables"]


def basket_lists(shape: str, baskets: int, seed: int = 1, part: int = 0) -> Iterator[pa.ListArray]:
    """Yield baskets of integers. `seed` fixes the shop; each `part` is other baskets from it."""
    draw = SHAPES[shape](np.random.default_rng(seed))
    rng = np.random.default_rng([seed, part])
    for done in range(0, baskets, BASKETS_AT_ONCE):
        size = min(BASKETS_AT_ONCE, baskets - done)
        owners, items = draw(rng, size)
        purchases = np.sort(owners << 32 | items)
        purchases = purchases[np.diff(purchases, prepend=-1) != 0]
        offsets = np.searchsorted(purchases >> 32, np.arange(size + 1))
        yield pa.ListArray.from_arrays(offsets.astype(np.int32), purchases.astype(np.int32))


def write_baskets(path: Path, shape: str, baskets: int, seed: int = 1, part: int = 0) -> None:
    """Write one basket on each line."""
    with path.open("wb") as file:
        for lists in basket_lists(shape, baskets, seed, part):
            labels, separator = lists.values.cast(pa.string()), " "
            if shape == "words":
                goods = pa.array(_GOODS).take(lists.values.to_numpy() % len(_GOODS))
                labels, separator = pc.binary_join_element_wise(goods, labels, " no. "), ","
            lines = pc.binary_join(pa.ListArray.from_arrays(lists.offsets, labels), separator)
            text = pc.binary_join(pa.ListArray.from_arrays([0, len(lines)], lines), "\n")
            file.write(text[0].as_buffer())
            file.write(b"\n")


@click.command(help=__doc__)
@click.argument("shape", type=click.Choice(list(SHAPES)))
@click.argument("path", type=Path)
@click.option("--baskets", default=1_000_000, show_default=True)
@click.option("--seed", default=1, show_default=True)
def main(shape: str, path: Path, baskets: int, seed: int) -> None:
    write_baskets(path, shape, baskets, seed)


if __name__ == "__main__":
    main()
