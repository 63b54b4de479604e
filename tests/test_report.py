"""The HTML report, in a real browser."""

from pathlib import Path
from unittest import mock

from browser import opened
from support import FIXTURES, letters

import streamfim
from streamfim.results.pages import report

MARKUP = '</script><img src="x" onerror="alert(1)"><a href="x">&amp;{{7*7}}<!--'


def column(page, name):
    return page.locator(f"#rows td.{name}").all_text_contents()


def dots(page):
    return page.locator("#scatter .point").count()


def test_sort_search_and_choose_an_item():
    rules = streamfim.rules(FIXTURES / "baskets.csv", min_support="2%")
    rules.write("rules.html")
    with opened("rules.html") as page:
        assert page.locator(".figures dd").all_text_contents() == [
            str(len(rules)),
            "400",
            "29",
            "8",
        ]
        assert page.inner_text("#query").split("\n") == ["min support 2%", "min confidence 50%"]
        assert dots(page) == len(rules) and not page.locator("main > .notice").count()
        assert column(page, "lift")[0] == f"{max(rule.lift for rule in rules):.3g}"

        counts = sorted(rule[2] for rule in rules)
        page.click("th.count button")
        assert list(map(int, column(page, "count"))) == counts[::-1][:25]
        page.click("th.count button")
        page.click("#more")
        assert list(map(int, column(page, "count"))) == counts[:125]

        itemsets = [frozenset(rule.antecedent + rule.consequent) for rule in rules]
        page.fill("#search", "MILK cereal")
        both = sum({"milk", "cereal"} <= itemset for itemset in itemsets)
        assert dots(page) == len(column(page, "lift")) == both > 0
        page.click("#clear")

        page.locator("#graph .annotation", has_text="salsa").first.click()
        with_salsa = [itemset for itemset in itemsets if "salsa" in itemset]
        assert dots(page) == len(with_salsa) > 0
        assert all("salsa" in row for row in page.locator("#rows tbody tr").all_text_contents())
        drawn = page.locator("#graph .annotation").all_text_contents()
        assert set(drawn) == set().union(*with_salsa)
        page.check("#distinct")
        assert dots(page) == len(set(with_salsa))
        page.locator("#rows .chip", has_text="salsa").first.click()
        assert dots(page) == len(set(itemsets))

        page.fill("#search", "caviar")
        assert dots(page) == 0 and page.inner_text("#reading") == "Nothing matches these filters."


def test_markup_stays_text_and_a_cut_is_told():
    baskets = [[MARKUP, "<b>x"], *letters("ab a b")]
    with mock.patch.object(report, "MOST_ROWS", 2):
        streamfim.rules(baskets, min_count=1, exclude=MARKUP + "!").write("rules.html")
    with opened("rules.html") as page:
        assert "only the 2 rules with the highest lift, of 4" in page.inner_text("main > .notice")
        assert sorted(column(page, "antecedent")) == [MARKUP, "<b>x"]
        assert MARKUP in page.inner_text("#query")
        assert "<b>x" in page.locator("#graph .annotation").all_text_contents()
        page.locator("#scatter .point").first.hover(force=True)
        assert "<b>x" in page.text_content("#scatter .hovertext")
        assert page.locator("main img, main a").count() == 0


def test_other_results_make_a_page_too():
    itemsets = streamfim.mine(letters("ab×2 a"), min_count=1)
    itemsets.write("itemsets.html")
    itemsets.rules().recommend(baskets=[["a"], ["b"]]).write("recommendations.html")
    itemsets.rules().write("rules.csv")
    streamfim.rules(letters("ab ac"), min_count=1, against="rules.csv", changes="changes.html")
    itemsets.rules(min_lift=9).write("empty.html")
    with opened("itemsets.html") as page:
        assert column(page, "count") == ["3", "2", "2"]
        assert page.locator("#bars .point").count() == 3
        page.goto(Path("recommendations.html").resolve().as_uri())
        assert column(page, "basket") == ["1", "2"]
        assert column(page, "item") == ["b", "a"]
        page.goto(Path("changes.html").resolve().as_uri())
        assert sorted(column(page, "change")) == ["moved", "moved", "new", "new"]
    assert "There are no rules for this query." in Path("empty.html").read_text()
