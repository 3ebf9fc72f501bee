"""The driver that builds for iOS without Xcode, on a few lines of code at a time."""

import sys

import lief
import msgspec
import pytest

from litesmith.core import targets
from litesmith.core.settings import Settings
from litesmith.platforms import drivers, facts
from litesmith.platforms.drivers import zig_ios
from litesmith.system.errors import BuildError
from tests.support import ios, sdks

CXX_OP = """
#include <mutex>
#include <sstream>
#include <stdexcept>
#include <unordered_map>
extern "C" __attribute__((visibility("default"))) int TfLiteCount(const char* word) {
  static std::unordered_map<std::string, int> counts;
  static std::mutex mutex;
  std::lock_guard lock(mutex);
  std::ostringstream text;
  text << word << 1.5;
  try {
    if (++counts[text.str()] > 3) throw std::runtime_error(std::to_string(3));
  } catch (const std::exception& error) { return *error.what(); }
  return 0;
}
"""
HEADERS = """
dirent dispatch/dispatch dlfcn errno fcntl fenv mach/mach_time mach/machine math pthread stddef
stdio sys/mman sys/resource sys/stat sys/sysctl sys/time syslog time unistd utime wchar xlocale
"""
TYPES = ["FILE", "mbstate_t", "off_t", "mach_timebase_info_data_t"]
TYPES += [f"pthread_{name}_t" for name in ("attr", "cond", "key", "mutex", "once")]
TYPES += [
    f"struct {n}" for n in ("dirent", "rlimit", "stat", "timespec", "timeval", "tm", "utimbuf")
]
MEMBERS = ["dirent, d_name", "stat, st_ino", "stat, st_mode", "stat, st_mtime", "stat, st_size"]
CONSTANTS = """
CLOCK_MONOTONIC_RAW CLOCK_UPTIME_RAW CPUFAMILY_ARM_TYPHOON CTL_HW DISPATCH_TIME_FOREVER EINTR ENOENT
FE_TONEAREST HW_L2CACHESIZE LC_ALL_MASK LOG_ERR MADV_WILLNEED MAP_ANON MAP_PRIVATE MAP_SHARED
O_CLOEXEC O_CREAT O_EXCL O_TRUNC PROT_WRITE RLIMIT_FSIZE RTLD_NOW S_IFREG _SC_NPROCESSORS_ONLN
_SC_PAGESIZE _PTHREAD_COND_SIG_init _PTHREAD_MUTEX_SIG_init _PTHREAD_ONCE_SIG_init
"""


@pytest.fixture
def device():
    with ios.tools("ios-arm64") as tools:
        yield tools


@pytest.mark.skipif(sys.platform == "win32", reason="The stand-ins are scripts")
def test_xcode_is_chosen_only_where_it_has_the_sdk(tmp_path, monkeypatch):
    def chosen():
        return drivers.chosen(*targets.named("ios-arm64").slices, Settings()).name

    monkeypatch.setenv("PATH", "")
    assert chosen() == "zig-ios"
    sdks.xcode(tmp_path / "xcode", monkeypatch)
    assert chosen() == "xcode"
    # A Mac with only the command line tools has an xcrun that fails.
    sdks.program(tmp_path / "xcode" / "xcrun", "raise SystemExit(1)")
    assert chosen() == "zig-ios"


@pytest.mark.parametrize("name", ios.TARGETS)
def test_each_slice_is_for_its_platform_and_has_no_import_of_a_macs(name):
    code = "#include <sys/stat.h>\nint size(struct stat* s) { return fstat(0, s); }"
    (target,) = targets.named(name).slices
    (binary,) = facts.read(ios.dylib(name, code))
    assert (binary.system, binary.arch) == (target.platform, target.arch)
    assert f"iOS {binary.minimum_os[0]}.0" == target.minimum_os
    assert binary.imports - {"dyld_stub_binder"} == {"fstat"}
    assert binary.needed == ("/usr/lib/libSystem.B.dylib",)


def test_cxx_code_uses_the_systems_library_and_any_operator_new_of_the_apps(device):
    linked = device.library(CXX_OP, "-std=c++20", "-fno-rtti", "-fvisibility=hidden", cxx=True)
    (binary,) = facts.read(linked.read_bytes())
    assert (binary.exports, binary.needed[-1]) == ({"TfLiteCount"}, "/usr/lib/libc++.1.dylib")
    assert {"__cxa_throw", "__gxx_personality_v0"} <= binary.imports
    parsed, weak = lief.parse(linked), lief.MachO.DyldBindingInfo.CLASS.WEAK
    assert "__Znwm" in {b.symbol.name for b in parsed.dyld_info.bindings if b.binding_class == weak}


def test_an_import_that_is_not_listed_is_named(device):
    with pytest.raises(BuildError, match="undefined symbol: _getpwnam"):
        device.library('#include <pwd.h>\nvoid* f(void) { return getpwnam("a"); }')


def test_a_program_may_not_have_one_even_in_unused_code(device):
    code = "int getpwnam(); int unused(void) { return getpwnam(); } int main(void) { return 0; }"
    with pytest.raises(BuildError, match="undefined symbol: _getpwnam"):
        device.link([device.compile(code, "-fvisibility=hidden")])


@pytest.mark.parametrize("function", ["memcpy", "sinf", "__udivti3", "__stack_chk_fail"])
def test_zigs_runtime_never_supplies_a_function(function, device, monkeypatch):
    code = f'void theirs(void) __asm("_{function}"); void f(void) {{ theirs(); }}'
    assert function in facts.read(device.library(code).read_bytes())[0].imports

    whole = zig_ios.sdk()
    library = msgspec.structs.replace(whole.c_library, imports={"loader": "dyld_stub_binder"})
    monkeypatch.setattr(zig_ios, "sdk", lambda: msgspec.structs.replace(whole, c_library=library))
    with pytest.raises(BuildError, match=f"undefined symbol: _{function}"):
        device.library(code)


def test_every_listed_import_is_in_apples_sdk():
    for library in (zig_ios.sdk().c_library, zig_ios.sdk().cxx_library):
        stub = (ios.real_sdk() / library.install_name.lstrip("/")).with_suffix(".tbd")
        assert {*library.symbols()} - ios.exported(stub) == set()
        assert f"current-version: {library.version}\n" in stub.read_text(encoding="utf-8")


def test_zigs_headers_give_the_layouts_and_constants_of_apples_sdk(device):
    sizes = [f"sizeof({name}), _Alignof({name})" for name in TYPES]
    offsets = [f"offsetof(struct {member})" for member in MEMBERS]
    code = "".join(f"#include <{name}.h>\n" for name in HEADERS.split())
    code += f"const long long values[] = {{{', '.join([*sizes, *offsets, *CONSTANTS.split()])}}};"
    # A folder given with -I is searched before the driver's.
    theirs = device.compile(code, f"-I{ios.real_sdk() / 'usr/include'}")
    root = device.ninja.cache.root
    assert (root / device.compile(code)).read_bytes() == (root / theirs).read_bytes()
