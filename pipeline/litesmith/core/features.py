"""Which features the settings give a target, and which settings no target can honour."""

import itertools
from collections.abc import Sequence

from litesmith.core import cpus, kernel_sets
from litesmith.core.plan import Features, Kernels, PlannedDelegate
from litesmith.core.settings import Settings
from litesmith.core.targets import Target
from litesmith.system import console
from litesmith.system.errors import InputError


def choose(target: Target, settings: Settings, delegates: Sequence[PlannedDelegate]) -> Features:
    """What one target gets. It goes without a feature that its system cannot have."""
    return Features(
        jni=target.os.jni == "always" or (settings.jni and target.os.jni == "optional"),
        delegates=tuple(delegates),
        kernels=_kernels(target, settings),
        static=settings.static and not target.os.is_loaded_by_host,
        line_numbers=settings.symbols == "lines" and target.os.has_line_numbers,
        unwind_tables=settings.unwind_tables and not target.os.always_unwinds,
    )


def check(settings: Settings, chosen: Sequence[Target]) -> None:
    """Refuses settings that all of these targets would go without."""
    if settings.jni and all(target.os.jni == "never" for target in chosen):
        raise InputError("JNI is only for Linux and Android targets.", "Leave out --jni.")
    if settings.static and all(target.os.is_loaded_by_host for target in chosen):
        raise InputError("WebAssembly has no static library.", "Leave out --static.")
    if settings.static and settings.engine == "bazel":
        raise InputError("Upstream's build makes no static library.", "Leave out --engine.")
    if settings.keep_tensors and settings.engine == "bazel":
        raise InputError("Upstream's library cannot keep tensors.", "Leave out --engine.")
    if settings.external_delegates and all(target.os.is_loaded_by_host for target in chosen):
        raise InputError("WebAssembly loads no plug-in.", "Leave out [external-delegates].")
    _check_cpus(settings, chosen)


def _kernels(target: Target, settings: Settings) -> Kernels:
    def of_target(names: Sequence[str]) -> tuple[str, ...]:
        found = (cpus.for_slice(names, item) for item in target.slices)
        return tuple(cpu.name for cpu in found if cpu)

    is_stock = settings.kernels == "stock" or settings.engine == "bazel"
    if not settings.xnnpack or settings.engine == "bazel":
        return Kernels(is_stock=is_stock)
    use_ours = not is_stock and any(map(kernel_sets.by_config, target.slices))
    oldest = (name for name in of_target(settings.cpu) if not cpus.named(name).baseline)
    return Kernels(use_ours, tuple(oldest), of_target(settings.newest_cpu), is_stock)


def _check_cpus(settings: Settings, chosen: Sequence[Target]) -> None:
    """Refuses CPUs that would be ignored, or that contradict each other."""
    families = {item.arch for target in chosen for item in target.slices}
    oldest, newest = ({*map(cpus.named, names)} for names in (settings.cpu, settings.newest_cpu))
    if (oldest or newest) and (not settings.xnnpack or settings.engine == "bazel"):
        raise InputError(
            "A CPU chooses among XNNPACK's kernels, which this build does not compile.",
            "Leave out --cpu and --newest-cpu.",
        )
    for named in (oldest, newest):
        if len({cpu.arch for cpu in named}) < len(named):
            names = " and ".join(sorted(cpu.name for cpu in named))
            raise InputError(f"Of {names}, two are of one family.", "Name one for each family.")
    for cpu in oldest | newest:
        # The settings may serve other targets than one command builds.
        if cpu.arch not in families:
            names = ", ".join(target.name for target in chosen)
            console.status(f"warning: {cpu.name} is not a CPU of {names}.")
    for low, high in itertools.product(oldest, newest):
        if low.arch == high.arch and not {*low.features} <= {*high.features}:
            raise InputError(f"{high.name} is older than {low.name}.", "Change --newest-cpu.")
