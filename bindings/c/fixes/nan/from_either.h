// Makes a kernel's `max` and `min` give NaN when either operand is, as Arm's instructions do.
//
// Include this before XNNPACK's SIMD header in an x86 kernel, and after it in a scalar one.
#pragma once

#include "fixes/nan/scalar.h"

#define SCALAR_MAX max_or_nan
#define SCALAR_MIN min_or_nan

#if defined(__SSE__)
#include <immintrin.h>
#include <math.h>

// The instruction passes on a NaN in `b`. Where `a` has one, the comparison sets every bit, and
// that is a NaN too.
#define OR_NAN(instruction, a, b)                                        \
  ({                                                                     \
    const __auto_type first = (a);                                       \
    const __auto_type is_nan = first != first;                           \
    (__typeof(first))((__typeof(is_nan))instruction(first, b) | is_nan); \
  })

#define _mm_max_ss(a, b) OR_NAN(_mm_max_ss, a, b)
#define _mm_min_ss(a, b) OR_NAN(_mm_min_ss, a, b)
#define _mm_max_ps(a, b) OR_NAN(_mm_max_ps, a, b)
#define _mm_min_ps(a, b) OR_NAN(_mm_min_ps, a, b)
#define _mm256_max_ps(a, b) OR_NAN(_mm256_max_ps, a, b)
#define _mm256_min_ps(a, b) OR_NAN(_mm256_min_ps, a, b)
#define _mm512_max_ps(a, b) OR_NAN(_mm512_max_ps, a, b)
#define _mm512_min_ps(a, b) OR_NAN(_mm512_min_ps, a, b)
#define _mm512_maskz_max_ps(mask, a, b) _mm512_maskz_mov_ps(mask, _mm512_max_ps(a, b))
#define _mm512_maskz_min_ps(mask, a, b) _mm512_maskz_mov_ps(mask, _mm512_min_ps(a, b))

#define HAS_NAN(a) _mm512_cmp_ps_mask(a, a, _CMP_UNORD_Q)
#define _mm512_reduce_max_ps(a) (HAS_NAN(a) ? NAN : _mm512_reduce_max_ps(a))
#define _mm512_reduce_min_ps(a) (HAS_NAN(a) ? NAN : _mm512_reduce_min_ps(a))
#endif
