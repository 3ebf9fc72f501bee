"""Lists the members of upstream's C++ classes that ours lack, for docs/switching.md.

`python -m tests.support.cxx_members` prints the table.
"""

import re
import sys

from litesmith.system import resources
from tests.support import sources

# Each class of ours, with the headers and the names of upstream's class and its bases.
CLASSES = {
    "Interpreter": {"lite/core/interpreter.h": "Interpreter"},
    "SignatureRunner": {"lite/core/signature_runner.h": "SignatureRunner"},
    "InterpreterBuilder": {"lite/core/interpreter_builder.h": "InterpreterBuilder"},
    "FlatBufferModel": {
        "lite/core/model_builder.h": "FlatBufferModel",
        "compiler/mlir/lite/core/model_builder_base.h": "FlatBufferModelBase",
    },
    "MutableOpResolver": {"lite/mutable_op_resolver.h": "MutableOpResolver"},
}


def public_methods(header, name):
    """The names of a class's public methods, without constructors and operators."""
    code = re.sub(r"(?s)//[^\n]*|/\*.*?\*/|\n#[^\n]*", "", header)
    depth, outside_braces = 1, ""
    for character in code[re.search(rf"\bclass {name}\b[^;{{]*{{", code).end() :]:
        depth += (character == "{") - (character == "}")
        if not depth:
            break
        if depth == 1:
            outside_braces += ";" if character == "}" else character
    _, *parts = re.split(r"\b(public|protected|private):", outside_braces)
    public = "".join(
        text for kind, text in zip(parts[::2], parts[1::2], strict=True) if kind == "public"
    )
    statements = (s for s in public.split(";") if not re.match(r"\s*(using|typedef|friend)\b", s))
    names = (re.search(r"(\w+)\(", re.sub(r"<[^<>]*>", "", s)) for s in statements)
    return {found[1] for found in names if found} - {name, "operator"}


def upstream(tensorflow):
    return {
        ours: {
            method
            for path, name in theirs.items()
            for method in public_methods((tensorflow / "tensorflow" / path).read_text(), name)
        }
        for ours, theirs in CLASSES.items()
    }


def missing(tensorflow):
    headers = "".join(path.read_text() for path in (resources.BINDINGS / "cpp").rglob("*.h"))
    return {
        name: sorted(methods - public_methods(headers, name), key=str.lower)
        for name, methods in upstream(tensorflow).items()
    }


def table(tensorflow):
    rows = (
        f"| `{name}` | {', '.join(f'`{method}`' for method in methods)} |\n"
        for name, methods in missing(tensorflow).items()
        if methods
    )
    return "| Class | Methods that are missing |\n|---|---|\n" + "".join(rows)


if __name__ == "__main__":
    sys.stdout.write(table(sources.trees()["tensorflow"].path))
