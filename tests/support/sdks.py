"""Stand-ins for the NDK and Xcode, which cannot be installed where the tests run."""

import json
import os
import subprocess
import sys
from functools import cache
from pathlib import Path

from litesmith import toolchain
from litesmith.core import targets
from litesmith.platforms.drivers import ndk
from litesmith.system import files
from tests.support import binaries

_PROGRAMS = Path(__file__).with_name("programs")
_MUSL = {
    "aarch64": "aarch64-linux-musl",
    "armv7a": "arm-linux-musleabi",
    "i686": "x86-linux-musl",
    "x86_64": "x86_64-linux-musl",
}
_MACOS = {"arm64": "aarch64-macos.11.0", "x86_64": "x86_64-macos.11.0"}

# What the runtime uses of Android's own interfaces.
_HEADERS = {
    "android/api-level.h": "",
    "android/log.h": """
#include <stdarg.h>
enum { ANDROID_LOG_VERBOSE = 2, ANDROID_LOG_DEBUG, ANDROID_LOG_INFO, ANDROID_LOG_WARN,
       ANDROID_LOG_ERROR, ANDROID_LOG_FATAL, ANDROID_LOG_SILENT };
C_FUNCTION int __android_log_vprint(int, const char*, const char*, va_list);
C_FUNCTION int __android_log_write(int, const char*, const char*);
""",
    "sys/system_properties.h": """
#define PROP_VALUE_MAX 92
#define PROP_NAME_MAX 32
C_FUNCTION int __system_property_get(const char*, char*);
""",
}
_PREAMBLE = """#pragma once
#ifdef __cplusplus
#define C_FUNCTION extern "C"
#else
#define C_FUNCTION
#endif
"""
_BIONIC = """
int __android_log_vprint(void) { return 0; }
int __android_log_write(void) { return 0; }
int __system_property_get(const char* name, char* value) { return *value = 0; }
// The NDK's libc++ needs neither this function of API 28, nor native thread-local storage.
int posix_memalign(void**, __SIZE_TYPE__, __SIZE_TYPE__);
void* aligned_alloc(__SIZE_TYPE__ alignment, __SIZE_TYPE__ size) {
  void* memory = 0;
  posix_memalign(&memory, alignment, size);
  return memory;
}
void* __cxa_get_globals(void) { static void* globals[4]; return globals; }
void* __cxa_get_globals_fast(void) { return __cxa_get_globals(); }
// Nor does it have message catalogues, which came with API 26.
void* catopen(const char* name, int flags) { return (void*)-1; }
const char* catgets(void* catalogue, int set, int number, const char* text) { return text; }
int catclose(void* catalogue) { return -1; }
// Below API 26, bionic's headers turn these into the plain functions.
double strtod(const char*, char**);
float strtof(const char*, char**);
double strtod_l(const char* text, char** end, void* locale) { return strtod(text, end); }
float strtof_l(const char* text, char** end, void* locale) { return strtof(text, end); }
// zig's libc++abi lists thread-local destructors in native storage. This one never calls them.
int __cxa_thread_atexit(void (*destructor)(void*), void* object, void* library) { return 0; }
// Below API 29, clang reaches a thread-local variable through this function of the NDK's.
#include <pthread.h>
struct Variable { size_t size, alignment, key_plus_one; const void* initial; };
void* __emutls_get_address(struct Variable* variable) {
  static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
  pthread_key_t key;
  pthread_mutex_lock(&lock);
  if (!variable->key_plus_one && !pthread_key_create(&key, 0)) variable->key_plus_one = key + 1;
  key = variable->key_plus_one - 1;
  pthread_mutex_unlock(&lock);
  void* copy = pthread_getspecific(key);
  if (copy) return copy;
  copy = aligned_alloc(variable->alignment < 16 ? 16 : variable->alignment, variable->size);
  __builtin_memset(copy, 0, variable->size);
  if (variable->initial) __builtin_memcpy(copy, variable->initial, variable->size);
  pthread_setspecific(key, copy);
  return copy;
}
""" + binaries.ANDROID_NOTE.replace("%d", "API")


def program(path, source):
    files.put(path, f"#!{sys.executable} -S\n{source}".encode())
    path.chmod(0o755)


def on_path(monkeypatch, folder):
    monkeypatch.setenv("PATH", str(Path(folder).resolve()), prepend=os.pathsep)


def android_ndk(root, jdk=None):
    """Laid out as the NDK's "Build System Maintainers Guide" describes."""
    pin = ndk.pinned()
    host = root / "toolchains/llvm/prebuilt" / pin.hosts[targets.host_system()].tag
    files.put(root / "source.properties", f"Pkg.Revision = {pin.revision}\n".encode())
    files.put(host / "NOTICE", b"The stand-in's notice")
    files.put(host / "bin/bionic.c", _BIONIC.encode())
    for name, text in _HEADERS.items():
        files.put(host / "bin/include" / name, (_PREAMBLE + text).encode())
    for header in jdk.glob("include/**/jni*.h") if jdk else ():
        files.put(host / "bin/include" / header.name, header.read_bytes())
    _clang(host / "bin", _MUSL)
    return root


def xcode(folder, monkeypatch):
    _clang(folder, _MACOS)
    answers = {
        "--show-sdk-path": str(folder),
        "--show-sdk-version": "18.0",
        "--show-sdk-build-version": "22A",
        "--find": str(folder / "clang"),
    }
    program(folder / "xcrun", f"import sys\nprint({answers!r}.get(sys.argv[3], ''))")
    on_path(monkeypatch, folder)


def _clang(folder, stand_ins):
    systems = {
        arch: {"stand-in": triple, **{name: _headers(name, triple) for name in ("cc", "c++")}}
        for arch, triple in stand_ins.items()
    }
    setup = {"zig": str(toolchain.find().zig), "systems": systems}
    files.put(folder / "setup.json", json.dumps(setup).encode())
    program(folder / "clang", (_PROGRAMS / "clang.py").read_text())


@cache
def _headers(driver, triple):
    """The options with which zig gives its clang a system's headers."""
    language = "c" if driver == "cc" else "c++"
    command = [toolchain.find().zig, driver, "-target", triple, "-E", "-x", language, os.devnull]
    environment = {**os.environ, "ZIG_VERBOSE_CC": "1"}
    words = subprocess.run(command, env=environment, capture_output=True, text=True).stderr.split()
    folders = [f"-isystem{words[at + 1]}" for at, word in enumerate(words) if word == "-isystem"]
    return ["-nostdinc", *folders, *(word for word in words if word.startswith("-D_LIBCPP"))]
