// The kernels for AVX-512 with VNNI.
#define WITH_VNNI 1
#include "kernels/vectors_512.h"

#include "kernels/depthwise.h"
#include "kernels/gemm.h"

Gemm litesmith_int8_gemm_avx512vnni(void) { return int8_gemm; }
Gemm litesmith_uint8_gemm_avx512vnni(void) { return uint8_gemm; }
Depthwise litesmith_int8_depthwise_avx512vnni(void) { return int8_depthwise; }
Depthwise litesmith_uint8_depthwise_avx512vnni(void) { return uint8_depthwise; }
