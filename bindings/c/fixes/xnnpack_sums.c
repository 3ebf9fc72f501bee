// SUM and MEAN of 8-bit values, in 64 bits, where XNNPACK's way would be wrong.
//
// It adds in 32 bits, and takes the zero points off afterwards, in a float. We call its kernels on
// parts that cannot overflow, and take the zero points off as integers.
#include <math.h>
#include <stdbool.h>
#include <stdint.h>

#include "src/xnnpack/compute.h"
#include "src/xnnpack/math.h"

enum {
  kLongestPart = 1 << 23,  // This many bytes have a sum that fits in 31 bits.
  kMostOutputs = 64,       // At a time.
};

// The input has six axes, which are summed and kept in turn. `summed` is the first to be summed.
// Computes `count` outputs along the last axis that is kept, from index (i, j, k).
static void reduce(struct reduce_context* context, int summed, size_t i, size_t j, size_t k,
                   size_t count) {
  const size_t* sizes = context->input_shape + summed;
  const size_t* steps = context->input_stride + summed;
  const size_t* kept_steps = context->input_stride + (1 - summed);
  const uint8_t* input = context->input;
  input += i * kept_steps[0] + j * kept_steps[2] + k * kept_steps[4];
  const int64_t zero_point = context->cvt_params.reference.x_zero_point;

  int64_t totals[kMostOutputs] = {0};
  for (size_t row = 0; row < sizes[0] * sizes[2]; ++row) {
    for (size_t start = 0; start < sizes[4]; start += kLongestPart) {
      const size_t length = min(sizes[4] - start, kLongestPart);
      const uint8_t* part = input + row / sizes[2] * steps[0] + row % sizes[2] * steps[2];
      part += start * steps[4];
      int32_t sums[kMostOutputs] = {0};
      if (summed == 1) {
        context->ukernel.contiguous_reduce(length, part, sums, &context->params);
      } else {
        context->ukernel.discontiguous_reduce(length, count, part, steps[4], context->zero, sums,
                                              &context->params);
      }
      for (size_t at = 0; at < count; ++at) totals[at] += sums[at] - (int64_t)length * zero_point;
    }
  }

  // XNNPACK's conversion adds the output's zero point, and saturates.
  uint8_t* output = context->output;
  output += i * context->output_stride[0] + j * context->output_stride[1] + k;
  for (size_t at = 0; at < count; ++at) {
    const float scaled = totals[at] * context->params.qs8.scale;
    const int32_t rounded = lrintf(math_min_f32(math_max_f32(scaled, -256), 256));
    context->cvt_ukernel(sizeof(rounded), &rounded, output + at, &context->cvt_params);
  }
}

static void reduce_rows(void* context, size_t i, size_t j, size_t k, size_t count) {
  for (size_t at = 0; at < count; ++at) reduce(context, 1, i, j, k + at, 1);
}

static void reduce_columns(void* context, size_t i, size_t j, size_t k, size_t count) {
  for (size_t at = 0; at < count; at += kMostOutputs) {
    reduce(context, 0, i, j, k + at, min(count - at, kMostOutputs));
  }
}

// Takes over a reduction of `length` values for each output, if need be, and says whether it did.
bool litesmith_widen_sum(struct reduce_context* context, struct compute_parameters* compute,
                         size_t length, bool last_axis_is_summed) {
  // This much comes off each output, in its own steps. From 2^18, a float rounds that by 1/64.
  const float zero_points =
      length * context->cvt_params.reference.x_zero_point * context->params.qs8.scale;
  if (length <= kLongestPart && !(fabsf(zero_points) > 0x1p18f)) return false;
  context->cvt_params.reference.inv_y_scale = 1;
  compute->task_3d_tile_1d_dynamic = last_axis_is_summed ? reduce_rows : reduce_columns;
  return true;
}
