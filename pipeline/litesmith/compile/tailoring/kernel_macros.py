"""The C macros by which XNNPACK's configs choose among our kernel sets."""

from collections.abc import Sequence

from litesmith.core.kernel_sets import KernelSet

_HARDWARE = "const struct xnn_hardware_config* hardware_config = xnn_init_hardware_config();"


def hook_macro(config: str, sets: Sequence[KernelSet]) -> str:
    """Defines what the hook patch puts in the function that fills in one of XNNPACK's configs.

    The enum hides the features that our sets serve. XNNPACK's tests for them are then false, and
    its kernels for them are never compiled.
    """
    rivals = (f"!({_cpu_has(item.yields_to[config])})" for item in sets if config in item.yields_to)
    condition = " && ".join([*rivals, _cpu_has(sets[-1].feature)])
    call = f"void litesmith_{config}(void*); litesmith_{config}(&{config}_config);"
    served = {name for item in sets for name in (item.feature, *item.supersedes) if name}
    hidden = ", ".join(f"xnn_arch_{name} = 0" for name in sorted(served))
    enum = f"enum {{ {hidden} }};" if served else ""
    branch = f"{{ {_HARDWARE} if ({condition}) {{ {call} return; }} }}"
    return f"#define LITESMITH_HOOK_{config} {branch} {enum}\n"


def choice_macro(config: str, sets: Sequence[KernelSet]) -> str:
    """Defines the expression that gives `kernels/configs.c` the best kernels for this CPU."""
    *better, last = sets
    prefix = f"litesmith_{config}_"
    declarations = " ".join(f"Kernels {prefix}{item.name}(void);" for item in sets)
    choice = "".join(f"{_cpu_has(item.feature)} ? {prefix}{item.name}() : " for item in better)
    choice += f"{prefix}{last.name}()"
    return f"#define LITESMITH_BEST_{config}(Kernels) ({{ {declarations} {choice}; }})\n"


def _cpu_has(feature: str) -> str:
    """A test in C. It is spelt as XNNPACK's own are, which a build for some CPUs rewrites."""
    return f"hardware_config->arch_flags & xnn_arch_{feature}" if feature else "1"
