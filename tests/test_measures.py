"""Each measure against its textbook definition in exact fractions, and against mlxtend."""

import csv
import json
import math
import runpy
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
import rule_oracle
from hypothesis import example, given
from hypothesis import strategies as st
from support import FIXTURES, ROOT, letters

import streamfim
from streamfim.results.measures import MEASURES, Counts


def by_definition(both, only_x, only_y, neither):
    n = both + only_x + only_y + neither
    xy, x, y = Fraction(both, n), Fraction(both + only_x, n), Fraction(both + only_y, n)
    odds = Fraction(both * neither, only_x * only_y)
    by_chance = x * y + (1 - x) * (1 - y)
    cells = [(both, x * y), (only_x, x * (1 - y)), (only_y, (1 - x) * y)]
    cells.append((neither, (1 - x) * (1 - y)))
    without = (y - xy) / (1 - x)
    return {
        "support": xy,
        "confidence": xy / x,
        "lift": xy / x / y,
        "interest": xy / x - y,
        "leverage": xy - x * y,
        "conviction": (1 - y) / (1 - xy / x),
        "antecedent_support": x,
        "consequent_support": y,
        "all_confidence": min(xy / x, xy / y),
        "max_confidence": max(xy / x, xy / y),
        "kulczynski": (xy / x + xy / y) / 2,
        "cosine": math.sqrt(xy / x * xy / y),
        "jaccard": Fraction(both, n - neither),
        "imbalance_ratio": Fraction(abs(only_x - only_y), n - neither),
        "laplace": Fraction(both + 1, both + only_x + 2),
        "certainty": (xy / x - y) / (1 - y),
        "zhangs_metric": (xy / x - without) / max(xy / x, without),
        "relative_risk": xy / x / without,
        "odds_ratio": odds,
        "yules_q": (odds - 1) / (odds + 1),
        "kappa": (Fraction(both + neither, n) - by_chance) / (1 - by_chance),
        "phi": (xy - x * y) / math.sqrt(x * y * (1 - x) * (1 - y)),
        "chi_squared": sum((seen - n * share) ** 2 / (n * share) for seen, share in cells),
        "representativity": 1,
    }


def measure(name, both, only_x, only_y, neither):
    counts = (np.array([count]) for count in (both, both + only_x, both + only_y))
    return Counts(*counts, both + only_x + only_y + neither).measure(name)[0]


@given(cells=st.tuples(*[st.integers(1, 50) | st.integers(1, 10**9)] * 4))
@example(cells=(4 * 10**9, 3 * 10**9, 5 * 10**9, 8 * 10**9))
def test_measures_match_their_definitions(cells):
    expected = by_definition(*cells)
    assert expected.keys() == MEASURES.keys() - {"p_value"}
    for name, value in expected.items():
        assert measure(name, *cells) == pytest.approx(float(value), rel=1e-12, abs=0), name


@given(cells=st.tuples(st.integers(1, 400), *[st.integers(0, 3) | st.integers(0, 400)] * 3))
def test_p_value_matches_the_exact_sum(cells):
    both, only_x, only_y, _ = cells
    exact = rule_oracle.p_value(both, both + only_x, both + only_y, sum(cells))
    assert measure("p_value", *cells) == pytest.approx(float(exact), rel=1e-10, abs=0)


@pytest.mark.parametrize("both", [1, 3, 40])
def test_p_value_keeps_its_digits_at_billions_of_baskets(both):
    baskets, antecedent, consequent = 8 * 10**9, 60, 10**8
    exact = rule_oracle.p_value(both, antecedent, consequent, baskets)
    cells = both, antecedent - both, consequent - both, baskets - antecedent - consequent + both
    assert measure("p_value", *cells) == pytest.approx(float(exact), rel=1e-10, abs=0)


@pytest.mark.filterwarnings("ignore:invalid value")
def test_measures_match_mlxtend():
    import pandas as pd
    from mlxtend.frequent_patterns import association_rules

    lines = (FIXTURES / "baskets.csv").read_text().splitlines()
    itemsets = streamfim.mine([[*line.split(","), "bag"] for line in lines], min_count=20)
    frame = pd.DataFrame(
        {"support": row.support, "itemsets": frozenset(row.items)} for row in itemsets
    )
    theirs = association_rules(frame, len(lines), min_threshold=0).to_dict("records")
    ours = {
        (frozenset(rule.antecedent), frozenset(rule.consequent)): rule
        for rule in itemsets.rules(min_confidence=0, measure="all")
    }
    assert len(ours) == len(theirs) > 100
    for row in theirs:
        rule = ours[row.pop("antecedents"), row.pop("consequents")]
        values = {name: getattr(rule, name.replace(" ", "_")) for name in row}
        assert values == pytest.approx(row, abs=1e-9)


def test_infinite_and_undefined_values():
    found = streamfim.rules(letters("ab a"), min_count=1, consequent="a", measure="odds-ratio")
    (rule,) = found
    assert rule.conviction == math.inf and math.isnan(rule.odds_ratio)
    found.write("rules.jsonl")
    row = json.loads(Path("rules.jsonl").read_text(), parse_constant=pytest.fail)
    assert row["conviction"] is row["odds_ratio"] is None
    found.write("rules.csv")
    assert Path("rules.csv").read_text().endswith(",inf,nan\n")


def test_sorting_by_a_measure_adds_its_column():
    found = streamfim.rules(FIXTURES / "baskets.csv", min_count=10)
    found.write("rules.csv", sort="Chi squared")
    with Path("rules.csv").open() as file:
        values = [float(row["chi_squared"]) for row in csv.DictReader(file)]
    assert len(values) == len(found) and values == sorted(values, reverse=True)
    assert "chi_squared" not in found.to_arrow().column_names
    with pytest.raises(streamfim.UsageError, match="Did you mean lift"):
        found.write("rules.csv", sort="lfit")


def test_the_docs_list_the_measures_as_they_are_defined():
    with_table = runpy.run_path(ROOT / "scripts" / "measure_table.py")["with_table"]
    page = (ROOT / "docs" / "rules.md").read_text()
    assert page == with_table(page), "run scripts/measure_table.py"
