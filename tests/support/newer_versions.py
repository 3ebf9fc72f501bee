"""Finds the ops of which the reference takes newer versions than our runtime.

`python -m tests.support.newer_versions` prints the table that docs/python.md has.
"""

import sys

from ai_edge_litert.interpreter import Interpreter

from litesmith.core import catalog
from tests.support import graphs


def reference_has(op, version):
    """It looks up every op that a model declares, used or not."""
    graph = graphs.one_op("RELU")
    graph.declare(op, version)
    try:
        Interpreter(model_content=graph.bytes())
    except ValueError:
        return False
    return True


def table():
    ops_by_versions = {}
    for op, kernel in sorted(catalog.pinned().builtin.items()):
        theirs = kernel.max_version
        while reference_has(op, theirs + 1):
            theirs += 1
        if theirs > kernel.max_version:
            ops_by_versions.setdefault((kernel.max_version, theirs), []).append(f"`{op}`")
    rows = (
        f"| {', '.join(ops)} | {ours} | {theirs} |\n"
        for (ours, theirs), ops in sorted(ops_by_versions.items())
    )
    return "| Ops | Our newest | Google's |\n|---|---|---|\n" + "".join(rows)


if __name__ == "__main__":
    sys.stdout.write(table())
