// What lets a plain loop run on a CPU's vectors, on any target.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>

#include "cpuinfo.h"

#define INLINED __attribute__((always_inline))
// Before a loop whose turns do not depend on each other. An output may be the very same memory as
// an input. Unrolling would only cost size.
#define INDEPENDENT \
  _Pragma("clang loop vectorize(assume_safety) interleave(disable) unroll(disable)")

// Where a CPU has no vectors for a loop, clang would warn of that.
#pragma clang diagnostic ignored "-Wpass-failed"

namespace litesmith {

template <typename T, size_t kCount>
using Vector [[gnu::vector_size(kCount * sizeof(T))]] = T;

#ifdef __x86_64__
inline bool HasAvx2() {
  static const bool has = cpuinfo_initialize() && cpuinfo_has_x86_avx2();
  return has;
}

template <typename Work>
[[gnu::target("avx2"), gnu::flatten]] void WithAvx2(const Work& work) {
  const Work own = work;  // So that no store can be to one of its captures, for all clang knows.
  own();
}
#endif

// Runs some work, which is compiled once more for AVX2. x86-64's own vectors lack many operations.
template <typename Work>
INLINED inline void WithBestVectors(const Work& work) {
#ifdef __x86_64__
  if (HasAvx2()) return WithAvx2(work);
#endif
  work();
}

// As std::round, which x86-64 has no instruction for. The result must fit.
INLINED inline int32_t Round(float value) {
  return static_cast<int32_t>(value + std::copysign(0.49999997f, value));  // The float below 0.5.
}

// A factor, as quantized kernels apply it: multiplier * 2^(shift - 31).
struct Factor {
  int32_t multiplier;
  int shift;

  // For a 32-bit sum, with upstream's two roundings.
  INLINED int32_t Times(int32_t sum) const {
    const int left = std::max(shift, 0), right = std::max(-shift, 0);
    const uint32_t shifted = static_cast<uint32_t>(sum) << left;
    // Vectors multiply unsigned numbers best. So 2^31 is added, and its share is taken away again.
    const uint64_t product = uint64_t{shifted ^ 0x80000000} * static_cast<uint32_t>(multiplier);
    const int32_t high = static_cast<uint32_t>((product + (1 << 30)) >> 31) - multiplier;
    const int32_t mask = (uint32_t{1} << right) - 1;
    return (high >> right) + ((high & mask) > (mask >> 1) + (high < 0));
  }

  // For a 64-bit sum. Upstream then keeps 15 bits of the multiplier.
  INLINED int32_t TimesWide(int64_t sum) const {
    const uint64_t reduced = multiplier < 0x7fff0000 ? (multiplier + (1 << 15)) >> 16 : 0x7fff;
    return static_cast<int64_t>(sum * reduced + (uint64_t{1} << (14 - shift))) >> (15 - shift);
  }
};

}  // namespace litesmith
