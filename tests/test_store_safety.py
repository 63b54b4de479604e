"""Kills, full disks, overlapping runs and damage."""

import contextlib
import fcntl
import json
import multiprocessing
import random
import re
import resource
import shutil
import sqlite3
import time
from pathlib import Path

import oracle
import pytest
from click.testing import CliRunner
from store_support import (  # noqa: F401
    LONG,
    _unflushed,
    csv_of,
    data_files,
    flip_bit,
    read_changes,
    shopping,
    store_of,
    write_baskets,
    write_orders,
)
from support import FIXTURES, command, itemset_rows, letters, rule_rows

import streamfim
from streamfim import InputError, OutputError, Store, StoreError
from streamfim.cli.group import streamfim_command

# A fork has its kernels loaded already, so that a kill lands in the work and not in the imports.
Process = multiprocessing.get_context("fork").Process


def write_days(days):
    """Each day's first orders began the day before."""
    return [
        write_orders(f"2024-01-{day:02}.csv", dict(enumerate(shopping(day, 30), 27 * day)))
        for day in range(1, days + 1)
    ]


def night(files):
    store = Store("shop.fim")
    store.add(files, **LONG)
    store.drop(keep_last=6)
    streamfim.mine(store, min_support=0.1).write("night.csv", changes="changes.csv")


def live_files():
    return [batch["name"] for batch in Store("shop.fim").batches]


def assert_sound():
    Store("shop.fim").check()
    fresh = streamfim.mine(live_files(), min_support=0.1, **LONG)
    assert csv_of(streamfim.mine("shop.fim", min_support=0.1)) == csv_of(fresh)


def test_a_kill_at_any_moment_leaves_the_old_store_or_the_new_and_a_rerun_finishes():
    files, draw = write_days(8), random.Random(1)
    night(files[:6])
    shutil.copytree("shop.fim", "before.fim")
    night(files)
    expected = Path("night.csv").read_text(), read_changes(), len(data_files("shop.fim"))

    def attempt(seconds):
        shutil.rmtree("shop.fim")
        shutil.copytree("before.fim", "shop.fim")
        started = time.perf_counter()
        (process := Process(target=night, args=[files])).start()
        process.join(seconds)
        process.kill()
        process.join()
        return time.perf_counter() - started, process.exitcode

    duration, killed = attempt(None)[0], 0
    for trial in range(8):
        killed += attempt(duration * (trial + draw.random()) / 8)[1] < 0
        assert live_files() in (files[:6], files, files[2:])
        assert_sound()
        reported = read_changes() == expected[1]
        night(files)
        assert Path("night.csv").read_text() == expected[0]
        assert read_changes() == expected[1] or (reported and not read_changes())
        assert len(data_files("shop.fim")) == expected[2]
        Path("changes.csv").write_text("change\n")
    assert killed >= 2


def test_writers_and_readers_at_once_lose_nothing_and_count_nothing_twice():
    files = write_days(6)

    def add_each(some):
        for file in some:
            Store("shop.fim").add(file, **LONG, quiet=True)
            streamfim.mine("shop.fim", min_support=0.1, quiet=True)

    processes = [Process(target=add_each, args=[some]) for some in (files[:4], files[:1:-1])]
    for process in processes:
        process.start()
    for process in processes:
        process.join()
    assert [process.exitcode for process in processes] == [0, 0]
    assert live_files() == files
    assert_sound()


@pytest.mark.parametrize("largest_file", [100, 4000, 9000])
def test_a_full_disk_leaves_the_old_store(largest_file):
    """The limits stop a chunk, the catalog's journal, and the catalog itself."""
    files = write_days(3)
    night(files[:2])

    def add_without_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (largest_file, largest_file))
        with pytest.raises(OutputError, match="Make room"):
            Store("shop.fim").add(files)

    (process := Process(target=add_without_room)).start()
    process.join()
    assert (process.exitcode, live_files()) == (0, files[:2])
    night(files)
    assert live_files() == files
    assert_sound()


def test_a_bad_file_among_good_ones_adds_nothing():
    files = write_days(3)
    night(files[:1])
    before = data_files("shop.fim")
    Path(files[2]).write_text('order,item\n1,"unclosed\n')
    with pytest.raises(InputError, match=files[2]):
        Store("shop.fim").add(files)
    assert (live_files(), data_files("shop.fim")) == (files[:1], before)


def test_a_run_waits_its_turn_says_so_and_times_out(capsys):
    store = store_of(["a"])
    with (store.path / "streamfim.lock").open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        for quiet in (False, True):
            with pytest.raises(StoreError, match=r"still using .* after 0\.1 seconds"):
                store.drop(keep_last=1, wait=0.1, quiet=quiet)
            assert ("Waiting for another run" in capsys.readouterr().err) != quiet


def test_a_result_keeps_its_chunks_through_a_drop_and_then_lets_them_go():
    baskets = letters("ab×2 a")
    store = store_of(baskets)
    maximal = streamfim.mine(store, min_count=2, kind="maximal", algorithm="pincer")
    store.drop(batch="2024-01-01.txt")
    assert rule_rows(maximal.rules()) == oracle.rules(baskets, itemset_rows(maximal))
    del maximal
    store.drop(keep_last=1)
    assert not data_files(store)


def test_damage_to_any_file_is_found_named_and_never_mined():
    files = write_days(2)
    (store := Store("shop.fim")).add(files, **LONG)
    query = {"min_count": 2, "algorithm": "apriori"}
    expected, draw = csv_of(streamfim.mine(store, **query)), random.Random(1)
    for path in data_files(store):
        sound = path.read_bytes()
        if draw.random() < 0.7:
            flip_bit(path, draw.randrange(len(sound)))
        else:
            path.unlink()
        with pytest.raises(StoreError, match=f"{path.name}, a file of (batch 2024|the baskets)"):
            store.check()
        with contextlib.suppress(StoreError):
            assert csv_of(streamfim.mine(store, **query)) == expected
        path.write_bytes(sound)


def test_the_repairs_that_check_offers_work():
    night(files := write_days(2))
    for path in data_files("shop.fim"):
        flip_bit(path, 200)
    with pytest.raises(StoreError) as raised:
        Store("shop.fim").check()
    for line in re.findall(r"^  streamfim (.*)", str(raised.value), re.MULTILINE):
        assert CliRunner().invoke(streamfim_command, line).exit_code == 0
    assert live_files() == files
    streamfim.mine("shop.fim", min_support=0.1, changes="changes.csv", against="night.csv")
    assert_sound()


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("PRAGMA user_version = 2", "format 2.*Upgrade streamfim"),
        ("UPDATE batches SET live = 0", "checksum does not match"),
        (None, "missing or empty"),
    ],
)
def test_a_catalog_that_is_newer_damaged_or_lost_is_refused_and_no_file_goes(statement, message):
    store = store_of(["a"])
    before, catalog = data_files(store), store.path / "catalog.sqlite"
    if statement:
        with contextlib.closing(sqlite3.connect(catalog)) as connection, connection:
            connection.execute(statement)
    else:
        catalog.unlink()
    for call in (store.check, lambda: store.add("*.txt"), lambda: streamfim.info(store)):
        with pytest.raises(StoreError, match=message):
            call()
    assert data_files(store) == before


def test_a_catalog_that_is_only_out_of_reach_is_not_called_damaged(monkeypatch):
    store, connect = store_of(["a"]), sqlite3.connect
    with contextlib.closing(connect(store.path / "catalog.sqlite")) as other:
        other.execute("BEGIN EXCLUSIVE")
        monkeypatch.setattr(sqlite3, "connect", lambda path, timeout: connect(path, timeout=0))
        with pytest.raises(StoreError, match=r"locked.*no other program has it open"):
            store.check()


def test_a_store_of_the_first_format_is_read_compared_and_added_to():
    """Every release must pass this with the fixture as it is. See docs/store-format.md."""
    store = Store(shutil.copytree(FIXTURES / "format-1.fim", "shop.fim"))
    store.check()
    assert [batch["date"] for batch in store.batches] == ["2024-01-02", "2024-01-03"]
    streamfim.rules(store, min_count=2, changes="changes.csv")
    assert [
        (row["change"], row["antecedent"], row["previous_count"]) for row in read_changes()
    ] == [
        ("new", "c", "1"),
        ("new", "b", "1"),
        ("gone", "b", "3"),
        ("gone", "a", "3"),
    ]
    Path("seen.csv").write_text("order,item,title\n1,a,apple\n1,b,bread\n2,a,apple\n2,b,bread\n")
    Path("new.csv").write_text("order,item,title\n4,a,apple\n5,a,apple\n")
    assert store.add("seen.csv", "new.csv").added == ["new.csv"]
    found = streamfim.mine(store, min_count=2, min_length=3)
    assert [(row.item_names, row[2]) for row in found] == [(["apple", "bread", "cheese"], 2)]


def test_the_nightly_lines_are_silent_with_quiet_and_info_lists_the_batches(capfd):
    files = write_days(2)
    for line in [
        ["add", "shop.fim", *files, "--basket-id", "order", "--item", "item"],
        ["drop", "shop.fim", "--keep-days", "1"],
        ["rules", "shop.fim", "--min-support", "10%", "-o", "rules.db", "--changes", "changes.csv"],
        ["check", "shop.fim"],
    ]:
        done = CliRunner().invoke(streamfim_command, [*line, "--quiet"])
        assert (done.exit_code, done.output) == (0, "")
    assert not capfd.readouterr().err
    described = json.loads(command("info", "shop.fim", "--json").stdout)
    assert (described["baskets"], [b["name"] for b in described["batches"]]) == (30, files[1:])
