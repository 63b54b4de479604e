"""A real scheduler and two worker processes, on loopback."""

import os
import random
import signal
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path
from unittest import mock

import pytest
from distributed import Client, LocalCluster
from support import FIXTURES, command, following

import streamfim

SMALL_TASKS = (400_000, 0)


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    folder = str(tmp_path_factory.mktemp("dask"))
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            local_directory=folder,
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture
def baskets():
    """Two files under relative paths, which the workers' own folder lacks."""
    draw, items = random.Random(8), range(60)
    weights = [1 / (item + 3) for item in items]
    for name in ("a.dat", "b.dat"):
        lines = (" ".join(map(str, draw.choices(items, weights, k=9))) for _ in range(4000))
        Path(name).write_text("\n".join(lines))
    Path("scratch").mkdir()
    return ["a.dat", "b.dat"]


def written(result):
    result.write("out.csv")
    return Path("out.csv").read_bytes()


def scratch_files():
    return list(Path("scratch").glob("*/*.arrow"))


@pytest.mark.parametrize(
    ("call", "options"),
    [
        ("mine", {"kind": "all"}),
        ("mine", {"kind": "closed"}),
        ("mine", {"kind": "maximal"}),
        ("mine", {"algorithm": "apriori", "max_length": 3}),
        ("rules", {"min_confidence": 0.6}),
    ],
)
def test_the_bytes_are_those_of_a_local_run(client, baskets, call, options):
    find = getattr(streamfim, call)
    local = written(find(baskets, min_count=20, **options))
    before = client.run(lambda dask_worker: dask_worker.state.executed_count)
    with following(SMALL_TASKS):
        remote = find(baskets, min_count=20, cluster=client, temp_dir="scratch", **options)
    after = client.run(lambda dask_worker: dask_worker.state.executed_count)
    assert written(remote) == local
    assert local.count(b"\n") > 500
    assert all(after[worker] > before[worker] for worker in after)
    assert remote.profile["spilled_bytes"] > 0
    del remote
    assert not list(Path("scratch").iterdir())


def test_a_store_is_built_and_mined_on_the_workers(client, baskets):
    store = streamfim.Store("shop.fim")
    for added in (1, 2):
        store.add(baskets[added - 1], cluster=client)
        remote = written(streamfim.mine(store, min_support=0.01, cluster=client))
        assert remote == written(streamfim.mine(baskets[:added], min_support=0.01))
    store.check(cluster=client)


def test_order_lines_are_grouped_on_the_workers(client):
    orders, options = FIXTURES / "orders.csv", {"basket_id": "InvoiceNo", "item": "StockCode"}
    options |= {"item_name": "Description", "where": "Quantity>0", "min_count": 3}
    local, remote = (streamfim.rules(orders, **options, cluster=each) for each in (None, client))
    assert len(local) and (written(remote), remote.summary) == (written(local), local.summary)


def test_a_worker_may_be_killed_in_the_middle(client, baskets):
    local = written(streamfim.rules(baskets, min_count=20))
    victim = min(client.run(os.getpid).values())

    def kill_once_busy():
        while len(scratch_files()) < 6:
            time.sleep(0.002)
        os.kill(victim, signal.SIGKILL)

    killer = threading.Thread(target=kill_once_busy, daemon=True)
    killer.start()
    with following(SMALL_TASKS):
        remote = streamfim.rules(baskets, min_count=20, cluster=client, temp_dir="scratch")
    assert not killer.is_alive()
    assert written(remote) == local
    client.wait_for_workers(2)
    assert victim not in client.run(os.getpid).values()


def test_the_command_takes_an_address(client):
    arguments = ["rules", FIXTURES / "baskets.csv", "--min-count", "10", "--quiet"]
    remote = command(*arguments, "--cluster", client.scheduler.address)
    assert (remote.returncode, remote.stderr) == (0, "")
    assert remote.stdout.encode() == written(streamfim.rules(arguments[1], min_count=10))


def test_a_failure_on_a_worker_is_the_local_one_and_leaves_nothing(client, baskets):
    with Path("b.dat").open("ab") as file:
        file.write(b"\n\xff\n")
    with pytest.raises(streamfim.InputError, match=r"b\.dat, line 4001.*--encoding"):
        streamfim.mine(baskets, min_count=20, cluster=client, temp_dir="scratch")
    assert not scratch_files()


def test_max_results_counts_over_all_the_tasks(client, baskets):
    rows = len(streamfim.mine(baskets, min_count=20))
    with following(SMALL_TASKS), pytest.raises(streamfim.TooManyResultsError):
        streamfim.mine(baskets, min_count=20, max_results=rows - 1, cluster=client)


def test_ctrl_c_stops_the_workers_and_cleans_up(client):
    draw = random.Random(1)
    lines = (" ".join(map(str, draw.sample(range(70), 50))) for _ in range(3000))
    Path("endless.dat").write_text("\n".join(lines))
    Path("scratch").mkdir()
    line = [sys.executable, "-m", "streamfim", "mine", "endless.dat", "--kind", "maximal"]
    line += ["--min-count", "30", "--cluster", client.scheduler.address, "--temp-dir", "scratch"]

    def searching():
        keys = client.run(lambda dask_worker: [task.key for task in dask_worker.state.executing])
        return any(key.startswith("search") for each in keys.values() for key in each)

    with subprocess.Popen(line, stderr=subprocess.PIPE, text=True) as run:
        while not searching():
            assert run.poll() is None
            time.sleep(0.05)
        run.send_signal(signal.SIGINT)
        assert (run.stderr.read(), run.wait()) == ("Error: Interrupted.\n", 130)
    deadline = time.monotonic() + 30
    while searching():
        assert time.monotonic() < deadline
    assert not list(Path("scratch").iterdir())


def test_workers_must_have_this_version(client):
    with (
        mock.patch("importlib.metadata.version", return_value="99"),
        pytest.raises(streamfim.ClusterError, match=r"has streamfim 0\..*Install 99"),
    ):
        streamfim.mine([["a"]], min_count=1, cluster=client)


@pytest.mark.parametrize(("hidden", "advice"), [("scratch", "--temp-dir"), ("b.dat", "b.dat")])
def test_workers_must_see_the_files(client, baskets, hidden, advice):
    def hide(name):
        access = os.access
        os.access = lambda path, *rest: name not in str(path) and access(path, *rest)
        os.access.real = access

    client.run(hide, str(Path(hidden).absolute()))
    try:
        with pytest.raises(streamfim.ClusterError, match=advice):
            streamfim.mine(baskets, min_count=20, cluster=client, temp_dir="scratch")
    finally:
        client.run(lambda: setattr(os, "access", os.access.real))


def test_an_unreachable_scheduler_gets_one_message():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        run = command("mine", FIXTURES / "baskets.csv", "--min-count", "9", "--cluster", address)
    assert run.returncode == 1
    assert run.stderr.startswith(f"Error: Cannot reach a Dask scheduler at {address}.")
    assert run.stderr.count("\n") == 1


def test_a_missing_extra_is_named():
    with (
        mock.patch("importlib.util.find_spec", return_value=None),
        pytest.raises(streamfim.ClusterError, match=r"\[cluster\]"),
    ):
        streamfim.mine([["a"]], min_count=1, cluster="tcp://127.0.0.1:1")


def test_a_local_run_loads_no_dask_and_opens_no_socket():
    program = f"""
import sys
sys.addaudithook(lambda event, _: event == "socket.__new__" and print(event))
import streamfim
streamfim.rules({str(FIXTURES / "baskets.csv")!r}, min_count=10).write("rules.parquet")
print([name for name in ("dask", "distributed") if name in sys.modules])
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "[]\n"
