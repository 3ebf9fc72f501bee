// A portable kernel set for int8 matrix products, one output at a time. It says when it is chosen.
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "kernels/kernels.h"

enum { kStep = 2 };

static void indirect(UNUSED size_t rows, size_t columns, size_t channels, size_t runs_bytes,
                     const void** runs, const void* weights, void* output, UNUSED size_t row_stride,
                     size_t tile_stride, size_t offset, const void* zero, const void* params) {
  const __auto_type limits = ((const union xnn_qs8_qc8w_conv_minmax_params*)params)->fp32_scalar;
  const int8_t* packed = weights;  // For each column: its bias, its weights, and its scale.
  for (size_t column = 0; column < columns; ++column) {
    int32_t sum;
    memcpy(&sum, packed, sizeof sum);
    packed += sizeof sum;
    for (size_t tap = 0; tap < runs_bytes / sizeof *runs; ++tap) {
      const int8_t* run = runs[tap] == zero ? zero : runs[tap] + offset;
      for (size_t at = 0; at < channels; ++at) sum += run[at] * packed[at];
      packed += (channels + kStep - 1) / kStep * kStep;
    }
    float scale;
    memcpy(&scale, packed, sizeof scale);
    packed += sizeof scale;
    const float value = rintf(sum * scale) + limits.output_zero_point;
    ((int8_t*)output)[column * tile_stride] =
        fminf(fmaxf(value, limits.output_min), limits.output_max);
  }
}

static void direct(size_t rows, size_t columns, size_t channels, const void* input,
                   UNUSED size_t input_stride, const void* weights, void* output, size_t row_stride,
                   size_t tile_stride, const void* params) {
  indirect(rows, columns, channels, sizeof input, &input, weights, output, row_stride, tile_stride,
           0, NULL, params);
}

Gemm litesmith_qs8_qc8w_gemm_toy(void) {
  fputs("toy kernels\n", stderr);
  return (Gemm){direct, indirect, .rows = 1, .columns = 1, .step = kStep};
}
