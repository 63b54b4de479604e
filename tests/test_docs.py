"""The examples in the docstrings and the docs run, and the command reference is current."""

import doctest
import importlib
import inspect
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import FIXTURES, ROOT

import streamfim

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
MODULES_WITH_EXAMPLES = [
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
    for path in sorted((ROOT / "streamfim").rglob("*.py"))
    if ">>> " in path.read_text()
]


@pytest.mark.parametrize("name", MODULES_WITH_EXAMPLES)
def test_docstring_examples(name):
    module, names = importlib.import_module(name), {"streamfim": streamfim}
    outcome = doctest.testmod(module, extraglobs=names, optionflags=doctest.ELLIPSIS)
    assert outcome.attempted and not outcome.failed


@pytest.mark.parametrize("name", streamfim.__all__)
def test_every_public_name_has_an_example(name):
    public = getattr(streamfim, name)
    members = [
        member
        for attribute, member in inspect.getmembers(public)
        if not attribute.startswith("_")
        and (inspect.isfunction(member) or type(member) is property)
    ]
    assert not [each for each in (public, *members) if ">>> " not in (each.__doc__ or "")]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_of_a_page_run_and_its_links_lead_somewhere(page, monkeypatch):
    shutil.copytree(FIXTURES, "fixtures")
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    text, names = page.read_text(), {}
    for language, block in re.findall(r"^```(\w*)\n(.*?)^```", text, re.MULTILINE | re.DOTALL):
        if language == "python":
            exec(block, names)
        for line in re.findall(r"^\$ (.*)", block.replace("\\\n", ""), re.MULTILINE):
            if language == "console":
                run = subprocess.run(["bash", "-c", line], capture_output=True, text=True)
                assert run.returncode == 0, f"{line}\n{run.stderr}"
    for target in re.findall(r"\]\((?!https?:)([^)#]+)", text):
        assert (page.parent / target).exists(), target


def test_the_command_reference_is_that_of_help():
    generated = subprocess.check_output([sys.executable, ROOT / "scripts/command_reference.py"])
    assert generated == (ROOT / "docs/commands.md").read_bytes(), "Generate it again."
