// The kernels for WebAssembly.
#define WITH_VNNI 0
#include "kernels/simd128/vectors.h"

#include "kernels/depthwise.h"
#include "kernels/gemm.h"
#include "kernels/winograd.h"

Gemm litesmith_qs8_qc8w_gemm_simd128(void) { return int8_gemm; }
Gemm litesmith_qu8_gemm_simd128(void) { return uint8_gemm; }
Depthwise litesmith_qs8_qc8w_dwconv_simd128(void) { return int8_depthwise; }
Depthwise litesmith_qu8_dwconv_simd128(void) { return uint8_depthwise; }
Winograd litesmith_f32_winograd_simd128(void) { return float_winograd; }
