"""The public headers, and the functions that they declare: a library exports exactly those."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from litesmith.system import files, resources

OURS = "litesmith/"
CXX_API = "litesmith/cxx/"
PLUGIN_FUNCTIONS = ("tflite_plugin_create_delegate", "tflite_plugin_destroy_delegate")
"""What a library exports so that any TensorFlow Lite can load it as an external delegate."""

_COMMENT = re.compile(r"//[^\n]*|/\*.*?\*/", re.DOTALL)
_INCLUDE = re.compile(r'^#\s*include "([^"]+)"', re.MULTILINE)
# Not function pointers, definitions, or the C++ helpers that take references.
_DECLARATION = re.compile(
    r"^(?!typedef|static|inline|#)(?=\w)[\w\s*]*?\b(TfLite\w+)\((?!\*)[^{;&]*;", re.MULTILINE
)


@dataclass(frozen=True)
class Interface:
    """A library's public headers, and the functions that it exports."""

    entry_points: tuple[str, ...]
    headers: dict[str, bytes]
    functions: tuple[str, ...]

    def visibility_files(self) -> dict[str, str | bytes]:
        """Returns `visibility.h` and our own headers, by name.

        That header makes the functions visible: the only way to choose Mach-O exports.
        """
        includes = (f'#include "{name}"\n' for name in self.entry_points)
        declarations = (
            f'extern "C" __attribute__((visibility("default"))) decltype({name}) {name};\n'
            for name in self.functions
        )
        ours = {name: text for name, text in self.headers.items() if name.startswith(OURS)}
        return {"visibility.h": "".join((*includes, *declarations)), **ours}


def read(roots: Sequence[Path], entry_points: Sequence[str]) -> Interface:
    """Reads the `entry_points` headers and all that they include, and finds their functions."""
    headers: dict[str, bytes] = {}
    functions: set[str] = set()
    pending = list(entry_points)
    while pending:
        name = pending.pop()
        if name not in headers:
            paths = [root / name for root in (resources.BINDINGS / "c", *roots)]
            headers[name] = next((path for path in paths if path.exists()), paths[-1]).read_bytes()
            code = _COMMENT.sub("", headers[name].decode())
            pending += _INCLUDE.findall(code)
            functions.update(_DECLARATION.findall(code))
    return Interface(tuple(entry_points), dict(sorted(headers.items())), tuple(sorted(functions)))


def cxx_headers(upstream_names: Sequence[str]) -> dict[str, bytes]:
    """Our C++ headers, and one under each of upstream's names that includes them."""
    root = resources.BINDINGS / "cpp"
    ours = {name: (root / name).read_bytes() for name in files.walk(root)}
    return ours | dict.fromkeys(upstream_names, f'#include "{CXX_API}api.h"\n'.encode())


def is_cxx(header: bytes) -> bool:
    """Whether a header is one of those, which C cannot include."""
    return CXX_API.encode() in header
