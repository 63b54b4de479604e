"""The real command, in a process of its own: its streams, its failures and its clean-up."""

import contextlib
import json
import os
import pty
import random
import resource
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from support import FIXTURES, command

import streamfim

BASKETS = FIXTURES / "baskets.csv"
COMMAND = [sys.executable, "-m", "streamfim"]


def assert_one_message(run, status, *words):
    lines = [line for line in run.stderr.splitlines() if not line.startswith("Compiling")]
    assert run.returncode == status, run.stderr
    assert lines[0].startswith("Error: ")
    assert "Traceback" not in run.stderr
    assert all(word in run.stderr for word in words), run.stderr
    assert not run.stdout


def test_help_imports_neither_numba_nor_pyarrow():
    run = subprocess.run(
        [sys.executable, "-X", "importtime", *COMMAND[1:], "--help"], capture_output=True, text=True
    )
    assert "mine" in run.stdout and "recommend" in run.stdout
    imported = {line.rpartition("|")[2].strip() for line in run.stderr.splitlines()}
    assert "click" in imported
    assert not imported & {"numba", "pyarrow", "numpy"}


def test_a_pipe_gets_csv_and_standard_error_the_summary():
    run = command("mine", "-", "--min-count", 2, "--profile", "run.json", input="a b\na b\na\n")
    assert run.stdout.splitlines()[:2] == ["items,length,count,support", '"[""a""]",1,3,1']
    assert "Read 3 baskets" in run.stderr and "Found 3 itemsets" in run.stderr
    assert json.loads(Path("run.json").read_text())["steps"][0]["name"] == "ingest"


def test_a_terminal_gets_a_table_of_the_first_rows():
    ours, theirs = pty.openpty()
    line = [*COMMAND, "mine", BASKETS, "--min-count", "5", "--quiet"]
    shown = b""
    with subprocess.Popen(line, stdout=theirs, stderr=theirs), contextlib.suppress(OSError):
        os.close(theirs)
        while block := os.read(ours, 1 << 16):
            shown += block
    os.close(ours)
    lines = shown.decode().splitlines()
    assert lines[0].split() == ["items", "length", "count", "support"]
    assert lines[-1] == f"First 20 of {len(streamfim.mine(BASKETS, min_count=5)):,} rows"


def test_a_closed_pipe_ends_the_run_quietly():
    Path("long.dat").write_text(" ".join(map(str, range(16))))
    line = [*COMMAND, "mine", "long.dat", "--min-count", "1", "--quiet"]
    with subprocess.Popen(line, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as run:
        assert run.stdout.readline() == b"items,length,count,support\n"
        run.stdout.close()
        assert (run.stderr.read(), run.wait()) == (b"", 0)


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        ("absent.csv --min-count 1", 1, ["absent.csv"]),
        ("empty.csv --min-count 1", 1, ["empty.csv"]),
        ("latin.csv --min-count 1", 1, ["latin.csv", "--encoding"]),
        ("good.dat", 2, ["streamfim mine good.dat", "--min-support 1%"]),
        ("good.dat --min-support 0", 2, ["--min-support"]),
        ("good.dat --min-support 5", 2, ["--min-count"]),
        ("good.dat --min-count 1 --top 3", 2, ["one threshold"]),
        ("good.dat --min-count 1 --memory lots", 2, ["512MB"]),
        ("good.dat --min-count 1 --memory 50MB", 1, ["Use --memory"]),
        ("good.dat --min-count 1 --max-results 2", 1, ["--max-length"]),
        ("good.dat --min-count 1 --temp-dir absent", 1, ["--temp-dir"]),
        ("good.dat --min-count 1 -o absent/out.csv", 1, ["absent"]),
        ("good.dat --min-count 1 --profile out.csv", 2, ["two outputs"]),
        ("good.dat --min-count 1 -o good.dat --format csv", 2, ["is an input"]),
    ],
)
def test_a_failure_is_one_message_and_leaves_no_output(arguments, status, words):
    files = {"empty.csv": b"", "latin.csv": b"caf\xe9,milk\nmilk\n", "good.dat": b"1 2\n1\n"}
    for name, content in files.items():
        Path(name).write_bytes(content)
    output = [] if " -o " in arguments else ["-o", "out.csv"]
    assert_one_message(command("mine", *arguments.split(), *output), status, *words)
    assert {path.name: path.read_bytes() for path in Path().iterdir()} == files


def test_a_full_disk_keeps_the_old_output():
    def fill_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    Path("out.csv").write_text("old")
    run = command("mine", BASKETS, "--min-count", 2, "-o", "out.csv", preexec_fn=fill_disk)
    assert_one_message(run, 1, "Cannot write out.csv", "Make room")
    assert {path.name: path.read_text() for path in Path().iterdir()} == {"out.csv": "old"}


@contextlib.contextmanager
def spilling_run():
    """A search that would take hours, once it has scratch files."""
    draw = random.Random(1)
    lines = (" ".join(map(str, draw.sample(range(70), 50))) for _ in range(3000))
    Path("endless.dat").write_text("\n".join(lines))
    Path("scratch").mkdir()
    line = [*COMMAND, "mine", "endless.dat", "--min-count", "30", "--max-results", "1e15"]
    line += ["--memory", "256MB", "--temp-dir", "scratch", "--quiet", "-o", "out.csv"]
    with subprocess.Popen(line, stderr=subprocess.PIPE, text=True) as run:
        while not list(Path("scratch").glob("*/*.arrow")):
            assert run.poll() is None, run.stderr.read()
            time.sleep(0.02)
        yield run


@pytest.mark.parametrize(
    ("ending", "status", "message"),
    [(signal.SIGINT, 130, "Error: Interrupted.\n"), (signal.SIGTERM, 143, "")],
)
def test_an_interrupted_run_removes_its_scratch(ending, status, message):
    with spilling_run() as run:
        run.send_signal(ending)
        assert (run.stderr.read(), run.wait()) == (message, status)
    assert sorted(map(str, Path().rglob("*"))) == ["endless.dat", "scratch"]


def test_the_next_run_sweeps_what_a_killed_one_left_but_not_a_live_one():
    with spilling_run() as run:
        streamfim.mine(BASKETS, min_count=9, temp_dir="scratch")
        assert list(Path("scratch").glob("*/*.arrow"))
        run.kill()
    streamfim.mine(BASKETS, min_count=9, temp_dir="scratch")
    assert not list(Path("scratch").iterdir())


def test_the_next_write_sweeps_a_killed_runs_draft_but_not_a_live_one():
    program = (
        "from streamfim.runtime.atomic import Path, replacing\n"
        "with replacing(Path('out.csv')): input('writing\\n')"
    )
    result = streamfim.mine(BASKETS, min_count=50)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", program], **pipes) as run:
        run.stdout.readline()
        result.write("out.csv")
        assert len(list(Path().iterdir())) == 2
        run.kill()
    result.write("out.csv")
    assert list(Path().iterdir()) == [Path("out.csv")]


def test_only_the_first_run_compiles_and_says_so(monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", "cache")
    first, second = command("info", BASKETS), command("info", BASKETS)
    assert first.stderr.startswith("Compiling") and first.stderr.count("\n") == 1
    assert (second.stderr, second.stdout) == ("", first.stdout)
    assert not list(Path("cache").rglob("*_search*"))
