// Makes a kernel's `max` and `min` give their first operand when either is NaN.
//
// x86's instructions give the second, so `max(value, bound)` would turn a NaN into the bound, which
// is an infinity when there is no activation. Include this before XNNPACK's SIMD header in an x86
// kernel, and after it in a scalar one.
#pragma once

#include "fixes/nan/scalar.h"

#define SCALAR_MAX max_or_first
#define SCALAR_MIN min_or_first

#if defined(__SSE__)
#include <immintrin.h>

// These two leave the upper lanes of `a` as they are.
#define _mm_max_ss(a, b) _mm_move_ss(a, _mm_max_ss(b, a))
#define _mm_min_ss(a, b) _mm_move_ss(a, _mm_min_ss(b, a))
#define _mm_max_ps(a, b) _mm_max_ps(b, a)
#define _mm_min_ps(a, b) _mm_min_ps(b, a)
#define _mm256_max_ps(a, b) _mm256_max_ps(b, a)
#define _mm256_min_ps(a, b) _mm256_min_ps(b, a)
#define _mm512_max_ps(a, b) _mm512_max_ps(b, a)
#define _mm512_min_ps(a, b) _mm512_min_ps(b, a)
#endif
