"""The link steps, for each kind of binary."""

from collections.abc import Sequence

from litesmith.binaries import elf
from litesmith.compile.interface import Interface
from litesmith.compile.objects.compiler import Compiler
from litesmith.compile.objects.ninja import OUTPUT, Step
from litesmith.core.targets import Slice

_OWN_FOLDER = {"linux": ["-Wl,-rpath,$ORIGIN"], "apple": ["-Wl,-rpath,@loader_path"], "windows": []}
_DLLTOOL_MACHINE = {"x86_64": "i386:x86-64", "aarch64": "arm64"}


def library(
    compiler: Compiler,
    objects: Sequence[str],
    interface: Interface,
    name: str,
    *,
    finds_others: bool = False,
    has_cxx_api: bool = False,
) -> Step:
    """Links a shared library. With `finds_others`, it looks for its own in its folder."""
    if compiler.target.system == "windows":
        options = [_module_definition(compiler, interface, name)]
    elif compiler.target.family == "apple":
        options = [f"-Wl,-install_name,@rpath/{name}"]
        if compiler.target.sdk:  # zig ignores this list.
            listing = compiler.ninja.generated({"exports": interface.symbol_list()})
            options.append(f"-Wl,-exported_symbols_list,{listing}/exports")
    else:
        script = compiler.ninja.generated({"exports.map": interface.version_script()})
        options = [
            f"-Wl,-soname,{name}{elf.NAME_PADDING}",
            f"-Wl,--version-script={script}/exports.map",
        ]
        # Otherwise its calls to its own exports go to any library that was loaded globally before
        # it. A C++ API must stay open to that, to share type information with the program.
        if not has_cxx_api:
            options.append("-Wl,-Bsymbolic")
    if finds_others:
        options += _OWN_FOLDER[compiler.target.family]
    return _step(compiler, name, ["-shared", *options], objects, cxx=True)


def import_library(compiler: Compiler, interface: Interface) -> Step:
    """What Windows programs link with. It is in the format that MSVC and MinGW both read."""
    definition = _module_definition(compiler, interface, compiler.target.library)
    arguments = dlltool_arguments(compiler.target, definition, OUTPUT)
    return compiler.ninja.step(compiler.target, "imports-{}.lib", arguments)


def dlltool_arguments(target: Slice, definition: str, output: str) -> list[str]:
    """What tells zig to make an import library from a module definition."""
    return ["dlltool", "-m", _DLLTOOL_MACHINE[target.arch], "-l", output, "-d", definition]


def program(compiler: Compiler, stem: str, inputs: Sequence[str], *, cxx: bool = False) -> Step:
    """A program that finds its libraries in its own folder."""
    options = _OWN_FOLDER[compiler.target.family]
    if compiler.target.libc == "musl" and not cxx:
        options = [*options, "-dynamic"]  # zig links musl statically unless it is told.
    return _step(compiler, compiler.target.program(stem), options, inputs, cxx=cxx)


def _module_definition(compiler: Compiler, interface: Interface, name: str) -> str:
    text = interface.module_definition(name)
    return f"{compiler.ninja.generated({'exports.def': text})}/exports.def"


def _step(
    compiler: Compiler, name: str, options: list[str], inputs: Sequence[str], *, cxx: bool
) -> Step:
    # In a file, because Windows limits the length of a command line.
    listing = compiler.ninja.generated({"inputs": "\n".join(inputs)})
    arguments = [
        *compiler.driver(cxx=cxx),
        *compiler.select(compiler.recipe.link_flags),
        *options,
        f"@{listing}/inputs",
    ]
    return compiler.ninja.step(compiler.target, f"link-{{}}/{name}", arguments)
