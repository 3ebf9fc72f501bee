"""Builds for Android with zig alone: its clang and lld, our headers, and stubs of the system."""

from collections.abc import Sequence
from pathlib import Path

from litesmith.core import targets
from litesmith.core.settings import Settings
from litesmith.core.targets import Slice
from litesmith.platforms.drivers import bionic, zig_runtime
from litesmith.platforms.drivers.zig import Zig, target_options
from litesmith.system import resources
from litesmith.system.cache import Cache
from litesmith.toolchain import Toolchain
from litesmith.toolchain.ninja import OUTPUT, Ninja, Step, safe_stem

_START_FILE = resources.BINDINGS / "c" / "android" / "start.c"
_CXX_FLAGS = (
    "-std=c++23",
    "-fvisibility-inlines-hidden",
    "-fvisibility-global-new-delete=force-hidden",
)
# What clang would tell lld by itself. It cannot start the lld that is inside zig.
_LINK_OPTIONS = ("--eh-frame-hdr", "--hash-style=both", "--enable-new-dtags", "-z", "noexecstack")
_LINK_OPTIONS_BY_ARCH = {"aarch64": ("--fix-cortex-a53-843419",)}


class ZigAndroid(Zig):
    """Its code is always for the oldest API level. A newer one only changes what a file states."""

    name = "zig-android"
    missing_name_advice = (
        "Without the NDK, code can use only a part of Android's C library. If yours needs more, "
        "build with --ndk DIR or --download-ndk."
    )

    def __init__(self, target: Slice, tools: Toolchain, settings: Settings, cache: Cache) -> None:
        super().__init__(target, tools, settings, cache)
        self.licences["musl (inline functions)"] = self.root / "lib/libc/musl/COPYRIGHT"
        (self._oldest,) = targets.named(target.name).slices
        self._headers = ""

    def command(self, ninja: Ninja, *, cxx: bool, cpu: Sequence[str] = ()) -> list[str]:
        if not self._headers:
            self._headers = ninja.generated(bionic.headers(self.root, self.target.arch))
        lib, mode = self.root / "lib", "g++" if cxx else "gcc"
        words = ["clang", f"--driver-mode={mode}", "--no-default-config", "-nostdinc"]
        if cxx:
            words += (f"-isystem{lib / name / 'include'}" for name in ("libcxx", "libcxxabi"))
            words += (f"-D_LIBCPP_{name}" for name in bionic.table().cxx_configuration.split())
            words.append("-D_LIBCXXABI_DISABLE_VISIBILITY_ANNOTATIONS")
        folders = [lib / "include", f"{self._headers}/overlay", f"{self._headers}/musl"]
        folders += bionic.kernel_headers(self.root, self.target.arch)
        return [*words, *(f"-isystem{folder}" for folder in folders), *self._oldest.clang, *cpu]

    def link(
        self, ninja: Ninja, name: str, options: Sequence[str], inputs: Sequence[str], *, cxx: bool
    ) -> Step:
        is_library = "-shared" in options
        start = self._start_file(ninja, is_library=is_library)
        runtime = [step for step in self.support(ninja) if step.output not in inputs]
        ninja.run([start, *runtime])
        arguments = ["ld.lld", *_LINK_OPTIONS, *_LINK_OPTIONS_BY_ARCH.get(self.target.arch, ())]
        if is_library:
            # zig's thread-local storage leaves a destructor with each thread, to outlive `dlclose`.
            arguments += ["-shared", "-z", "nodelete"]
        else:
            loader = "/system/bin/linker64" if "64" in self.target.arch else "/system/bin/linker"
            arguments += ["-pie", f"--dynamic-linker={loader}", "--allow-shlib-undefined"]
        for option in options:
            if option.startswith("-Wl,"):
                arguments += option.split(",")[1:]
        files = [start.output, *inputs, *(step.output for step in runtime)]
        if cxx:
            files.append(self._cxx_library(ninja).output)
        arguments += [ninja.listing(files), "--as-needed", *self._stubs(ninja)]
        return ninja.step(self.target, f"link-{{}}/{name}", arguments)

    def support(self, ninja: Ninja) -> list[Step]:
        options = target_options(self._oldest)
        from_bionic = [name for item in bionic.table().imports for name in item.names()]
        return [zig_runtime.without(from_bionic, ninja, self.target, options)]

    def cxx_archives(self, ninja: Ninja, shared: Step) -> list[Path]:
        return [ninja.path(self._cxx_library(ninja))]

    def _start_file(self, ninja: Ninja, *, is_library: bool) -> Step:
        flags = [f"-DAPI_LEVEL={self.target.api_level}"]
        if not is_library:
            flags.append("-DPROGRAM")
        folder = ninja.generated({"start.c": _START_FILE.read_bytes()})
        return self._compile(ninja, f"{folder}/start.c", flags)

    def _cxx_library(self, ninja: Ninja) -> Step:
        """Compiles the C++ library, and returns the step of its archive."""
        lib, steps = self.root / "lib", []
        includes = [
            f"-I{lib / name}" for name in ("libcxx/src", "libcxx/libc", "libunwind/include")
        ]
        for part in bionic.table().cxx_library:
            for name in part.files.split():
                paths = (lib / part.folder / f"{name}{end}" for end in (".cpp", ".c", ".S"))
                path = next(filter(Path.exists, paths))
                steps.append(
                    self._compile(ninja, str(path), ["-w", *part.flags.split(), *includes])
                )
        ninja.run(steps)
        arguments = ["ar", "rcsD", OUTPUT, ninja.listing(step.output for step in steps)]
        archive = ninja.step(self.target, "cxx-{}.a", arguments)
        ninja.run([archive])
        return archive

    def _stubs(self, ninja: Ninja) -> list[str]:
        """Makes libraries that have the system's names and no code, and returns their paths."""
        objects, links = [], []
        for item in bionic.table().imports:
            lines = [f"void {name}(void) {{}}" for name in item.functions.split()]
            lines += (f"long {name};" for name in item.variables.split())
            script = f"{item.version} {{ global: *; }};"
            folder = ninja.generated({"stub.c": "\n".join(lines), "versions.map": script})
            flags = ["-w", "-fno-builtin", "-fvisibility=default", "-fno-unwind-tables"]
            objects.append(self._compile(ninja, f"{folder}/stub.c", flags))
            arguments = ["ld.lld", "-shared", f"--soname={item.library}", objects[-1].output]
            arguments.append(f"--version-script={folder}/versions.map")
            links.append(ninja.step(self.target, f"stub-{{}}-{item.library}", arguments))
        ninja.run(objects)
        ninja.run(links)
        return [step.output for step in links]

    def _compile(self, ninja: Ninja, path: str, flags: Sequence[str]) -> Step:
        is_cxx = path.endswith(".cpp")
        arguments = [*self.command(ninja, cxx=is_cxx), *bionic.table().support_flags.split()]
        if is_cxx:
            arguments += _CXX_FLAGS
        stem = safe_stem(Path(path).name)
        return ninja.step(self.target, f"{stem}-{{}}.o", [*arguments, *flags, "-c", path])
