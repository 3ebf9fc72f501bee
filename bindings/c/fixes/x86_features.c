// Narrows the features that an x86 CPU reports to those whose kernels can run in this process.
//
// cpuinfo has already left out AVX and AVX-512 where the system does not save their registers.
#include <cpuinfo.h>
#include <stdbool.h>
#include <stdint.h>

#if defined(_WIN32)
#include <windows.h>
#elif defined(__linux__)
#include <sys/syscall.h>
#include <unistd.h>
#endif

#include "src/xnnpack/hardware-config.h"

// AMX's registers, by their numbers in XSAVE's state.
enum { kTileConfig = 17, kTileData = 18 };

// Asks for those registers. They are large, so a system gives them only to a process that asks.
static bool enable_amx(void) {
#if defined(_WIN32)
  // Windows 10 lacks the second function. Wine never lists the registers among the enabled ones.
  const HMODULE kernel = GetModuleHandleW(L"kernel32.dll");
  DWORD64(WINAPI * enabled)(void) = (void*)GetProcAddress(kernel, "GetEnabledXStateFeatures");
  BOOL(WINAPI * enable)(DWORD64) =
      (void*)GetProcAddress(kernel, "EnableProcessOptionalXStateFeatures");
  const DWORD64 tiles = 1 << kTileConfig | 1 << kTileData;
  return enabled && enable && (enabled() & tiles) == tiles && enable(tiles);
#elif defined(__linux__) && defined(__x86_64__)
  const long request_permission = 0x1023;  // ARCH_REQ_XCOMP_PERM, which older headers lack.
  return syscall(SYS_arch_prctl, request_permission, (long)kTileData) == 0;
#else
  return false;
#endif
}

// The kernels for each of these are compiled with all of those before it, and those for anything
// newer with the whole list. Real CPUs gained them in this order, but a virtual one may have gaps.
static const uint64_t kOldestFirst[] = {
    xnn_arch_x86_sse, xnn_arch_x86_sse2, xnn_arch_x86_ssse3, xnn_arch_x86_sse4_1,
    xnn_arch_x86_avx, xnn_arch_x86_f16c, xnn_arch_x86_fma3,  xnn_arch_x86_avx2,
};

uint64_t litesmith_usable_x86_features(uint64_t present) {
  uint64_t older = 0;
  for (unsigned at = 0; at < sizeof kOldestFirst / sizeof *kOldestFirst; ++at) {
    if (!(present & kOldestFirst[at])) return older;
    older |= kOldestFirst[at];
  }

  // XNNPACK tests for what its AVX-512 kernels build on, except in these cases.
  if (!cpuinfo_has_x86_avx512cd() || !cpuinfo_has_x86_bmi2()) {
    return present & (older | xnn_arch_x86_avxvnni | xnn_arch_x86_avxvnniint8);
  }
  uint64_t usable = present;
  if (!(present & xnn_arch_x86_avx512skx)) usable &= ~(uint64_t)xnn_arch_x86_avx512bf16;
  if (!(present & xnn_arch_x86_avx512vnnigfni)) usable &= ~(uint64_t)xnn_arch_x86_avx512fp16;

  if ((present & xnn_arch_x86_avx512amx) && !enable_amx()) {
    usable &= ~(uint64_t)xnn_arch_x86_avx512amx;
  }
  return usable;
}
