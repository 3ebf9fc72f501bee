// The kernels for AVX2.
#define WITH_VNNI 0
#include "kernels/vectors_256.h"

#include "kernels/depthwise.h"
#include "kernels/gemm.h"

Gemm litesmith_int8_gemm_avx2(void) { return int8_gemm; }
Gemm litesmith_uint8_gemm_avx2(void) { return uint8_gemm; }
Depthwise litesmith_int8_depthwise_avx2(void) { return int8_depthwise; }
Depthwise litesmith_uint8_depthwise_avx2(void) { return uint8_depthwise; }
