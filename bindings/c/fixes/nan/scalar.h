// Sends a scalar kernel's `max` and `min` to SCALAR_MAX and SCALAR_MIN, which its includer defines.
#pragma once

#include "src/xnnpack/math.h"

#if defined(__riscv)
// It has no conditional move, and this branch is the one that is easy to predict.
static inline float max_or_first(float a, float b) { return a != a ? a : __builtin_fmaxf(a, b); }
static inline float min_or_first(float a, float b) { return a != a ? a : __builtin_fminf(a, b); }
#else
static inline float max_or_first(float a, float b) { return a < b ? b : a; }
static inline float min_or_first(float a, float b) { return b < a ? b : a; }
#endif

static inline float max_or_nan(float a, float b) { return b != b ? b : max_or_first(a, b); }
static inline float min_or_nan(float a, float b) { return b != b ? b : min_or_first(a, b); }

#define math_max_f32 SCALAR_MAX
#define math_min_f32 SCALAR_MIN
#ifdef XNNPACK_SRC_XNNPACK_SIMD_F32_SCALAR_H_
#define xnn_max_f32 SCALAR_MAX
#define xnn_min_f32 SCALAR_MIN
#endif
