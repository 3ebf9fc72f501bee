// The kernels for AVX2.
#define WITH_VNNI 0
#include "kernels/avx2/vectors.h"

#include "kernels/depthwise.h"
#include "kernels/gemm.h"
#include "kernels/winograd.h"

#include "kernels/dynamic_gemm.h"

Gemm litesmith_qs8_qc8w_gemm_avx2(void) { return int8_gemm; }
Gemm litesmith_qu8_gemm_avx2(void) { return uint8_gemm; }
Depthwise litesmith_qs8_qc8w_dwconv_avx2(void) { return int8_depthwise; }
Depthwise litesmith_qu8_dwconv_avx2(void) { return uint8_depthwise; }
DynamicGemm litesmith_qd8_f32_qc8w_gemm_avx2(void) { return dynamic_gemm; }
Winograd litesmith_f32_winograd_avx2(void) { return float_winograd; }
Winograd litesmith_qs8_winograd_avx2(void) { return int8_winograd; }
