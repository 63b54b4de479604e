"""What `add` and `drop` make of files."""

import datetime
import gzip
import io
import shutil
import sqlite3
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from store_support import (  # noqa: F401
    LONG,
    _unflushed,
    csv_of,
    data_files,
    store_of,
    write_baskets,
    write_orders,
)
from support import itemset_rows, letters

import streamfim
from streamfim import InputError, Store, UsageError


def counts(source):
    return {"".join(items): n for items, n in itemset_rows(streamfim.mine(source, min_count=1))}


def names(store):
    return [batch["name"] for batch in store.batches]


def append(name, text):
    with Path(name).open("a") as file:
        file.write(text)


def test_the_same_lines_twice_change_no_file():
    def night():
        store = Store("shop.fim")
        store.add("*.txt")
        store.drop(keep_days=2)
        streamfim.rules(store, min_count=1, changes="changes.csv")
        return {path: path.read_bytes() for path in store.path.rglob("*") if path.is_file()}

    for day, text in enumerate(["ab a", "ab c", "bc"], 1):
        write_baskets(f"2024-01-0{day}.txt", letters(text))
    night()  # Files this young are hashed once more.
    assert night() == night()


def test_content_is_added_once_under_any_name_or_compression_even_after_a_drop():
    store = store_of(letters("ab a"), letters("c"))
    store.drop(keep_last=1)
    shutil.copy("2024-01-01.txt", "copy.txt")
    Path("packed.txt.gz").write_bytes(gzip.compress(Path("2024-01-02.txt").read_bytes()))
    report = store.add("*.txt", "packed.txt.gz", replace=True)
    assert (len(report.skipped), counts(store)) == (4, {"c": 1})


def test_a_file_that_grew_adds_only_its_new_rows_also_once_dropped():
    store = Store("shop.fim")
    store.add(write_orders("log.csv", {1: "ab"}), **LONG)
    append("log.csv", "1,c\n2,a\n")
    assert store.add("log.csv").grown == ["log.csv"]
    assert counts(store) == {"a": 2, "b": 1, "c": 1, "ab": 1, "ac": 1, "bc": 1, "abc": 1}
    store.drop(batch="log.csv")
    append("log.csv", "3,d\n")
    store.add("log.csv")
    assert counts(store) == {"d": 1}


@pytest.mark.parametrize(
    ("first", "more"),
    [
        ("a b\na", " c\nb\n"),
        ("a b\na", "\nb\n"),
        ("a b\r\nc\r\n", "a\r\n"),
        ("whole milk\n", "whole milk,tea\ntea,jam,oil\n"),
        ("", "a b\n"),
    ],
)
def test_a_file_that_grew_is_read_as_it_would_be_whole(first, more):
    store = Store("shop.fim")
    Path("log.txt").write_bytes(first.encode())
    store.add("log.txt")
    Path("log.txt").write_bytes((first + more).encode())
    store.add("log.txt")
    assert counts(store) == counts("log.txt")


def test_a_log_in_utf_16_can_grow_into_a_new_batch():
    for name, text in [("monday", "a b\n"), ("tuesday", "a b\na\n")]:
        Path("log.txt").write_text(text, "utf-16")
        Store("shop.fim").add("log.txt", name=name, encoding="utf-16")
    assert counts("shop.fim") == {"a": 2, "b": 1, "ab": 1}


def test_a_packed_file_can_grow_and_a_moved_one_goes_on_growing():
    store = Store("shop.fim")
    Path("log.txt.gz").write_bytes(gzip.compress(b"a b\n"))
    store.add("log.txt.gz")
    Path("log.txt.gz").rename("moved.txt.gz")
    store.add("moved.txt.gz")
    Path("moved.txt.gz").write_bytes(gzip.compress(b"a b\na\n"))
    assert store.add("moved.txt.gz").grown == ["log.txt.gz"]
    assert counts(store) == {"a": 2, "b": 1, "ab": 1}


@pytest.mark.parametrize("ending", ["\n", ""])
def test_a_file_that_was_moved_after_it_grew_adds_only_its_new_rows(ending):
    store = Store("shop.fim")
    Path("today.txt").write_text(f"a b\na{ending}")
    store.add("today.txt")
    append("today.txt", "b\n" if ending else "\nb\n")
    Path("today.txt").rename("archived.txt")
    assert store.add("archived.txt").grown == ["today.txt"]
    assert counts(store) == {"a": 2, "b": 2, "ab": 1}
    assert store.add(write_baskets("today.txt", ["c"])).added


@pytest.mark.parametrize("first", [{}, {1: "a"}])
def test_a_quiet_day_whose_file_is_gone_does_not_take_the_rows_of_a_later_one(first):
    store = Store("shop.fim")
    store.add(write_orders("2024-01-01.csv", first), **LONG)
    Path("2024-01-01.csv").unlink()
    store.add(write_orders("2024-01-09.csv", {}))
    store.add(write_orders("2024-01-09.csv", {1: "a", 2: "b"}))
    store.add(write_orders("2024-01-10.csv", {1: "a", 3: "c"}))
    assert store.drop(keep_days=2).dropped == ["2024-01-01.csv"]
    assert counts(store) == {"a": 1, "b": 1, "c": 1}


def test_other_content_at_a_known_path_is_a_correction_or_a_new_batch():
    store = Store("shop.fim")
    store.add(write_baskets("today.txt", ["a"]))
    write_baskets("today.txt", ["b"])
    with pytest.raises(InputError, match=r"today\.txt has other content.*--replace.*--name"):
        store.add("today.txt")
    assert store.add("today.txt", replace=True).replaced == ["today.txt"]
    assert store.add(write_baskets("today.txt", ["c"]), name="tuesday").added == ["tuesday"]
    assert counts(store) == {"b": 1, "c": 1}
    store.add(write_baskets("today.txt", ["a"]), replace=True)
    assert (counts(store), names(store)) == ({"a": 1, "b": 1}, ["today.txt", "tuesday"])


def test_a_growing_file_under_a_new_name_each_night_counts_each_row_once():
    store = Store("shop.fim")
    store.add(write_baskets("log.txt", ["a"]), name="monday")
    store.add(write_baskets("log.txt", ["a", "b"]), name="tuesday")
    store.drop(keep_last=1)
    assert counts(store) == {"b": 1}
    for name in ("monday", "tuesday"):
        store.add("log.txt", name=name, replace=True)
    assert counts(store) == {"a": 1, "b": 1}


def test_a_dropped_batch_comes_back_only_by_name():
    store = store_of(["a"])
    store.drop(batch="2024-01-01")
    assert not len(streamfim.mine(store, min_support=0.5))
    store.add("2024-01-01.txt", replace=True, name="2024-01-01.txt")
    assert counts(store) == {"a": 1}


def test_a_pipe_is_a_batch_known_by_its_content(monkeypatch):
    for text in (b"a b\n", b"a b\n", b"a\n"):
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(text)))
        Store("shop.fim").add("-")
    assert counts("shop.fim") == {"a": 2, "b": 1, "ab": 1}


def test_dates_come_from_the_option_the_path_or_today_and_windows_count_calendar_days():
    store = Store("shop.fim")
    store.add(write_baskets("2023-01-01/2024-02-28.txt", ["a"]))
    store.add(write_baskets("2020-01-01.txt", ["b"]), date=datetime.date(2024, 3, 1))
    store.add(write_baskets("2024-02-27.txt", ["c"]))
    assert [batch["date"] for batch in store.batches] == ["2024-02-27", "2024-02-28", "2024-03-01"]
    assert store.drop(keep_days=3).dropped == ["2024-02-27.txt"]
    store.add(write_baskets("2024-99-99.txt", ["d"]))
    assert store.batches[-1]["date"] == datetime.date.today().isoformat()
    assert len(store.drop(keep_last=1).dropped) == 2


def test_a_basket_in_two_files_is_one_before_and_after_a_drop():
    store = Store("shop.fim")
    files = [
        write_orders("1.csv", {1: "ab", 2: "a", 3: ""}),
        write_orders("2.csv", {1: "bc", 3: "", 4: "a"}),
        write_orders("3.csv", {1: "d", 2: "b"}),
    ]
    store.add(files[:2], **LONG)
    store.add(files[2])
    while files:
        fresh = streamfim.mine(files, min_count=1, **LONG)
        assert csv_of(streamfim.mine(store, min_count=1)) == csv_of(fresh)
        store.drop(batch=files.pop(0))


def test_an_id_of_several_columns_spans_batches_too():
    reading = {"basket_id": ["till", "order"], "item": "item"}
    for name, rows in [("1.csv", "1,23,a\n12,3,b\n"), ("2.csv", "12,3,c\n")]:
        Path(name).write_text("till,order,item\n" + rows)
        Store("shop.fim").add(name, **reading)
    assert counts("shop.fim") == {"a": 1, "b": 1, "c": 1, "bc": 1}


def test_a_store_serves_every_other_call_as_its_files_would():
    files = [write_orders("1.csv", {1: "ab", 2: "a", 3: "c"}), write_orders("2.csv", {3: "a"})]
    (store := Store("shop.fim")).add(files, **LONG)
    streamfim.mine(store, min_count=1).write("itemsets.csv")
    rules = streamfim.rules(store, min_count=1, min_confidence=0.3)
    for call in [
        lambda source, **how: csv_of(streamfim.rules(source, top=2, **how)),
        lambda source, **how: csv_of(streamfim.count(source, itemsets="itemsets.csv", **how)),
        lambda source, **how: sorted(map(str, rules.recommend(baskets=source, **how))),
        lambda source, **how: streamfim.plan(source, min_count=1, **how).baskets,
    ]:
        assert call(store) == call(files, **LONG)


def test_names_levels_and_integer_labels_are_those_of_a_fresh_run():
    for name, ids, items, titles in [
        ("1.parquet", [1, 1, 2], [9, 10, 9], ["old", "jam", "old"]),
        ("2.parquet", [2, 3], [10, 9], ["jam", "tea"]),
    ]:
        pq.write_table(pa.table({"order": ids, "item": items, "title": titles}), name)
    Path("levels.csv").write_text("item,aisle\n9,drinks\n10,spreads\n")
    for number, options in enumerate(
        [{"item_name": "title"}, {"lookup": "levels.csv", "level": "aisle"}]
    ):
        store, files = Store(f"{number}.fim"), ["1.parquet", "2.parquet"]
        store.add(files, **LONG, **options)
        while files:
            fresh = streamfim.mine(files, min_count=1, **LONG, **options)
            assert csv_of(streamfim.mine(store, min_count=1)) == csv_of(fresh)
            store.drop(batch=files.pop(0))


def test_a_database_is_replaced_and_not_extended_and_never_read_past_its_log():
    store, database = Store("shop.fim"), sqlite3.connect("shop.db", isolation_level=None)
    database.execute("CREATE TABLE sales AS SELECT 1 AS `order`, 'a' AS item")
    store.add("shop.db", **LONG)
    database.executescript("PRAGMA journal_mode = WAL; INSERT INTO sales VALUES (2, 'a')")
    with pytest.raises(InputError, match=r"only in shop\.db-wal"):
        store.add("shop.db", replace=True)
    database.close()
    with pytest.raises(InputError, match="other content"):
        store.add("shop.db")
    store.add("shop.db", replace=True)
    assert counts(store) == {"a": 2}


def test_the_first_add_that_succeeds_saves_the_reading_options():
    store = Store("shop.fim")
    with pytest.raises(InputError):
        store.add(write_orders("1.csv", {1: "ab"}), basket_id="invoice", item="item")
    store.add("1.csv", **LONG)
    store.add(write_orders("2.csv", {2: "a"}))
    assert counts(store)["a"] == 2
    for call in (lambda **o: store.add("2.csv", **o), lambda **o: streamfim.info(store, **o)):
        with pytest.raises(UsageError, match="without --ignore-case"):
            call(ignore_case=True)


def test_a_later_file_that_is_unclear_can_be_described():
    store = store_of(["a"])
    Path("quiet-day.csv").write_text("a,b\n")
    with pytest.raises(InputError, match="--layout baskets --no-header"):
        store.add("quiet-day.csv")
    store.add("quiet-day.csv", layout="baskets", no_header=True)
    assert counts(store) == {"a": 2, "b": 1, "ab": 1}


def test_a_window_frees_its_chunks_and_labels():
    store = Store("shop.fim")
    for day in range(1, 13):
        store.add(write_baskets(f"2024-01-{day:02}.txt", [["milk", f"offer{day:02}"]] * 20))
        store.drop(keep_days=5)
        streamfim.mine(store, min_count=10, changes="changes.csv")
        if day == 6:
            files = len(data_files(store))
    assert len(data_files(store)) == files
    assert not any(b"offer07" in path.read_bytes() for path in data_files(store))


def test_other_folders_and_files_are_left_alone():
    write_baskets("notes/keep.txt", ["a"])
    for path in ("notes", "notes/keep.txt"):
        with pytest.raises(InputError, match="is not a store"):
            Store(path).add("notes/keep.txt")
        with pytest.raises(InputError, match="is not a store"):
            Store(path).drop(keep_last=1)
    assert list(Path("notes").iterdir()) == [Path("notes/keep.txt")]
    store = store_of(["a"])
    (foreign := store.path / "data" / "mine.arrow").touch()
    store.drop(batch="2024-01-01.txt")
    assert data_files(store) == [foreign]


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda s: s.drop(), UsageError, "--keep-days"),
        (lambda s: s.drop(batch="2024-01-03.txt"), InputError, "no batch named.*Did you mean"),
        (lambda s: s.add("*.txt", name="both"), UsageError, "one batch"),
        (lambda s: s.add("*.txt", date="31/03/2024"), UsageError, "a date such as"),
        (lambda s: s.add([["a"]]), UsageError, "A batch is one file"),
        (lambda s: s.add(s), UsageError, "is a store"),
        (lambda s: streamfim.info([s, "2024-01-01.txt"]), UsageError, "read alone"),
        (lambda s: Store("absent").check(), InputError, "There is no store"),
    ],
)
def test_a_wrong_call_says_what_to_do(call, error, message):
    with pytest.raises(error, match=message):
        call(store_of(["a"], ["b"]))


def test_an_empty_folder_is_named_and_makes_no_store():
    Path("exports").mkdir()
    with pytest.raises(InputError, match="exports has no data files"):
        Store("shop.fim").add("exports")
    assert not Path("shop.fim").exists()


def log_in_two_batches(first="a\n", second="a\nb\n"):
    store = Store("shop.fim")
    for name, text in [("monday", first), ("tuesday", second)]:
        Path("log.txt").write_text(text)
        store.add("log.txt", name=name)
    return store


@pytest.mark.parametrize("name", [None, "tuesday"])
def test_a_correction_to_the_last_batch_of_a_log_leaves_the_earlier_rows(name):
    store = log_in_two_batches()
    Path("log.txt").write_text("a\nc\n")
    store.add("log.txt", replace=True, name=name)
    assert counts(store) == {"a": 1, "c": 1}


@pytest.mark.parametrize(
    ("text", "options", "advice"),
    [
        ("x\nb\n", {"replace": True}, "file of their own"),
        ("x\nb\n", {"replace": True, "name": "monday"}, "file of their own"),
        ("a\nb\nc\n", {"name": "monday"}, "new --name"),
    ],
)
def test_rows_of_a_log_are_never_counted_twice(text, options, advice):
    store = log_in_two_batches()
    Path("log.txt").write_text(text)
    with pytest.raises(InputError, match=advice):
        store.add("log.txt", **options)
    assert counts(store) == {"a": 1, "b": 1}


def test_a_line_that_was_unfinished_cannot_start_a_new_batch():
    with pytest.raises(InputError, match="unfinished"):
        log_in_two_batches("a\nb", "a\nbc\n")


def test_a_batch_without_a_separator_is_not_split_at_its_spaces():
    Path("a.csv").write_text("milk,bread\nmilk\n")
    Path("b.csv").write_text("whole milk\n")
    Store("shop.fim").add("a.csv")
    with pytest.raises(InputError, match="--separator"):
        Store("shop.fim").add("b.csv")


def test_numbers_added_to_a_batch_of_text_are_text():
    for line in ('["007", "7"]\n', "[7]\n"):
        append("a.jsonl", line)
        Store("shop.fim").add("a.jsonl")
    assert counts("shop.fim") == {"007": 1, "7": 2, "0077": 1}


def test_mining_needs_no_lookup_file():
    Path("names.csv").write_text("item,name\na,Apple\n")
    orders = write_orders("orders.csv", {1: "a"})
    Store("shop.fim").add(orders, **LONG, lookup="names.csv", item_name="name")
    Path("names.csv").unlink()
    assert "Apple" in csv_of(streamfim.mine("shop.fim", min_count=1))


@pytest.mark.parametrize("new_one_first", [False, True])
def test_a_rotated_file_adds_only_its_new_rows(new_one_first):
    store = Store("shop.fim")
    store.add(write_baskets("today.txt", ["ab", "a"]))
    append("today.txt", "b\n")
    Path("today.txt").rename("old.txt")
    write_baskets("today.txt", ["cd", "c"])
    if new_one_first:
        store.add("today.txt", name="next")
    assert store.add("old.txt").grown == ["today.txt"]
    append("today.txt", "c\n")
    store.add("today.txt")
    assert counts(store) == {"a": 2, "b": 2, "ab": 1, "c": 3, "d": 1, "cd": 1}


def test_a_file_that_begins_like_one_that_is_still_there_is_a_new_batch():
    store = store_of(["ab", "a"], ["ab", "a", "b"])
    assert counts(store) == {"a": 4, "b": 3, "ab": 2}


def test_numbers_that_batches_write_in_two_ways_are_refused_and_can_be_joined():
    store = store_of([["1", "2", "3"]], [["1.0", "2.0", "3.0"]])
    with pytest.raises(InputError, match="--replace --name BATCH --decimal point"):
        streamfim.mine(store, min_count=1, decimal="point")
    apart = streamfim.mine(store, min_count=1, max_length=1, decimal="comma")
    assert len(apart) == 6
    assert '"1" and "1.0"' in " ".join(apart.summary)
    store.add("2024-01-02.txt", replace=True, name="2024-01-02.txt", decimal="point")
    assert counts(store)["123"] == 2
