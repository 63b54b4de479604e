"""What the tests share: inputs, plans, and ways to look at results."""

import contextlib
import subprocess
import sys
from pathlib import Path
from unittest import mock

import pytest
from hypothesis import strategies as st

from streamfim.runtime import budget, workspace

ROOT = Path(__file__).parent.parent
FIXTURES = ROOT / "fixtures"
SHARED = ROOT.parent / "shared" / "data"

# The bytes by which a task sizes its buffers, and the share of the budget for held records.
PLANS = {
    "in memory": (budget.LARGEST_TASK_BYTES, budget.HELD_SHARE),
    "tiny chunks": (6_000, budget.HELD_SHARE),
    "spill everything": (2_500, 0),
}
plans = pytest.mark.parametrize("plan", PLANS)


@contextlib.contextmanager
def following(plan):
    """Make small inputs take the paths of large ones. `plan` is a name or a pair as in `PLANS`."""
    task_bytes, held_share = PLANS.get(plan, plan)
    job_bytes = min(workspace.SMALLEST_JOB_BYTES, task_bytes // 16)
    with (
        mock.patch.multiple(budget, LARGEST_TASK_BYTES=task_bytes, HELD_SHARE=held_share),
        mock.patch.object(workspace, "SMALLEST_JOB_BYTES", job_bytes),
    ):
        yield


@st.composite
def small_baskets(draw, items="abcdefgh"):
    """Baskets with repeats among them, so that weights and perfect extensions come up."""
    distinct = draw(st.lists(st.sets(st.sampled_from(items)), min_size=1, max_size=14))
    repeats = draw(st.lists(st.sampled_from(distinct), max_size=14))
    return [sorted(basket) for basket in draw(st.permutations(distinct + repeats))]


def letters(text):
    """`ab×2 c` is the baskets {a, b}, {a, b} and {c}."""
    words = (word.partition("×") for word in text.split())
    return [list(items) for items, _, times in words for _ in range(int(times or 1))]


def itemset_rows(result):
    return [(tuple(row.items), row[2]) for row in result]


def rule_rows(result):
    return [(tuple(row.antecedent), tuple(row.consequent), *row[2:5]) for row in result]


def shared(name):
    if not (SHARED / name).exists():
        pytest.skip("the shared data is absent")
    return SHARED / name


def command(*arguments, **options):
    """Run the real command in a process of its own."""
    line = [sys.executable, "-m", "streamfim", *map(str, arguments)]
    return subprocess.run(line, **{"capture_output": True, "text": True, **options}, check=False)
