// The kernels for AVX2 with VNNI.
#define WITH_VNNI 1
#include "kernels/avx2/vectors.h"

#include "kernels/depthwise.h"
#include "kernels/gemm.h"

Gemm litesmith_qs8_qc8w_gemm_avxvnni(void) { return int8_gemm; }
Gemm litesmith_qu8_gemm_avxvnni(void) { return uint8_gemm; }
Depthwise litesmith_qs8_qc8w_dwconv_avxvnni(void) { return int8_depthwise; }
Depthwise litesmith_qu8_dwconv_avxvnni(void) { return uint8_depthwise; }
