"""Text as people save it gives the clean file's baskets, or a message that names the cause."""

import csv
import gzip
import io
import re
import shlex
import tarfile

import pytest
from click.testing import CliRunner
from hypothesis import example, given, settings
from hypothesis import strategies as st
from reading import Read, bag, refusal, saved
from support import FIXTURES, PLANS, following, shared

import streamfim
from streamfim.api.run import Run
from streamfim.cli.commands import info
from streamfim.query.reading import AmbiguousInputError
from streamfim.store.ingesting.ingest import ingest

LONG = {"basket_id": "id", "item": "item"}


@pytest.mark.parametrize(
    "text",
    [
        "id,item\n1,café\n1,b c\n2,b c",
        "\ufeffid,item\r\n1,café\r\n\r\n1,b c\r\n,\r\n2,b c\r\n",
        "id;item;price\r1;café;1,5\r1;b c;2,5\r2;b c;2,5\r",
        "sep=|\nID | Item\n1 | cafe\u0301\n 1|b\xa0c\0\n2|b c\n",
        'Sales, March\n\nid\titem\n"1"\t"café"\n1\t "b c" \n2\tb c\n',
        'id, item, note,\n1, café, "a, ""b""\nc"\n1, b c, 5" long\n2, b c,,,\n',
        "id,item\n1,café\n\ufeffid,item\n1,b c\nid,item\n2,b c\n",
    ],
)
@pytest.mark.parametrize("plan", ["in memory", "spill everything"])
def test_long_files(text, plan):
    with following(plan):
        assert Read(saved(text), **LONG).baskets == bag([["café", "b c"], ["b c"]])


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("a b  c\n\nb\tc \r\nc", {"separator": "space"}),
        ("a,b,c\nb,c,\n,,\nc,,\n", {}),
        ('\ufeff"a"; "b";c\rb;c;c\r \rc', {}),
        ("sep=;\na;b;c\nb;c\nc\n", {}),
        ("a|b|c\nb|c\nc\n", {}),
        ("a,b,c,NA\nb,c\nNA\nc\n", {"missing": "NA"}),
        ("A,b,c\nB,C\nc\n", {"ignore_case": True}),
        ("Item 1,Item 2,Item 3\na,b,c\nb,c,\nc,,\n", {"layout": "baskets"}),
        ("Bought\na,b,c\nb,c\nc\n", {"header": True}),
        ("T1,a,b,c\nT2,b,c\nT3,c\n", {"no_header": True, "ignore_column": "c1"}),
        ("1,a,b\n2,b,c\n1,c\n3,c", {"no_header": True, "basket_id": "c1"}),
        ("a::b::c\nb::c\nc\n", {"item_separator": "::"}),
        ("items\n\"['a', 'b', 'c']\"\n\"{b,c}\"\nc\n", {"item": "items", "item_separator": ","}),
        (",a,b,c,d\n0,TRUE,1,true,0\n1,False,1,1,\n2,0,0,1.0,0\n", {}),
        ("Sales in March\n\na,b,c\n1,1,1\n0,1,1\n0,0,1\n", {}),
        ('a,b,c\nt,yes,2\n?,Y,"0,5"\nno,-1,t\n', {"layout": "one-hot", "missing": "?"}),
    ],
)
def test_basket_files(text, options):
    assert Read(saved(text), **options).baskets == bag(["abc", "bc", "c"])


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_other_encodings_are_named(encoding):
    name = saved("café,thé\nthé\n", encoding=encoding)
    assert "--encoding" in str(refusal(name))
    assert Read(name, encoding=encoding).in_order == [["café", "thé"], ["thé"]]


ROWS = "".join(f"{n},item {n % 5},note\n" for n in range(9000))


@pytest.mark.parametrize("compress", [bytes, gzip.compress])
@pytest.mark.parametrize(
    ("line", "words"),
    [
        (b'7,"tea,note\n8,b,c\n', "a quote is not closed"),
        (b'7,tea,"note\n8,"b",c\n', "a quote is not closed"),
        (b'7,"te\na",note\n', "a label holds a line break"),
        (b"7,th\xe9,note\n", "--encoding"),
        (b"7,tea, green,note\n", "the row has 4 cells, not 3"),
        (b"Total\n", "the row has 1 cell, not 3"),
    ],
)
def test_a_bad_row_is_named_by_its_line(line, words, compress):
    name = saved(compress(f"id,item,note\n{ROWS}".encode() + line))
    with following((400_000, 0.3)):
        message = str(refusal(name, **LONG))
    assert message.startswith("data.csv, line 9002: ")
    assert words in message


@pytest.mark.parametrize(
    ("text", "options", "words"),
    [
        (
            "order_id,product\n1,a\n",
            {"basket_id": "order", "item": "product"},
            "--basket-id order_id?",
        ),
        ("1,a\n", {"basket_id": "c1", "item": "c2"}, "--no-header"),
        ("id,item,ITEM\n1,a,b\n", {"basket_id": "id", "item": "Item"}, "2 columns named"),
        ("id,item\n", LONG, "no baskets"),
        ("", {}, "no baskets"),
        ('a,b\nc\nd,"e\n', {}, "line 3: a quote is not closed"),
        ("a b\n" * 20_000 + "a b,c\n", {}, 'line 20001: this line has a ","'),
        ("a,b\n1,0\n1,maybe\n", {"layout": "one-hot"}, 'line 3: b is "maybe"'),
        ("a,a\n1,0\n", {}, '2 columns named "a"'),
        ('{"id": 1, "item": "a"}\n{"id": 2,\n', LONG, "line 2: this is not JSON"),
        (
            '{"a": true}\n' * 9000 + '{"b": true}\n',
            {},
            'line 9001: the first lines lack the key "b"',
        ),
        ("@relation shop\n@attribute a {t}\n@data\nt\n", {}, "ARFF"),
        ("\0\1\2\3", {}, "not text"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_mistakes_are_named(text, options, words):
    assert words in str(refusal(saved(text), **options))


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("order,product\n1,a\n1,b\n2,a\n", ["ab", "a"]),
        ("Sales\n\norder,product,price\n1,a,2\n1,b,3\n2,a,2\n", ["ab", "a"]),
        ("order,product,note\n1,a,\n1,b,gift\n2,a,\n", ["ab", "a"]),
        ("1\ta\n1\tb\n2\ta\n", ["ab", "a"]),
        ("a,b\nb,c\n", ["ab", "bc"]),
        ("T1,a,b\nT2,a\n", ["ab", "a"]),
        ("1,7,8\n2,7\n3,9,8\n", ["78", "7", "89"]),
        ("Item1,Item2\na,b\na,\n", ["ab", "a"]),
        ("0,1,2\na,b,c\na,,\n", ["abc", "a"]),
        ("tid,items\n1,a,b\n2,a\n", ["ab", "a"]),
        ("id,items\n1,a|b\n2,a|c\n", ["ab", "ac"]),
        ("id,a,b\n7,1,1\n8,1,0\n9,0,0\n", ["ab", "a", ""]),
        ("['a', 'b']\n['a']\n", ["ab", "a"]),
        ('"a,b"\n"a"\n', ["ab", "a"]),
        ("a;b,c\na,b;c;d\nb,c,d;a\n", [["a", "b,c"], ["a,b", "c", "d"], ["b,c,d", "a"]]),
        ("# Exported today\na,b\na\n", ["ab", "a"]),
        ("# Exported today\n# By the till\na,b\na\n", ["ab", "a"]),
        ("# Exported today\nItem 1,Item 2\na,b\na\n", ["ab", "a"]),
        ("Sales in March\n\na,b\na\n", ["ab", "a"]),
        ("1,2.0,3.0\n2,1.0,\n3,,\n1,,\n", ["123", "12", "3", "1"]),
        ("tid item\n" + "1 2\n" * 20, ["12"] * 20),
        ("x,y\nred,big\nred,small\n", [["x=red", "y=big"], ["x=red", "y=small"]]),
    ],
    ids=lambda value: str(value)[:20],
)
def test_what_is_ambiguous_is_refused_and_one_offer_reads_it(text, meant):
    error = refusal(saved(text))
    assert isinstance(error, AmbiguousInputError)
    assert bag(meant) in [Read("data.csv", **choice.options).baskets for choice in error.choices]


def test_a_last_row_of_totals_is_refused():
    name = saved("id,item,n\n1,a,2\nTotal,,2\n")
    assert Read(name, **LONG, **refusal(name, **LONG).choices[0].options).baskets == bag("a")


@pytest.mark.parametrize("units", [",kg,cm", "-,-,", ",(kg),"])
def test_a_row_of_units_is_refused(units):
    name = saved(f"colour,mass,size\n{units}\nred,1,2\nred,3,2\n")
    ways = refusal(name, layout="table").choices
    counts = [Read(name, layout="table", **way.options).baskets.total() for way in ways]
    assert counts == [2, 3]


def test_a_first_row_with_gaps_is_no_row_of_units():
    assert len(Read(saved("a,b\n?,NA\n1,2\n3,4\n"), layout="table").in_order) == 3
    assert len(Read(saved("id,item\nx,POST\ny,2\nz,4\n"), **LONG).in_order) == 3


def test_remarks_are_no_baskets_under_any_layout():
    name = saved("# Exported today\na b\na\n", "baskets.dat")
    assert "a header or a title" in str(refusal(name, layout="baskets"))
    assert Read(name, header=True).baskets == bag(["ab", "a"])


def test_a_number_or_two_with_a_point_stay_apart():
    found = Read(saved("2,2.0,007\n7\n"))
    assert found.baskets == bag([["2", "2.0", "007"], "7"])
    assert '"2" and "2.0"' in found.summary


def test_a_decimal_mark_also_joins_ids():
    name = saved("id;item\n5,0;a\n5;b\n")
    assert Read(name, decimal="comma", **LONG).baskets == bag(["ab"])


DAYS = [
    "id,item,n\n1,a,1\n",
    "\ufeffid,item,n\r\n1,b,1\r\n2,b,1",
    'id,item,n\n2,"c",1\n',
    "n,id,item\n1,3,d\n",
    "n,id,item\n1,3,e\n",
]


def test_small_files_that_share_a_block_give_their_own_rows():
    files = [saved(text, f"{number}.csv") for number, text in enumerate(DAYS)]
    assert Read(files, **LONG).baskets == bag(["ab", "bc", "de"])


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        ("7,a,1\n8,b\n", "bad.csv, line 3: the row has 2 cells"),
        ('7,a,"1\n', "bad.csv, line 2: a quote is not closed"),
        ("7,a,1\nTotal,,1\n", "bad.csv looks like totals"),
    ],
)
def test_a_fault_among_small_files_is_placed_in_its_own(rows, words):
    files = [saved(DAYS[0]), saved(DAYS[1], "b.csv"), saved(f"id,item,n\n{rows}", "bad.csv")]
    assert words in str(refusal([*files, saved('id,item,n\n9,a,5"\n', "z.csv")], **LONG))


def test_files_that_disagree_on_the_separator_are_refused():
    files = [saved("whole milk,tea\ntea\n"), saved("whole milk\n", "quiet day.csv")]
    (choice,) = refusal(files).choices
    assert Read(files, **choice.options).in_order[2] == ["whole milk"]


def test_the_offered_command_works_when_pasted(monkeypatch):
    monkeypatch.setattr("sys.argv", ["streamfim", "info", str(FIXTURES / "orders.csv")])
    refused = CliRunner().invoke(info.command, [str(FIXTURES / "orders.csv")])
    assert refused.exit_code == 1
    offered = next(line for line in refused.stderr.splitlines() if line.startswith("  streamfim"))
    assert "Baskets   120" in CliRunner().invoke(info.command, shlex.split(offered)[2:]).stdout


def test_standard_input(monkeypatch):
    piped = io.BytesIO(gzip.compress(b"id,item\n1,a\n1,b\n"))
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(piped))
    assert Read("-", **LONG).baskets == bag(["ab"])


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_line_of_a_megabyte(pack):
    items = [f"item{n}" for n in range(110_000)]
    expected = bag([items, ["a"]])
    assert Read(saved(pack(f"{','.join(items)}\na\n".encode()))).baskets == expected
    name = saved(pack(f'id,item\n1,"{",".join(items)}"\n2,a\n'.encode()))
    assert Read(name, item_separator=",", **LONG).baskets == expected


@pytest.mark.parametrize(("pack", "encoding"), [(bytes, "utf-8-sig"), (gzip.compress, "utf-16")])
def test_part_of_a_file_is_read_under_its_header(pack, encoding):
    lines = ["id,item\n", "1,é\n", "2,b\n3,b\n", "4,c\n"]
    ends = [len("".join(lines[:count]).encode(encoding)) for count in (2, 3)]
    name = saved(pack("".join(lines).encode(encoding)))
    run = Run(name, LONG | {"encoding": encoding})
    with run.working() as work:
        (segment,) = ingest(work, name, run.reading, keep_ids=True, part=range(*ends)).segments
    assert sorted(b"".join(ids.load().text.tobytes() for ids in segment.ids)) == list(b"23")


CELLS = st.text('ab ,;"\n', max_size=6)


@given(rows=st.lists(st.tuples(CELLS, st.text('ab,"', max_size=3), CELLS), min_size=1, max_size=12))
def test_cells_are_those_that_a_csv_writer_meant(rows):
    numbered = [
        (before, number // 2, item, after) for number, (before, item, after) in enumerate(rows)
    ]
    csv.writer(text := io.StringIO()).writerows([("x", "id", "item", "y"), *numbered])
    expected = [{item for _, item, _ in rows[at : at + 2] if item} for at in range(0, len(rows), 2)]
    with following((600, 0)):
        assert Read(saved(text.getvalue()), **LONG).baskets == bag(expected)


PIECES = st.sampled_from([*'a1,;| \t"\n\r\0é[]{}:', "id", "item", "id,item\n", "true", "\udcff"])


@settings(max_examples=80)
@given(
    text=st.lists(PIECES, max_size=50).map("".join),
    options=st.sampled_from(
        [
            {},
            LONG,
            {"layout": "baskets"},
            {"layout": "table"},
            {"layout": "one-hot"},
            {"header": True},
            {"item_separator": ","},
            {"no_header": True, "where": "c1>0", "layout": "table"},
        ]
    ),
    plan=st.sampled_from(list(PLANS)),
)
@example(text="", options={}, plan="in memory")
def test_any_bytes_give_baskets_or_a_message(text, options, plan):
    name = saved(text.encode(errors="surrogateescape"))
    try:
        with following(plan):
            found = Read(name, **options)
    except streamfim.StreamfimError as error:
        assert name in str(error) or "--where" in str(error)
    else:
        assert all(label == label.strip() != "" for basket in found.baskets for label in basket)


RETAIL = {"basket_id": "InvoiceNo", "item": "StockCode"}
WILD = [
    ("groceries.csv", {}, 99, (9835, 169, 333, 82103)),
    ("store_data.csv", {}, 76, (7501, 119, 257, 51893)),
    ("basket_analysis.csv", {}, 100, (999, 16, 169, 31752)),
    ("GroceryStoreDataSet.csv", {"item_separator": ","}, 2, (20, 11, 46, 155)),
    (
        "GoodsOrder.csv",
        {"encoding": "gbk", "basket_id": "id", "item": "Goods"},
        99,
        (9835, 169, 333, 82103),
    ),
    (
        "BreadBasket_DMS.csv",
        {"basket_id": "Transaction", "item": "Item"},
        10,
        (9531, 95, 537, 38581),
    ),
    (
        "Groceries_dataset.csv",
        {"basket_id": ["Member_number", "Date"], "item": "itemDescription"},
        15,
        (14963, 167, 750, 57419),
    ),
    ("mushrooms.csv", {"layout": "table"}, 2438, (8124, 119, 2735, 8192060)),
]


def figures(source, min_count, **options):
    found = streamfim.mine(source, min_count=min_count, **options)
    read = re.match(r"Read (\d+) baskets with (\d+)", found.summary[0].replace(",", ""))
    counts = found.to_arrow()["count"].to_pylist()
    return int(read[1]), int(read[2]), len(counts), sum(counts)


@pytest.mark.parametrize(("name", "options", "min_count", "known"), WILD)
def test_public_files(name, options, min_count, known):
    path, given = shared(f"wild/{name}"), {k: v for k, v in options.items() if k == "encoding"}
    assert figures(path, min_count, **options) == known
    if options:
        assert refusal(path, **given).choices[0].options | given == options


def test_a_year_of_daily_exports(tmp_path):
    packed = shared("wild/online-retail-by-day.tar.gz")
    assert "tar archive" in str(refusal(packed))
    with tarfile.open(packed) as archive:
        archive.extractall(filter="data")
    days = sorted(tmp_path.glob("*/*.csv"))
    assert refusal("online-retail-by-day").choices[0].options == RETAIL
    assert figures("online-retail-by-day", 259, **RETAIL) == (25900, 4070, 1087, 465482)
    sold = RETAIL | {"where": "Quantity>0"}
    assert figures("*/*.csv", 208, **sold) == (20728, 3941, 1840, 630746)
    last = [day for day in days if day.name >= "2011-09-11"]
    assert figures(last, 73, **sold) == (7212, 3243, 3989, 432930)


@pytest.mark.parametrize(
    ("name", "text", "options", "baskets"),
    [
        (
            "lists.csv",
            ",0,1,2\n0,a,b,c\n1,a,,\n2,b,c,\n",
            {"layout": "baskets"},
            ["abc", "a", "bc"],
        ),
        ("column.csv", "items\na b\na\n", {"header": True, "separator": " "}, ["ab", "a"]),
        ("commas.tsv", "a, b\tc, d\na, b\n", {"separator": "tab"}, [["a, b", "c, d"], ["a, b"]]),
    ],
)
def test_what_only_looks_like_plain_baskets_is_refused(name, text, options, baskets):
    offered = [choice.as_flags() for choice in refusal(saved(text, name)).choices]
    assert any(f"--{next(iter(options))}" in flags for flags in offered)
    assert Read(name, **options).baskets == bag(baskets)


def test_arff_is_known_behind_long_comments():
    text = f"%\n% {'x' * 600}\n%\n@relation r\n@attribute a {{x,y}}\n@data\nx,y\ny\n"
    assert "ARFF" in str(refusal(saved(text, "r.arff")))


def test_ids_that_are_written_in_two_ways_are_refused():
    files = [
        saved("id,item\n1,a\n2,a\n3,a\n"),
        saved("id,item\n1.0,b\n2.0,b\n3.0,b\n,c\n", "later.csv"),
    ]
    joined, apart = refusal(files, **LONG).choices
    assert Read(files, **LONG, **joined.options).baskets == bag(["ab"] * 3)
    assert Read(files, **LONG, **apart.options).baskets == bag("aaabbb")
    assert Read(files[1], **LONG).baskets == bag("bbb")


def test_totals_are_refused_at_the_end_of_a_long_stream():
    name = saved("id,item,n\n" + "1,é,2\n" * 20_000 + "Total,,40000\n", encoding="cp1252")
    options = {**LONG, "encoding": "cp1252"}
    assert Read(name, **options, **refusal(name, **options).choices[0].options).baskets == bag("é")


def test_a_first_order_with_letters_is_no_row_of_units():
    assert len(Read(saved("id,item\nC53,POST\n54,22\n55,21\n55,22\n"), **LONG).in_order) == 3
