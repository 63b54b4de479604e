"""Known closed and maximal figures, and inputs whose itemsets explode."""

import itertools
import random
import tarfile
from unittest import mock

import oracle
import pytest
from support import following, itemset_rows, shared

import streamfim
from streamfim import MemoryLimitError, TooManyResultsError
from streamfim.mining.depth_first import decomposition
from streamfim.query.itemsets import KINDS_OF

FIGURES = [
    ("chess.dat", 2557, 5083, 226),
    ("chess.dat", 1918, 98_392, 3323),
    ("mushroom.dat", 813, 4885, 547),
    ("connect.dat.gz", 54_046, 15_107, 673),
    ("retail.dat", 89, 7572, 3452),
    ("T10I4D100K.dat", 100, 26_806, 4054),
]


@pytest.mark.parametrize(("name", "min_count", "closed", "maximal"), FIGURES)
def test_closed_and_maximal_figures(name, min_count, closed, maximal):
    def mined(kind, algorithm):
        path = shared(f"fimi/{name}")
        return streamfim.mine(path, min_count=min_count, kind=kind, algorithm=algorithm).to_arrow()

    assert len(expected := mined("closed", "auto")) == closed
    assert mined("closed", "divide") == expected
    assert len(expected := mined("maximal", "auto")) == maximal
    if maximal < 1000:
        assert mined("maximal", "pincer") == mined("maximal", "dualize") == expected


def test_five_million_closed_itemsets():
    found = streamfim.mine(shared("fimi/chess.dat"), min_count=959, kind="closed", memory="512MB")
    assert len(found) == 5_316_467


@pytest.mark.parametrize(
    ("algorithm", "kind"),
    [(name, kind) for name in KINDS_OF for kind in KINDS_OF[name] if kind in ("closed", "maximal")],
)
def test_one_long_basket_is_one_row(algorithm, kind):
    found = streamfim.mine([range(100)], min_count=1, kind=kind, algorithm=algorithm)
    assert itemset_rows(found) == [(tuple(range(100)), 1)]


@pytest.mark.parametrize("algorithm", ["auto", "apriori", "eclat", "fpgrowth"])
def test_one_long_basket_has_too_many_subsets_unless_they_are_short(algorithm):
    assert len(streamfim.mine([range(28)], min_count=1, max_length=2, algorithm=algorithm)) == 406
    for threshold in ({"min_count": 1}, {"top": 1}):
        for baskets in ([range(40)] * 2, [range(40), range(40), [50]]):
            with pytest.raises(TooManyResultsError, match=r"--kind closed.*--max-length"):
                streamfim.mine(baskets, algorithm=algorithm, **threshold)


def test_two_equal_baskets_of_100_000_items():
    baskets = [range(100_000)] * 2
    assert [row.length for row in streamfim.mine(baskets, min_count=2, kind="closed")] == [100_000]
    assert len(streamfim.mine(baskets, min_count=2, kind="negative-border")) == 0
    with pytest.raises(TooManyResultsError):
        streamfim.mine(baskets, min_count=2)


def test_an_explosion_below_the_top_rows_does_no_harm():
    baskets = [range(40), range(40), *[[100, 101]] * 3]
    assert len(streamfim.mine(baskets, top=3, min_length=1)) == 3
    assert itemset_rows(streamfim.mine(baskets, top=1, min_length=2)) == [((100, 101), 3)]
    with pytest.raises(TooManyResultsError, match="--top"):
        streamfim.mine(baskets, top=4)


def test_an_explosion_without_the_included_items_does_no_harm():
    # Each of "a" and "b" is too rare to be frequent with the numbers.
    baskets = [["a", *map(str, range(40))], ["b", *map(str, range(40))], *[["a", "b"]] * 2]
    found = streamfim.mine(baskets, min_count=2, include=["a", "b"])
    assert itemset_rows(found) == [(("a",), 3), (("b",), 3), (("a", "b"), 2)]


@pytest.mark.parametrize("kind", ["closed", "maximal"])
def test_max_results_ends_a_search_that_would_never_end(kind):
    all_but_one = list(itertools.combinations(range(60), 59))
    with pytest.raises(TooManyResultsError, match="--max-results is 1,000"):
        streamfim.mine(all_but_one, min_count=30, kind=kind, max_results=1000)


@pytest.mark.parametrize("kind", ["all", "closed"])
def test_top_agrees_with_its_threshold_on_dense_baskets(kind):
    path = shared("fimi/chess.dat")
    top = streamfim.mine(path, top=20_000, kind=kind, min_length=4).to_arrow()
    last = top["count"][19_999].as_py()
    assert top == streamfim.mine(path, min_count=last, kind=kind, min_length=4).to_arrow()


def test_a_border_of_too_many_pairs_is_refused_before_they_are_counted():
    baskets = ([item] for item in range(20_000))
    with pytest.raises(TooManyResultsError, match="199,990,000 itemsets in the negative border"):
        streamfim.mine(baskets, min_count=1, kind="negative-border")


@pytest.mark.parametrize("algorithm", ["pincer", "dualize"])
def test_what_cannot_spill_stops_and_names_auto(algorithm):
    baskets = ([item] for item in range(40_000))
    with pytest.raises(MemoryLimitError, match="--algorithm auto"):
        streamfim.mine(baskets, min_count=1, kind="maximal", algorithm=algorithm, memory="128MB")


def test_one_day_of_online_retail_is_refused(tmp_path):
    with tarfile.open(shared("wild/online-retail-by-day.tar.gz")) as archive:
        first = next(member for member in archive if "2010-12-01" in member.name)
        (tmp_path / "day.csv").write_bytes(archive.extractfile(first).read())
    options = {"basket_id": "InvoiceNo", "item": "StockCode", "min_support": "1%"}
    for algorithm in ("auto", "apriori", "eclat", "fpgrowth"):
        with pytest.raises(TooManyResultsError, match="Raise the threshold"):
            streamfim.mine("day.csv", algorithm=algorithm, **options)


def test_one_huge_basket_changes_no_count(tmp_path):
    retail = shared("fimi/retail.dat")
    huge = " ".join(map(str, range(10**6, 10**6 + 100_000)))
    (tmp_path / "more.dat").write_text(f"{retail.read_text()}{huge}\n")
    assert itemset_rows(streamfim.mine("more.dat", min_count=89, memory="512MB")) == itemset_rows(
        streamfim.mine(retail, min_count=89)
    )


def test_long_baskets_among_others():
    baskets = [range(100_000), range(50_000, 150_000), range(100_000), [-1], [-1, 7]]
    closed = streamfim.mine(baskets, min_count=2, kind="closed", memory="512MB")
    assert [(row.length, row.count) for row in closed] == [
        (1, 3),
        (50_000, 3),
        (1, 2),
        (100_000, 2),
    ]
    with pytest.raises(TooManyResultsError):
        streamfim.mine(baskets, min_count=3)


def mined_by_projecting_again(baskets, task_bytes, **options):
    spy = mock.Mock(wraps=decomposition.project_again)
    with following((task_bytes, 0)), mock.patch.object(decomposition, "project_again", spy):
        rows = itemset_rows(streamfim.mine(baskets, **options))
    assert spy.called
    return rows


@pytest.mark.parametrize(
    ("algorithm", "query"),
    [
        ("auto", {}),
        ("eclat", {}),
        ("fpgrowth", {}),
        ("auto", {"include": ["c"]}),
        ("auto", {"max_length": 3}),
        ("auto", {"kind": "closed"}),
        ("divide", {"kind": "closed"}),
        ("auto", {"kind": "maximal"}),
    ],
)
def test_dense_projections_that_do_not_fit_agree_with_brute_force(algorithm, query):
    draw = random.Random(1).random
    baskets = [[item for item in "abcdefghi" if draw() < 0.7] for _ in range(400)]
    baskets = [basket + ["z"] * ("a" in basket and "b" in basket) for basket in baskets]
    found = mined_by_projecting_again(baskets, 2_500, min_count=60, algorithm=algorithm, **query)
    assert found == oracle.itemsets(baskets, 60, **query)


def test_dense_projections_that_do_not_fit_use_all_64_bits():
    draw = random.Random(2).random
    baskets = [[item for item in range(66) if draw() < 0.5] for _ in range(3000)]
    expected = itemset_rows(streamfim.mine(baskets, min_count=410, algorithm="apriori"))
    assert mined_by_projecting_again(baskets, 75_000, min_count=410) == expected
