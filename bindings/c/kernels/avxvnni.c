// The kernels for AVX2 with VNNI.
#define WITH_VNNI 1
#include "kernels/vectors_256.h"

#include "kernels/depthwise.h"
#include "kernels/gemm.h"

Gemm litesmith_int8_gemm_avxvnni(void) { return int8_gemm; }
Gemm litesmith_uint8_gemm_avxvnni(void) { return uint8_gemm; }
Depthwise litesmith_int8_depthwise_avxvnni(void) { return int8_depthwise; }
Depthwise litesmith_uint8_depthwise_avxvnni(void) { return uint8_depthwise; }
