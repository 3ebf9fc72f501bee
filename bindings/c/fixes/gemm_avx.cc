// ruy's float kernel for AVX and AVX2. It adds in the same order as ruy's own, but its clamp keeps
// NaN.
#include <algorithm>
#include <cstddef>
#include <cstring>

#include "ruy/kernel_common.h"

namespace litesmith {
namespace {

using Eight [[gnu::vector_size(8 * sizeof(float))]] = float;
using Params = ruy::KernelParamsFloat<8, 8>;

// Both operands are packed in blocks of eight rows or columns, as [depth, 8]. Strides are in bytes.
template <int kColumns>
[[gnu::always_inline]] inline void Multiply(const Params& p) {
  const ptrdiff_t lhs_stride = p.lhs_stride / 4, rhs_stride = p.rhs_stride / 4;
  const ptrdiff_t dst_stride = p.dst_stride / 4;
  const bool has_bias = p.flags & RUY_ASM_FLAG_HAS_BIAS;
  const bool bias_by_column = p.flags & RUY_ASM_FLAG_CHANNEL_DIMENSION_IS_COL;
  const float low = p.clamp_min, high = p.clamp_max;

  for (int column = p.start_col; column <= p.last_col; column += 8) {
    for (int row = p.start_row; row <= p.last_row; row += 8) {
      Eight sums[kColumns] = {};
      if (has_bias) {  // ruy pads it to whole blocks.
#pragma unroll
        for (int j = 0; j < kColumns; ++j) {
          if (bias_by_column) {
            sums[j] += p.bias[column + j];
          } else {
            std::memcpy(&sums[j], p.bias + row, sizeof(Eight));
          }
        }
      }

      const float* lhs = p.lhs_base_ptr + (row - p.start_row) * lhs_stride;
      const float* rhs = p.rhs_base_ptr + (column - p.start_col) * rhs_stride;
      for (int step = 0; step < p.depth; ++step, lhs += 8, rhs += 8) {
        Eight left;
        std::memcpy(&left, lhs, sizeof left);
#pragma unroll
        for (int j = 0; j < kColumns; ++j) sums[j] += left * rhs[j];
      }

      float* dst = p.dst_base_ptr + (column - p.start_col) * dst_stride + (row - p.start_row);
      const int rows = p.dst_rows - row, columns = p.dst_cols - column;
#pragma unroll
      for (int j = 0; j < kColumns; ++j, dst += dst_stride) {
        if (j >= columns) break;
        Eight result = sums[j] > high ? high : sums[j];
        result = result < low ? low : result;
        if (rows >= 8) {
          std::memcpy(dst, &result, sizeof result);
          continue;
        }
#pragma unroll
        for (int i = 0; i < 7; ++i) {
          if (i < rows) dst[i] = result[i];
        }
      }
    }
  }
}

}  // namespace

[[gnu::target("avx")]]
void FloatGemmAvx(const Params& params, bool is_one_column) {
  is_one_column ? Multiply<1>(params) : Multiply<8>(params);
}

[[gnu::target("avx2,fma")]]
void FloatGemmAvx2(const Params& params, bool is_one_column) {
  is_one_column ? Multiply<1>(params) : Multiply<8>(params);
}

}  // namespace litesmith
