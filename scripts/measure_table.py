"""Rewrite the table of measures in docs/rules.md from their definitions.

python scripts/measure_table.py
"""

import ast
import inspect
import re
from pathlib import Path

from streamfim.results import measures

PAGE = Path(__file__).resolve().parent.parent / "docs" / "rules.md"
_HEADER = "| Measure | Formula | Meaning | Special values |\n|---|---|---|---|\n"


class _AsMathematics(ast.NodeTransformer):
    """Leave out what only Python needs."""

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        names = {"maximum": "max", "minimum": "min"}
        return ast.Name(names.get(node.attr, node.attr))

    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        called = ast.unparse(node.func)
        if called == "_divide":
            return ast.BinOp(node.args[0], ast.Div(), node.args[1])
        return ast.Constant(1) if called == "ones_like" else node


def with_table(page: str) -> str:
    """The page, with a row for each measure."""
    nodes = ast.walk(ast.parse(inspect.getsource(measures)))
    bodies = {node.lineno: node.body for node in nodes if isinstance(node, ast.Lambda)}
    table = _HEADER
    for name, (formula, meaning, edge) in measures.MEASURES.items():
        body = _AsMathematics().visit(bodies[formula.__code__.co_firstlineno])
        table += f"| `{name}` | `{ast.unparse(body)}` | {meaning} | {edge} |\n"
    before, after = page.split(_HEADER)
    return before + table + re.sub(r"\A(\|.*\n)*", "", after)


if __name__ == "__main__":
    PAGE.write_text(with_table(PAGE.read_text()))
