"""Each rule is silent on a sound binary, and trips on one that has its fault."""

import hashlib
import json
import re
import struct
from pathlib import Path

import pytest
import wasmtime
from hypothesis import example, given, settings
from hypothesis import strategies as st

from litesmith.binaries import macho
from litesmith.core.settings import Settings
from litesmith.stages.audit import policy_for
from tests.support.archives import zipped
from tests.support.binaries import (
    C_API,
    LINUX,
    MAC_ARM,
    MAC_INTEL,
    PLAIN,
    USES_LIBC,
    WINDOWS,
    library,
    needing,
)

TESTS = Path(__file__).parents[2]
NEW_GLIBC = (
    "x86_64-linux-gnu.2.34",
    "int pthread_create(); int f(void) { return pthread_create(); }",
)


def build(
    content, target="linux-x86_64", exports=("greet",), name="lib/libtensorflowlite_c.so", **more
):
    """A folder like one of our builds."""
    stored = json.loads((TESTS / "data" / "manifest-format-1.json").read_text())
    file = {"path": name, "size": len(content), "sha256": hashlib.sha256(content).hexdigest()}
    described = stored | {"target": target, "exports": exports, "files": [file], **more}
    return {"manifest.json": json.dumps(described), name: content}


def test_every_rule_is_tripped_by_a_test_and_is_in_the_docs():
    tests = "".join(path.read_text() for path in Path(__file__).parent.glob("test_*.py"))
    docs = (TESTS.parent / "docs" / "audit.md").read_text()
    for rule in policy_for(Settings()).rules:
        assert re.search(rf'"{rule}": "(error|warning)"', tests), rule
        assert f"`{rule}`" in docs


@pytest.mark.parametrize("target", [LINUX, "aarch64-linux-musl", WINDOWS, MAC_ARM, MAC_INTEL])
def test_a_sound_library_passes_and_a_cut_off_one_does_not(audit, target):
    whole = library(target, USES_LIBC)
    assert audit({"lib": whole}) == {}
    assert audit({"lib": whole[: len(whole) // 2]}) == {"unreadable-binary": "error"}


def test_files_that_are_not_what_they_are_called(audit):
    assert audit({"a.dll": "<html> Not found"}) == {"unreadable-binary": "error"}
    assert audit({"a.so": "version https://git-lfs.github.com/spec/v1\n"}) == {
        "lfs-pointer": "error"
    }
    assert audit({"A.class": b"\xca\xfe\xba\xbe\0\0\0\x34", "a.so": "a.so.1", "MZ.txt": "MZ"}) == {}


def test_a_dependency_must_be_the_systems_or_in_the_package(audit):
    user, other = needing(LINUX, "libother.so"), library()
    assert audit({"a.so": user}) == {"missing-dependency": "error"}
    assert audit({"a.so": user, "libother.so": other}) == {}
    assert audit({"p.zip": zipped({"a.so": user}), "libother.so": other}) == {
        "missing-dependency": "error"
    }


def test_a_library_named_alone_may_use_its_neighbours(cli):
    Path("a.so").write_bytes(needing(LINUX, "libother.so"))
    assert "It needs libother.so" in cli("audit", "a.so").out
    Path("libother.so").write_bytes(library())
    assert cli("audit", "a.so").code == 0


def test_a_dll_may_import_only_system_dlls(audit):
    dll = library(WINDOWS, USES_LIBC).replace(b"KERNEL32.dll", b"MSVCP140.dll")
    assert audit({"a.dll": dll}) == {"missing-dependency": "error"}


@pytest.mark.parametrize(
    ("target", "symbol", "flags", "expected"),
    [
        (LINUX, "absent", (), {"undefined-symbol": "error"}),
        (LINUX, "PyList_New", (), {}),
        ("x86_64-linux-musl", "xnn_initialize", (), {"undefined-symbol": "error"}),
        (MAC_ARM, "absent", ("-Wl,-undefined,dynamic_lookup",), {"undefined-symbol": "error"}),
    ],
)
def test_undefined_symbols(audit, target, symbol, flags, expected):
    code = f"{USES_LIBC} void {symbol}(void); void f(void) {{ {symbol}(); }}"
    assert audit({"lib": library(target, code, *flags)}) == expected


@pytest.mark.parametrize("target", [LINUX, WINDOWS, MAC_ARM])
def test_anyones_runtime_must_have_the_c_api(audit, target):
    exported = (
        C_API.replace("void TfLite", "__declspec(dllexport) void TfLite")
        if target == WINDOWS
        else C_API
    )
    assert audit({"libtensorflowlite_c.so": library(target, exported)}) == {}
    incomplete = library(target, exported.replace("Invoke", "Other"))
    assert audit({"libtensorflowlite_c.so": incomplete}) == {"missing-exports": "error"}


def test_our_stricter_rules_only_warn_about_other_peoples_files(audit):
    assert audit({"libtensorflowlite_c.so": library(LINUX, C_API + PLAIN)}) == {
        "leaked-exports": "warning"
    }
    assert audit(build(library(LINUX, USES_LIBC))) == {}
    assert audit(build(library(LINUX, USES_LIBC + PLAIN))) == {"leaked-exports": "error"}
    assert audit(build(library(LINUX, USES_LIBC), exports=["greet", "more"])) == {
        "missing-exports": "error"
    }


def test_exports_may_be_promised_by_a_pattern(audit):
    greets = library(LINUX, USES_LIBC)
    assert audit(build(greets, exports=["gr*"])) == {}
    assert audit(build(greets, exports=["gr*", "x*"])) == {"missing-exports": "error"}
    more = library(LINUX, USES_LIBC + PLAIN)
    assert audit(build(more, exports=["gr*"])) == {"leaked-exports": "error"}


@pytest.mark.parametrize("flag", ["-Wl,-z,norelro", "-Wl,-z,lazy"])
def test_hardening(audit, flag):
    assert audit({"a.so": library(LINUX, USES_LIBC, flag)}) == {"hardening": "warning"}
    assert audit(build(library(LINUX, USES_LIBC, flag))) == {"hardening": "error"}


def test_a_dll_without_aslr(audit):
    assert audit({"a.dll": library(WINDOWS, PLAIN, "-Wl,--no-dynamicbase")}) == {
        "hardening": "warning"
    }


def test_an_executable_stack(audit):
    # zig will not link one, so the flags of the PT_GNU_STACK header are changed afterwards.
    sound, faulty = (struct.pack("<II", 0x6474E551, flags) for flags in (6, 7))
    assert audit({"a.so": library().replace(sound, faulty)}) == {"executable-stack": "error"}


def test_run_paths(audit):
    assert audit({"a.so": library(LINUX, PLAIN, "-Wl,-rpath,$ORIGIN")}) == {}
    for faulty in (
        library(LINUX, PLAIN, "-Wl,-rpath,/build/lib"),
        library(MAC_ARM, PLAIN, "-Wl,-install_name,/build/liba.dylib"),
    ):
        assert audit({"lib": faulty}) == {"absolute-run-path": "warning"}


def test_a_size_budget(audit):
    assert audit({"a.so": library()}, "--size-budget", len(library())) == {}
    assert audit({"a.so": library()}, "--size-budget", "1 kB") == {"size-budget": "error"}


def test_a_runtime_must_export_what_the_user_names(audit):
    wanted = ("--require-export", "TfLiteXNNPackDelegate*")
    lacking = library(WINDOWS, C_API)
    extra = library(WINDOWS, "void TfLiteXNNPackDelegateCreate(void) {}")
    whole = library(WINDOWS, C_API + "void TfLiteXNNPackDelegateCreate(void) {}")
    assert audit({"a.dll": lacking}) == {}
    assert audit({"a.dll": lacking}, *wanted) == {"missing-exports": "error"}
    assert audit({"a.dll": lacking, "b.dll": whole}, *wanted) == {"missing-exports": "error"}
    assert audit({"a.dll": lacking, "delegate.dll": extra}, *wanted) == {}
    assert audit({"a.dll": whole}, *wanted) == {}


def test_signatures(audit):
    arm, intel = library(MAC_ARM), macho.signed(library(MAC_INTEL), "a")
    assert macho.signed(arm, "a") == arm
    assert audit({"a.dylib": macho.joined([intel, arm])}) == {}
    for image in (arm, intel):
        edited = macho.joined([image.replace(b"_answer", b"_Answer")])
        assert audit({"a.dylib": edited}) == {"signature": "error"}
    hidden = arm.replace(struct.pack("<II", 0x1D, 16), struct.pack("<II", 0x2B, 16))
    assert audit({"a.dylib": hidden}) == {"signature": "error"}


def test_our_builds_are_held_to_their_target(audit):
    sound = library(LINUX, USES_LIBC)
    for target in ("linux-aarch64", "musllinux-x86_64"):
        assert audit(build(sound, target)) == {"wrong-architecture": "error"}
    assert audit(build(library(MAC_ARM, USES_LIBC), "macos-universal2")) == {
        "wrong-architecture": "error"
    }
    assert audit(build(library(*NEW_GLIBC), exports=["f"])) == {"minimum-os": "error"}
    assert audit(build(library("aarch64-macos.14.0", USES_LIBC), "macos-arm64")) == {
        "minimum-os": "error"
    }
    changed = build(sound) | {"lib/libtensorflowlite_c.so": sound + b"\0"}
    assert audit(changed) == {"manifest-mismatch": "error"}


def test_headers_must_not_include_what_is_absent(audit):
    header = {
        "include/tensorflow/lite/a.h": '#include <stdint.h>\n#include "tensorflow/lite/b.h"\n'
    }
    assert audit(header) == {"incomplete-headers": "error"}
    assert audit(header | {"include/tensorflow/lite/b.h": ""}) == {}
    assert audit({"tool/bindings/glue.h": '#include "tensorflow/lite/b.h"\n'}) == {}


@pytest.mark.parametrize(
    ("content", "message"),
    [(None, "does not exist"), (b"notes", "neither a library nor"), (b"PK\3\4 cut", "damaged")],
)
def test_what_cannot_be_audited_exits_2(cli, content, message):
    if content:
        Path("file").write_bytes(content)
    result = cli("audit", "file")
    assert result.code == 2
    assert message in result.err


@settings(max_examples=150)
@example(MAC_ARM, [(1200, 128)])
@given(
    st.sampled_from([LINUX, WINDOWS, MAC_ARM]),
    st.lists(st.tuples(st.integers(4, 1500), st.integers(0, 255)), max_size=5),
)
def test_damaged_headers_never_crash_the_audit(cli, target, changes):
    damaged = bytearray(library(target, USES_LIBC))
    for at, value in changes:
        damaged[at] = value
    Path("a.so").write_bytes(damaged)
    assert cli("audit", "a.so").code in (0, 1)


def test_a_runtime_must_bind_its_own_calls_to_itself(audit):
    code = "int TfLiteOne(void) { return 1; } int (*TfLiteTwo)(void) = TfLiteOne;" + USES_LIBC
    exports = ("TfLiteOne", "TfLiteTwo", "greet")
    unbound = library(LINUX, code)
    assert audit({"lib": unbound}) == {"interposable-symbols": "warning"}
    assert audit(build(unbound, exports=exports, standard=1)) == {"interposable-symbols": "error"}
    # Builds from before the rule must still be packed and released.
    assert audit(build(unbound, exports=exports)) == {"interposable-symbols": "warning"}
    assert audit(build(library(LINUX, code, "-Wl,-Bsymbolic"), exports=exports, standard=1)) == {}


def test_a_webassembly_module_has_only_the_imports_and_features_of_every_browser(audit):
    def findings(text):
        return audit({"m.wasm": bytes(wasmtime.wat2wasm(f"(module {text})"))})

    assert findings('(import "wasi_snapshot_preview1" "fd_write" (func))') == {}
    opens_files = '(import "wasi_snapshot_preview1" "path_open" (func))'
    assert findings(opens_files) == {"wasm-imports": "warning"}
    assert findings("(memory 1 1 shared)") == {"wasm-features": "warning"}
    relaxed = '(@custom "target_features" "\\01+\\0crelaxed-simd")'
    assert findings(relaxed) == {"wasm-features": "warning"}
