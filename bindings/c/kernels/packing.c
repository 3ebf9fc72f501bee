// Packs weights for the matrix products. kernels.h describes the arguments, and gemm.h the result.
#include <string.h>

#include "kernels/kernels.h"
#include "src/xnnpack/pack.h"

// Spreads one run of a column's weights over its tile's steps. Returns their sum.
INLINE uint32_t pack_run(const uint8_t* run, size_t channels, uint8_t* to, size_t step,
                         size_t step_bytes, uint8_t filler, bool is_signed) {
  const size_t whole = channels - channels % step;
  for (size_t at = 0; at < whole; at += step, to += step_bytes) memcpy(to, run + at, step);
  for (size_t at = whole; at % step || at < channels; ++at)
    *to++ = at < channels ? run[at] : filler;
  uint32_t sum = 0;
  for (size_t at = 0; at < channels; ++at) sum += is_signed ? (int8_t)run[at] : run[at] - filler;
  return sum;
}

// The kernels multiply raw inputs, so each bias takes away what the input's zero point will add.
INLINE void pack(size_t groups, size_t columns, size_t taps, size_t channels, size_t tile_columns,
                 size_t step, const uint8_t* weights, const uint8_t* biases, uint8_t* packed,
                 size_t extra_bytes, uint32_t input_zero_point, uint8_t weight_zero_point,
                 bool is_signed) {
  const size_t step_bytes = tile_columns * step;
  const size_t tap_bytes = (channels + step - 1) / step * step_bytes;
  const size_t bias_bytes = tile_columns * sizeof(int32_t);
  for (size_t group = 0; group < groups; ++group) {
    for (size_t first = 0; first < columns; first += tile_columns) {
      const size_t count = smaller(columns - first, tile_columns);
      if (count < tile_columns) memset(packed, 0, bias_bytes + taps * tap_bytes);
      for (size_t column = 0; column < count; ++column) {
        uint32_t bias = 0;
        if (biases)
          memcpy(&bias, biases + (group * columns + first + column) * sizeof bias, sizeof bias);
        for (size_t tap = 0; tap < taps; ++tap, weights += channels) {
          uint8_t* to = packed + bias_bytes + tap * tap_bytes + column * step;
          // With a constant step, each copy is one instruction.
          const uint32_t sum =
              step == 2
                  ? pack_run(weights, channels, to, 2, step_bytes, weight_zero_point, is_signed)
                  : pack_run(weights, channels, to, 4, step_bytes, weight_zero_point, is_signed);
          bias -= sum * input_zero_point;
        }
        memcpy(packed + column * sizeof bias, &bias, sizeof bias);
      }
      packed += bias_bytes + taps * tap_bytes + extra_bytes;
    }
  }
}

void litesmith_pack_int8(size_t groups, size_t columns, size_t taps, size_t channels,
                         size_t tile_columns, size_t step, UNUSED size_t shuffle,
                         const void* weights, const void* bias, UNUSED const void* scales,
                         void* packed, size_t extra_bytes, const void* params) {
  const struct xnn_qs8_packing_params* packing = params;
  const int shift = step == 4 ? 128 : 0;  // VNNI takes its inputs as unsigned.
  pack(groups, columns, taps, channels, tile_columns, step, weights, bias, packed, extra_bytes,
       packing->input_zero_point + shift, 0, true);
}

void litesmith_pack_uint8(size_t groups, size_t columns, size_t taps, size_t channels,
                          size_t tile_columns, size_t step, UNUSED size_t shuffle,
                          const void* weights, const void* bias, UNUSED const void* scales,
                          void* packed, size_t extra_bytes, const void* params) {
  const struct xnn_qu8_packing_params* packing = params;
  pack(groups, columns, taps, channels, tile_columns, step, weights, bias, packed, extra_bytes,
       packing->input_zero_point, packing->kernel_zero_point, false);
}
