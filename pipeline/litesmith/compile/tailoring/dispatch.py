"""Rewrites how XNNPACK's configs choose kernels by CPU, in a copy of their source.

It defines the macros that bring in our kernel sets. And a test whose answer is known becomes a
constant: the compiler then drops the branches that cannot be taken, and the kernels that only those
named are never compiled.
"""

import re
from collections.abc import Callable

from litesmith.compile.objects.compiler import CompileRequest, File
from litesmith.compile.tailoring import kernel_macros, rewriting
from litesmith.core import cpus, kernel_sets
from litesmith.system.errors import BuildError

_OUR_CONFIGS = "kernels/configs.c"
_TEST = re.compile(r"hardware_config->arch_flags & xnn_arch_(\w+)")


def rewrites(file: File) -> bool:
    """Whether a file is one that chooses kernels."""
    is_config = file.source == "xnnpack" and file.name.startswith("src/configs/")
    return (is_config and "hardware-config" not in file.name) or file.name == _OUR_CONFIGS


def rewritten(text: str, file: File, request: CompileRequest) -> str:
    """The text of such a file, for the kernels and the CPUs that a request asks for."""
    target, kernels = request.target, request.features.kernels
    if kernels.use_litesmith_kernels and (macros := _kernel_set_macros(text, file, request)):
        text = f"{macros}#line 1\n{text}"
    if target.arch == "wasm32":
        # It has two kernels for some jobs, alike but for how they clamp. These suit any CPU.
        text = text.replace("hardware_config->is_x86", "1")
    if oldest := cpus.for_slice(kernels.oldest_cpus, target) or cpus.baseline(target):
        text = replace_cpu_checks(text, oldest.features.__contains__, "1")
    if newest := cpus.for_slice(kernels.newest_cpus, target) or cpus.newest(target):
        text = replace_cpu_checks(text, lambda feature: feature not in newest.features, "0")
    return text


def _kernel_set_macros(text: str, file: File, request: CompileRequest) -> str:
    """The macros that a file needs for the configs that our kernel sets fill in."""
    macros = ""
    for config, sets in kernel_sets.by_config(request.target).items():
        if file.name == _OUR_CONFIGS:
            macros += kernel_macros.choice_macro(config, sets)
        elif f"XNN_INIT_ONCE_GUARD({config})" in text:
            if f"LITESMITH_HOOK_{config}\n" not in text:
                raise BuildError(
                    f"XNNPACK's {config} config has no hook for our kernels.",
                    "Add one to the patch in patches/xnnpack/hooks, or build with --kernels stock.",
                )
            macros += kernel_macros.hook_macro(config, sets)
    return macros


def replace_cpu_checks(text: str, is_known: Callable[[str], object], answer: str) -> str:
    if "xnn_arch_" not in text:  # It has the same kernels for every CPU.
        return text
    return rewriting.replace(_TEST, lambda test: answer if is_known(test[1]) else test[0], text)
