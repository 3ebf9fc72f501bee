"""Asks clang what a C library's headers say: their constants, layouts and prototypes."""

import json
import re
import subprocess
from functools import cached_property
from pathlib import Path

from litesmith import toolchain
from litesmith.platforms.drivers import bionic
from litesmith.system import files

_HEADER_GUARD = re.compile(r"__|_\w+_H_?$")


def ours(target, folder):
    """Writes our headers for an Android slice to a folder, and returns them."""
    root = toolchain.find().zig.parent
    for name, text in bionic.headers(root, target.arch).items():
        files.put(folder / name, text.encode())
    system = [folder / "overlay", folder / "musl", *bionic.kernel_headers(root, target.arch)]
    return Headers(target, system)


class Headers:
    def __init__(self, target, folders):
        zig = toolchain.find().zig
        self.command = [zig, "clang", *target.clang, "--no-default-config", "-nostdinc", "-w"]
        self.command += [f"-isystem{path}" for path in (zig.parent / "lib/include", *folders)]
        self.command += [
            "-D_GNU_SOURCE",
            "-fno-builtin",
            "-ferror-limit=0",
            "-fno-spell-checking",
            "-xc",
            "-",
            "-o",
            "-",
        ]
        names = [*bionic.table().headers.split(), "sys/resource.h", "sys/statvfs.h"]
        names += ["regex.h", "semaphore.h", "sys/system_properties.h"]
        self.code = "".join(f"#include <{name}>\n" for name in names)

    def run(self, *options, code=""):
        command, text = [*self.command, *options], f"{self.code}#line 1\n{code}"
        return subprocess.run(command, input=text, capture_output=True, text=True)

    def constants(self):
        """The names of the macros that take no arguments, and of the enumerations' values."""
        names = re.findall(r"(?m)^#define (\w+) \S", self.run("-E", "-dM").stdout)
        for node in self._declarations("EnumDecl"):
            names += (value["name"] for value in node.get("inner", ()) if "name" in value)
        return sorted(name for name in names if not _HEADER_GUARD.match(name))

    def types(self):
        """The public fields of each type, by its name."""
        records = {node["id"]: node for node in self._declarations("RecordDecl")}
        found = {}
        for node in records.values():
            if node.get("completeDefinition") and "name" in node:
                found[f"{node['tagUsed']} {node['name']}"] = _fields(node)
        for node in self._declarations("TypedefDecl"):
            inner = re.search(r'"decl": {"id": "(\w+)", "kind": "RecordDecl"', json.dumps(node))
            is_pointer = "*" in node["type"]["qualType"]
            record = records.get(inner[1], {}) if inner and not is_pointer else {}
            found[node["name"]] = _fields(record)
        return {name: own for name, own in found.items() if not name.split()[-1].startswith("_")}

    def values(self, expressions):
        """What each expression comes to. One that does not compile is left out."""
        expressions = [*expressions]
        lines = [f"long double v{n} = {text};" for n, text in enumerate(expressions)]
        lines += (f"void* p{n} = (void*)&*({text});" for n, text in enumerate(expressions))
        code = self._compiled(lines).replace("ptr null", "ptr 0")
        texts = dict(re.findall(r"(?m)^(@\.str\S*) = .* c(\".*\")", code))
        pattern = r"(?m)^@[vp](\d+) = .*global \w+ (?:inttoptr \(\w+ )?([^ ,]+)"
        return {expressions[int(n)]: texts.get(v, v) for n, v in re.findall(pattern, code)}

    def prototypes(self, functions):
        """How each function is called, and under which symbol, as LLVM says it."""
        code = self._compiled([f"void* use_{name} = (void*)&{name};" for name in functions])
        code = re.sub(r" (noundef|signext|zeroext|noalias|nonnull|dso_local)\b", "", code)
        found = re.findall(r"(?m)^declare (.*?@(\w+)\(.*\))", code)
        return {name: prototype for prototype, name in found}

    def _compiled(self, lines):
        while (result := self.run("-S", "-emit-llvm", code="\n".join(lines))).returncode:
            wrong = {int(n) - 1 for n in re.findall(r"<stdin>:(\d+):\d+: error", result.stderr)}
            assert any(lines[number] for number in wrong), result.stderr
            lines = ["" if number in wrong else line for number, line in enumerate(lines)]
        return result.stdout

    def _declarations(self, kind):
        return [node for node in self._tree["inner"] if node["kind"] == kind]

    @cached_property
    def _tree(self):
        return json.loads(self.run("-fsyntax-only", "-Xclang", "-ast-dump=json").stdout)


def _fields(record):
    fields = (node for node in record.get("inner", ()) if node["kind"] == "FieldDecl")
    return [node["name"] for node in fields if not node.get("name", "_").startswith("_")]


def layout_expressions(types):
    """Expressions for the size, alignment and sign of each type, and for where its fields are."""
    for name, fields in types.items():
        yield from (f"sizeof({name})", f"_Alignof({name})", f"(long double)({name})-1 < 0")
        for field in fields:
            yield from (f"__builtin_offsetof({name}, {field})", f"sizeof((({name}*)0)->{field})")


def bionics_own(target, checkout):
    """The headers in a checkout of platform/bionic."""
    arch = {"aarch64": "arm64", "armv7": "arm"}.get(target.arch, "x86")
    names = ("include", "kernel/uapi", f"kernel/uapi/asm-{arch}", "kernel/android/uapi")
    return Headers(target, [Path(checkout, "libc", name) for name in names])
