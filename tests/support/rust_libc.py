"""Reads what Rust's `libc` crate, as Debian packs it, says of bionic, and words that as C."""

import re
from pathlib import Path

REGISTRY = Path("/usr/share/cargo/registry")

_BY_ARCH = {
    "aarch64": ("b64/mod.rs", "b64/aarch64/mod.rs"),
    "armv7": ("b32/mod.rs", "b32/arm.rs"),
    "x86": ("b32/mod.rs", "b32/x86/mod.rs"),
    "x86_64": ("b64/mod.rs", "b64/x86_64/mod.rs"),
}
_PRIMITIVES = {"isize": "long", "usize": "unsigned long", "f32": "float", "f64": "double"}
for bits, name in {8: "char", 16: "short", 32: "int", 64: "long long"}.items():
    _PRIMITIVES |= {f"i{bits}": f"signed {name}", f"u{bits}": f"unsigned {name}"}


class Crate:
    def __init__(self, root, arch):
        names = ["mod.rs", "linux_like/mod.rs"]
        names += (f"linux_like/android/{name}" for name in ("mod.rs", *_BY_ARCH[arch]))
        code = "".join((root / "src/unix" / name).read_text() for name in names)
        others = [
            'all(target_arch = "x86_64"',
            'any(target_arch = "sparc"',
            'any(target_env = "musl"',
        ]
        if "64" not in arch:
            others.append('target_pointer_width = "64"')
        for condition in others:  # Each is on the line before what it guards.
            code = re.sub(rf"(?m)^ *#\[cfg\({re.escape(condition)}.*\n.*", "", code)
        code = re.sub(r"//.*|#\[.*\]|::", "", code)
        # Of several definitions, the last is the most specific, or the one for all other systems.
        self.aliases = dict(re.findall(r"pub type (\w+) = ([^;\[]+);", code))
        self.constants = {
            name: (kind, text)
            for name, kind, text in re.findall(r"pub const (\w+): ([^=;]+) =\s+([^;{]+);", code)
        }
        self.structs = {
            name: re.findall(r"(\w+):\s+(\[.*\]|Option<.*>|[^,\n]+)", body)
            for name, body in re.findall(r"pub struct (\w+) \{([^}]*)\}", code)
        }

    def type(self, rust):
        rust = rust.strip()
        if rust.startswith(("*", "Option<", "extern")):
            return "void*"
        if array := re.fullmatch(r"\[(.*); (.*)\]", rust):
            return f"__typeof__({self.type(array[1])}[{self.expression(array[2])}])"
        if rust in self.structs:
            fields = (f"{self.type(kind)} {name}_;" for name, kind in self.structs[rust])
            return f"struct {{ {' '.join(fields)} }}"
        if rust in self.aliases:
            return self.type(self.aliases[rust])
        return _PRIMITIVES.get(rust, "unknown")

    def expression(self, rust):
        def word(found):
            if found[0] in self.constants:
                kind, text = self.constants[found[0]]
                return f"(({self.type(kind)})({self.expression(text)}))"
            return found[0].replace("_", "").replace("0o", "0") + "LL"

        rust = re.sub(
            r" as (\*(mut|const) )?\w+|(?<=\d)_?[iu](32|64)\b", "", " ".join(rust.split())
        )
        return re.sub(r"\w+", word, rust.replace("!", "~"))

    def agreements(self, constants, types):
        """By name, C expressions that are true where some headers agree with the crate."""
        found = {}
        for name in self.constants.keys() & {*constants}:
            found[name] = (
                f"({self.type(self.constants[name][0])})({name}) == {self.expression(name)}"
            )
        for name, fields in types.items():
            rust = name.split()[-1]
            theirs = self.type(rust)
            found[name] = (
                f"sizeof({name}) == sizeof({theirs}) && _Alignof({name}) == _Alignof({theirs})"
            )
            for field in dict(self.structs.get(rust, ())).keys() & {*fields}:
                found[f"{name}.{field}"] = (
                    f"__builtin_offsetof({name}, {field}) == __builtin_offsetof({theirs}, {field}_)"
                    f" && sizeof((({name}*)0)->{field}) == sizeof((({theirs}*)0)->{field}_)"
                )
        return found
