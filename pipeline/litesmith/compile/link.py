"""The link steps, for each kind of binary."""

from collections.abc import Sequence

from litesmith.compile import recipe
from litesmith.compile.interface import Interface
from litesmith.compile.ninja import OUTPUT, Step
from litesmith.compile.pool import Pool

_OWN_FOLDER = {"linux": ["-Wl,-rpath,$ORIGIN"], "apple": ["-Wl,-rpath,@loader_path"], "windows": []}
_DLLTOOL_MACHINE = {"x86_64": "i386:x86-64", "aarch64": "arm64"}


def library(
    pool: Pool,
    objects: Sequence[str],
    interface: Interface,
    name: str,
    *,
    finds_others: bool = False,
) -> Step:
    """With `finds_others`, it looks for the libraries that it links in its own folder."""
    if pool.target.system == "windows":
        options = [_module_definition(pool, interface, name)]
    elif pool.target.family == "apple":
        options = [f"-Wl,-install_name,@rpath/{name}"]
        if pool.target.sdk:  # zig ignores this list.
            listing = pool.runner.generated({"exports": interface.symbol_list()})
            options.append(f"-Wl,-exported_symbols_list,{listing}/exports")
    else:
        script = pool.runner.generated({"exports.map": interface.version_script()})
        options = [f"-Wl,-soname,{name}", f"-Wl,--version-script={script}/exports.map"]
    options += _OWN_FOLDER[pool.target.family] if finds_others else ()
    return _step(pool, name, ["-shared", *options], objects, cxx=True)


def import_library(pool: Pool, interface: Interface) -> Step:
    """What Windows programs link with. It is in the format that MSVC and MinGW both read."""
    arguments = ["dlltool", "-m", _DLLTOOL_MACHINE[pool.target.arch], "-l", OUTPUT]
    arguments += ["-d", _module_definition(pool, interface, pool.target.library)]
    return pool.runner.step(pool.target, "imports-{}.lib", arguments)


def program(pool: Pool, stem: str, inputs: Sequence[str], *, cxx: bool = False) -> Step:
    """A program that finds its libraries in its own folder."""
    options = _OWN_FOLDER[pool.target.family]
    if pool.target.libc == "musl" and not cxx:
        options = [*options, "-dynamic"]  # zig links musl statically unless it is told.
    return _step(pool, pool.target.program(stem), options, inputs, cxx=cxx)


def _module_definition(pool: Pool, interface: Interface, name: str) -> str:
    text = interface.module_definition(name)
    return f"{pool.runner.generated({'exports.def': text})}/exports.def"


def _step(pool: Pool, name: str, options: list[str], inputs: Sequence[str], *, cxx: bool) -> Step:
    # In a file, because Windows limits the length of a command line.
    listing = pool.runner.generated({"inputs": "\n".join(inputs)})
    arguments = [
        *pool.driver(cxx=cxx),
        *recipe.select(recipe.load().link_flags, pool.target),
        *options,
        f"@{listing}/inputs",
    ]
    return pool.runner.step(pool.target, f"link-{{}}/{name}", arguments)
