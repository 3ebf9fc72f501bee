"""Guesses which source file defines a symbol, without compiling anything.

A wrong guess costs one needless compile and never a wrong library, because only a compiled
object's symbol table decides what is linked.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Generic, TypeVar

import msgspec

from litesmith.system import files
from litesmith.system.cache import note_use

SUFFIXES = (".c", ".cc", ".cpp", ".S")

_COMMENT = re.compile(r"//[^\n]*|/\*.*?\*/", re.DOTALL)
# All these sources start top-level definitions in the first column.
_FUNCTION = re.compile(
    r"^(?!static\b)(?=[A-Za-z_])([^;{}()\n=]*)\((?=[^;{]*(?:\{|= default))", re.MULTILINE
)
_VARIABLE = re.compile(
    r"^(?!static|using|typedef|namespace|extern)(?=[A-Za-z_])"
    r"[^;{}\n=]*?[ *]([\w:]+)(?:\[[^\]\n]*\])*(?: *=|;)",
    re.MULTILINE,
)
_ASSEMBLY = re.compile(r"BEGIN_FUNCTION\s+(\w+)")
_NAMESPACE = re.compile(r"^namespace ([\w:]+)", re.MULTILINE)
_TEMPLATE_ARGUMENTS = re.compile(r"<[^<>]*>")
_MANGLED_START = re.compile(r"_Z(?:T[VISC]|Th\w+?_)?(?:N[rVKRO]*)?")
_OURS = re.compile(r"tflite|TfLite|ruy|absl|Absl|xnn_|cpuinfo_|pthreadpool_|mediapipe")

K = TypeVar("K")


class Outline(msgspec.Struct, frozen=True):
    names: frozenset[str]
    """Functions and variables that the file seems to define, and their classes."""
    namespaces: frozenset[str]


def outline(text: str) -> Outline:
    text = _COMMENT.sub("", text)
    names = {*_ASSEMBLY.findall(text)}
    for head in (*_FUNCTION.findall(text), *_VARIABLE.findall(text)):
        words = _TEMPLATE_ARGUMENTS.sub("", head).replace("*", " ").replace("&", " ").split()
        names.update(words[-1].split("::") if words else ())
    spaces = {part for name in _NAMESPACE.findall(text) for part in name.split("::")}
    return Outline(frozenset(names), frozenset(spaces))


def outline_tree(root: Path, folder: Path) -> dict[str, Outline]:
    """The outline of each source file in a tree. Trees never change, so it is kept in `folder`."""
    note = folder / f"{root.name}-{files.sha256(Path(__file__))[:8]}.json"
    with suppress(FileNotFoundError, msgspec.DecodeError):
        return msgspec.json.decode(note_use(note).read_bytes(), type=dict[str, Outline])
    sources = (name for name in files.walk(root) if name.endswith(SUFFIXES))
    outlines = {name: outline((root / name).read_text("latin-1")) for name in sources}
    files.write(note, msgspec.json.encode(outlines))
    return outlines


def name_parts(symbol: str) -> list[str]:
    """A symbol's namespaces, class and name, as far as the first template or operator."""
    start = _MANGLED_START.match(symbol)
    if not start:
        return symbol.split("::")
    parts, rest = [], symbol[start.end() :]
    while length := re.match(r"\d+", rest):
        end = length.end() + int(length[0])
        parts.append(rest[length.end() : end])
        rest = rest[end:]
    return parts


class Finder(Generic[K]):
    """Finds the files that may define a symbol, from their outlines."""

    def __init__(self, outlines: Mapping[K, Outline], paths: Mapping[K, Path]) -> None:
        self._outlines = outlines
        self._paths = paths
        self._definers: dict[str, list[K]] = defaultdict(list)
        self._by_stem: dict[str, list[K]] = defaultdict(list)
        for file, item in outlines.items():
            self._by_stem[paths[file].stem].append(file)
            for name in item.names:
                self._definers[name].append(file)

    def candidates(self, symbol: str) -> list[K]:
        """The files that seem to define a mangled or `::`-qualified name, likeliest first."""
        parts = name_parts(symbol)
        if not parts:
            return []

        def distance(file: K) -> tuple[int, int]:
            item = self._outlines[file]
            return len({*parts} - item.names - item.namespaces), len(item.namespaces - {*parts})

        # tensor_utils.cc, for one, gets all of its namespace's definitions from a header.
        namesakes = self._by_stem.get(parts[-2], []) if len(parts) > 1 else []
        return [*dict.fromkeys(sorted(self._definers.get(parts[-1], ()), key=distance) + namesakes)]

    def mentions(self, symbol: str) -> Iterable[K]:
        """The last resort, for what a macro defines. The C and C++ libraries' names get none."""
        parts = name_parts(symbol)
        if not parts or not _OURS.match(parts[0]):
            return ()
        word = parts[-1].encode()
        # Abseil's names are everywhere, and only its own files define them.
        paths = {f: p for f, p in self._paths.items() if parts[0] != "absl" or "absl" in p.parts}
        return (file for file, path in paths.items() if word in path.read_bytes())
