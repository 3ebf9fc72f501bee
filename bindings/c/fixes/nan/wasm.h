// Keeps NaN in XNNPACK's kernels for WebAssembly, whose `pmin` and `pmax` give their first operand when
// either is one. A build includes this before each such kernel.
#pragma once

#include <wasm_simd128.h>

#ifdef FROM_EITHER
#define wasm_f32x4_pmax wasm_f32x4_max
#define wasm_f32x4_pmin wasm_f32x4_min
#else  // The kernel has the bound first.
#define wasm_f32x4_pmax(bound, value) wasm_f32x4_pmax(value, bound)
#define wasm_f32x4_pmin(bound, value) wasm_f32x4_pmin(value, bound)
#endif
