// The kernels for AVX-512 with VNNI.
#define WITH_VNNI 1
#include "kernels/avx512/vectors.h"

#include "kernels/depthwise.h"
#include "kernels/gemm.h"

Gemm litesmith_qs8_qc8w_gemm_avx512vnni(void) { return int8_gemm; }
Gemm litesmith_qu8_gemm_avx512vnni(void) { return uint8_gemm; }
Depthwise litesmith_qs8_qc8w_dwconv_avx512vnni(void) { return int8_depthwise; }
Depthwise litesmith_qu8_dwconv_avx512vnni(void) { return uint8_depthwise; }
