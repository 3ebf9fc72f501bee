"""Cuts what an op set cannot reach out of a copy of a source file.

There are two cuts. A `case` label is deleted, which leaves its code unreachable and sends its value
to the `default` branch; or one of XNNPACK's configs or operators fails at once. The compiler then
drops the code, and the files that only it referred to are never compiled.
"""

import re
from collections import defaultdict
from collections.abc import Callable
from functools import cached_property

from litesmith.compile.objects.compiler import Compiler, File
from litesmith.compile.tailoring import dispatch, pruning, rewriting
from litesmith.core.catalog import Catalog
from litesmith.core.opset import RuntimeOps

DELEGATE = "tensorflow/lite/delegates/xnnpack/xnnpack_delegate.cc"
_CONFIG_FILES = r"src/configs/(?!hardware-).*"
_OPERATOR_FILES = r"src/operators/(?!fingerprint_).*"
_REFERENCE_KERNEL_FILES = r"src/reference/.*-elementwise\.cc"
_CONFIG = re.compile(r"\bXNN_INIT_ONCE\((\w+)\);")
_OPERATOR_FUNCTION = re.compile(
    r"^enum xnn_status\sxnn_(?:create|reshape|setup|fingerprint)_(\w+)\([^;{}]*\{", re.MULTILINE
)
_TYPE_LABEL = re.compile(r"\bcase\s+kTfLite")

Cut = Callable[[str], str]


class Tailor:
    """Decides what to cut from each source file, for one op set."""

    def __init__(self, compiler: Compiler, catalog: Catalog, ops: RuntimeOps) -> None:
        self._compiler = compiler
        self._catalog = catalog
        self._ops = ops
        self._needs = pruning.Needs(ops)

    def text(self, file: File) -> str | None:
        """What to compile in place of a file, or None to compile the file itself."""
        cut = self._cut_for(file) if self._ops.tailored else None
        if cut is None and not dispatch.rewrites(file):
            return None
        original = self._compiler.read(file)
        with rewriting.of_file(file.name):
            tailored = cut(original) if cut else original
            if dispatch.rewrites(file):
                tailored = dispatch.rewritten(tailored, file, self._compiler.request)
        return None if tailored == original else tailored

    def ops_in(self, file: File) -> list[str]:
        """The build's ops whose kernels a file defines."""
        return self._ops_by_file.get(file, [])

    def _cut_for(self, file: File) -> Cut | None:
        if file in self._xnnpack_cuts:
            return self._xnnpack_cuts[file]
        if builtin := [name for name in self.ops_in(file) if name in self._ops.builtin]:
            kept = {kind for name in builtin for kind in self._ops.builtin[name].types or ()}
            return lambda text: self._cut_types(text, kept)
        return None

    @cached_property
    def _xnnpack_cuts(self) -> dict[File, Cut]:
        """The cut for each file of XNNPACK and its delegate that has one."""
        by_pattern: dict[str, Cut] = {
            _CONFIG_FILES: lambda text: without_configs(text, self._needs),
            _OPERATOR_FILES: lambda text: without_operators(text, self._needs),
            _REFERENCE_KERNEL_FILES: self._cut_reference_kernels,
            re.escape(DELEGATE): self._cut_delegate,
        }
        cuts: dict[File, Cut] = {}
        for pattern, cut in by_pattern.items():
            files = [file for file in self._compiler.files if re.fullmatch(pattern, file.name)]
            if not files:
                raise rewriting.no_match(pattern, "the names of the source files")
            cuts |= dict.fromkeys(files, cut)
        return cuts

    def _cut_types(self, text: str, kept: set[str]) -> str:
        if not _TYPE_LABEL.search(text):  # Many kernels have the same code for every type.
            return text
        dropped = {*self._catalog.type_names.values()} - kept
        return without_cases(text, "kTfLite", lambda kind: kind.lower() in dropped)

    def _cut_reference_kernels(self, text: str) -> str:
        text = without_cases(text, "xnn_datatype_", lambda name: not self._needs.datatype(name))
        return without_cases(text, "xnn_(?:un|bin)ary_", lambda name: not self._needs.family(name))

    def _cut_delegate(self, text: str) -> str:
        names = {*self._ops.builtin}
        if not self._ops.custom.keys().isdisjoint(pruning.rules().families):
            names.add("CUSTOM")
        kept = {name.replace("_", "") for name in names}
        return without_cases(text, "kTfLiteBuiltin", lambda name: name.upper() not in kept)

    @cached_property
    def _ops_by_file(self) -> dict[File, list[str]]:
        found: dict[File, list[str]] = defaultdict(list)
        for kernels, names in (
            (self._catalog.builtin, self._ops.builtin),
            (self._catalog.custom, self._ops.custom),
        ):
            for name in names:
                if kernels[name].sources:
                    continue
                if candidates := self._compiler.finder.candidates(kernels[name].function):
                    found[candidates[0]].append(name)
        return found


def without_configs(text: str, needs: pruning.Needs) -> str:
    """Makes each XNNPACK config that is not needed say that it was asked for, and return null."""

    def cut(start: re.Match[str]) -> str:
        if needs.config(start[1]):
            return start[0]
        report = "litesmith_config_was_cut"
        return f'void {report}(const char*); {report}("{start[1]}"); return NULL;'

    return rewriting.replace(_CONFIG, cut, text)


def without_operators(text: str, needs: pruning.Needs) -> str:
    """Makes the functions of each XNNPACK operator that is not needed fail."""

    def cut(head: re.Match[str]) -> str:
        if needs.operator(head[1]):
            return head[0]
        return f"{head[0]} return xnn_status_unsupported_hardware;"

    text = rewriting.replace(_OPERATOR_FUNCTION, cut, text)
    if "setup_variant_and_gemm_config" in text:  # It holds on to every variant.
        text = without_cases(text, "xnn_operator_type_", lambda name: not needs.operator(name))
    return text


def without_cases(text: str, prefix: str, dropped: Callable[[str], bool]) -> str:
    """Deletes the labels `case <prefix><name>:` that `dropped` picks. Line numbers stay."""
    # The empty statement keeps a label just before this one well formed.
    label = re.compile(rf"\bcase {prefix}(\w+):")
    cut = rewriting.replace(label, lambda found: ";" if dropped(found[1]) else found[0], text)
    # This annotation is an error unless a label follows it.
    return text if cut == text else cut.replace("[[fallthrough]]", "")
