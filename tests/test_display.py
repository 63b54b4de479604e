"""Results in a terminal and in a notebook."""

import re

from support import letters

import streamfim


def test_a_rule_reads_as_an_arrow():
    baskets = [["milk", "bread", "butter"], ["tea"]]
    found = streamfim.rules(baskets, min_count=1, consequent="butter", measure="conviction")
    assert repr(found).splitlines() == [
        "rule                  count  support  confidence   lift  conviction",
        "bread → butter            1   0.5000       1.000  2.000         inf",
        "milk → butter             1   0.5000       1.000  2.000         inf",
        "bread, milk → butter      1   0.5000       1.000  2.000         inf",
        "3 rows",
    ]


def test_wide_characters_keep_the_columns_aligned():
    assert repr(streamfim.mine([["牛奶", "a"]], min_count=1, max_length=1)).splitlines()[:3] == [
        "items  length  count  support",
        "a           1      1    1.000",
        "牛奶        1      1    1.000",
    ]


def test_long_rules_wrap_to_the_terminal(monkeypatch):
    monkeypatch.setenv("COLUMNS", "100")
    labels = [f"{word} regency teacup and saucer" for word in ("green", "pink", "roses")]
    text = repr(streamfim.rules([labels], min_count=1, min_length=3, consequent=labels[0]))
    assert max(map(len, text.splitlines())) <= 100
    assert text.count("saucer") == 3


def test_labels_stay_text():
    found = streamfim.rules([["<b onclick=x>", "a\x1b[2J\u202e"]], min_count=1)
    assert "a\\x1b[2J\\u202e → <b onclick=x>" in repr(found)
    page = found._repr_html_()
    assert set(re.findall(r"<(\w+)", page)) == {"table", "thead", "tbody", "tr", "th", "td", "p"}
    assert "&lt;b onclick=x&gt;" in page and "\x1b" not in page


def test_only_the_first_rows_are_shown():
    found = streamfim.mine(letters("abcdef"), min_count=1)
    assert repr(found).endswith("\nFirst 20 of 63 rows")
    assert found._repr_html_().count("<tr>") == 21
    assert repr(found.rules(min_lift=2)) == "rule  count  support  confidence  lift\n0 rows"
