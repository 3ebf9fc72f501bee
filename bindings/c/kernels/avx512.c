// The kernels for AVX-512.
#define WITH_VNNI 0
#include "kernels/vectors_512.h"

#include "kernels/depthwise.h"
#include "kernels/gemm.h"

Gemm litesmith_int8_gemm_avx512(void) { return int8_gemm; }
Gemm litesmith_uint8_gemm_avx512(void) { return uint8_gemm; }
Depthwise litesmith_int8_depthwise_avx512(void) { return int8_depthwise; }
Depthwise litesmith_uint8_depthwise_avx512(void) { return uint8_depthwise; }
