"""Rewrites how XNNPACK's configs choose kernels by CPU, in a copy of their source.

A test whose answer is known becomes a constant. The compiler then drops the branches that cannot be
taken, and the kernels that only those named are never compiled.
"""

import re
from collections.abc import Callable

from litesmith.compile.objects.compiler import CompileRequest, File
from litesmith.compile.tailoring import rewriting
from litesmith.core import cpus
from litesmith.system.errors import BuildError

_OWN_CHOICE = "kernels/choose.c"
_TEST = re.compile(r"hardware_config->arch_flags & xnn_arch_(\w+)")

# The configs that `choose.c` fills in, by their file.
_OWN_CONFIGS = {
    "src/configs/gemm-config.c": ("qs8_qc8w_gemm", "qu8_gemm"),
    "src/configs/dwconv-config.c": ("qs8_qc8w_dwconv", "qu8_dwconv"),
}
# Ours serve these too. XNNPACK's AMX kernels stay.
_NEWER_THAN_AVX2 = re.compile(r"x86_(avx512(?!amx)|avx256|avxvnni)\w*")
_AVX2_BRANCH = re.compile(r"(xnn_arch_x86_avx2\)+ \{)[^{}]*\}")

_PACKER_FOR_ONE_TILE = re.compile(r"xnn_qs8_packw_gemm_(goi|gio)_ukernel_\w+")


def rewrites(file: File) -> bool:
    """Whether a file is one that chooses kernels."""
    is_config = file.source == "xnnpack" and file.name.startswith("src/configs/")
    return (is_config and "hardware-config" not in file.name) or file.name == _OWN_CHOICE


def rewritten(text: str, file: File, request: CompileRequest) -> str:
    """The text of such a file, for the kernels and the CPUs that a request asks for."""
    target, kernels = request.target, request.features.kernels
    if request.has_own_kernels():
        for config in _OWN_CONFIGS.get(file.name, ()):
            text = _with_own_kernels(text, config)
    if oldest := cpus.for_slice(kernels.oldest_cpus, target) or cpus.baseline(target):
        text = replace_cpu_checks(text, oldest.features.__contains__, "1")
    if newest := cpus.for_slice(kernels.newest_cpus, target) or cpus.newest(target):
        text = replace_cpu_checks(text, lambda feature: feature not in newest.features, "0")
    return text


def _with_own_kernels(text: str, config: str) -> str:
    """Has a config call `choose.c` in place of choosing its kernels for AVX2 or anything newer."""
    function = re.search(rf"(?ms)^static void init_{config}_config\(void\) \{{.*?^\}}", text)
    call = f"void litesmith_{config}(void*); litesmith_{config}(&{config}_config);"
    body, count = _AVX2_BRANCH.subn(rf"\1 {call} }}", function[0] if function else "")
    if not function or count != 1:
        raise BuildError(
            f"XNNPACK's {config} config does not have the one AVX2 branch that was expected.",
            f"Build with --kernels stock, or adapt {__name__}.",
        )
    # XNNPACK has a packer for any tile. Those for one tile each are 30 kB, and only load sooner.
    if config == "qs8_qc8w_gemm":
        body = rewriting.replace(_PACKER_FOR_ONE_TILE, r"xnn_pack_qs8_gemm_\1_w", body)
    return text.replace(function[0], replace_cpu_checks(body, _NEWER_THAN_AVX2.fullmatch, "0"))


def replace_cpu_checks(text: str, is_known: Callable[[str], object], answer: str) -> str:
    if "xnn_arch_" not in text:  # It has the same kernels for every CPU.
        return text
    return rewriting.replace(_TEST, lambda test: answer if is_known(test[1]) else test[0], text)
