"""Which builtin ops get shortcuts, from `toolchains/shortcuts.toml`, and the C++ that adds them."""

from functools import cache

from litesmith.compile.objects.compiler import CompileRequest
from litesmith.core.targets import Arch
from litesmith.system import documents, resources
from litesmith.system.documents import Record


class Shortcut(Record, frozen=True):
    """One row of the table, which describes the fields."""

    function: str
    ops: str
    types: str
    needs: str = ""
    not_on: tuple[Arch, ...] = ()


class _Table(Record, frozen=True):
    shortcut: tuple[Shortcut, ...]


@cache
def known() -> tuple[Shortcut, ...]:
    return documents.read_data(resources.TOOLCHAINS / "shortcuts.toml", _Table).shortcut


def for_op(op: str, request: CompileRequest) -> list[Shortcut]:
    """Those that a build's nodes of one op could take."""
    if request.features.kernels.is_stock:
        return []
    found = [s for s in known() if op in s.ops.split() and request.target.arch not in s.not_on]
    types = request.ops.builtin[op].types
    if types is None:
        return found
    return [s for s in found if {*s.types.split()} & {*types} and s.needs in ("", *types)]


def definition(op: str, request: CompileRequest) -> str:
    """Defines `kShortcuts<op>`, which `Register` in `speed/shortcut.h` takes."""
    own, upstream = for_op(op, request), request.catalog.builtin[op].function
    choices = ", ".join(f"{{{item.function}, {_type_mask(item)}}}" for item in own)
    return "\n".join(
        [
            *(f"bool {item.function}(const Node&);" for item in own),
            f"constexpr Shortcut kChoices{op}[] = {{{choices}}};",
            f"constexpr Shortcuts kShortcuts{op} = "
            f"{{tflite::BuiltinOperator_{op}, ::{upstream}, kChoices{op}}};",
        ]
    )


def _type_mask(shortcut: Shortcut) -> str:
    names = (name.title().replace("Uint", "UInt") for name in shortcut.types.split())
    return " | ".join(f"1ull << kTfLite{name}" for name in names)
