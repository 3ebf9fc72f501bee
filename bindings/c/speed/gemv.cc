// A float matrix times one vector: the inner loop of LSTMs, RNNs and fully connected layers.
// Written once with vector types, and compiled for the baseline CPU and for AVX2.
#include <algorithm>
#include <cstddef>
#include <cstring>

#include "cpuinfo.h"

namespace litesmith {
namespace {

using Four [[gnu::vector_size(4 * sizeof(float))]] = float;
using Eight [[gnu::vector_size(8 * sizeof(float))]] = float;

struct Product {
  const float* matrix;
  const float* vector;
  const float* bias;
  int rows;
  int columns;
  float low;
  float high;
  float* result;
};

// Tensors are not aligned for vector loads.
[[gnu::always_inline]] inline Four Load(const float* values) {
  Four loaded;
  std::memcpy(&loaded, values, sizeof loaded);
  return loaded;
}

// Four rows at once, so that they share the loads of the vector and the work of summing lanes.
template <int kLanes>
[[gnu::always_inline]] inline void FourRows(const Product& p, int first) {
  const float* rows[4];
  for (int i = 0; i < 4; ++i) rows[i] = p.matrix + static_cast<size_t>(first + i) * p.columns;

  int column = 0;
  Four sums[4] = {};
  if constexpr (kLanes == 8) {
    Eight wide[4] = {};
    for (; column + 8 <= p.columns; column += 8) {
      Eight weights, values;
      std::memcpy(&values, p.vector + column, sizeof values);
      for (int i = 0; i < 4; ++i) {
        std::memcpy(&weights, rows[i] + column, sizeof weights);
        wide[i] += weights * values;
      }
    }
    for (int i = 0; i < 4; ++i) {
      sums[i] = __builtin_shufflevector(wide[i], wide[i], 0, 1, 2, 3) +
                __builtin_shufflevector(wide[i], wide[i], 4, 5, 6, 7);
    }
  }
  for (; column + 4 <= p.columns; column += 4) {
    for (int i = 0; i < 4; ++i) sums[i] += Load(rows[i] + column) * Load(p.vector + column);
  }

  const auto add_pairs = [](Four a, Four b) {
    return __builtin_shufflevector(a, b, 0, 2, 4, 6) + __builtin_shufflevector(a, b, 1, 3, 5, 7);
  };
  Four total = add_pairs(add_pairs(sums[0], sums[1]), add_pairs(sums[2], sums[3]));
  for (; column < p.columns; ++column) {
    total +=
        Four{rows[0][column], rows[1][column], rows[2][column], rows[3][column]} * p.vector[column];
  }
  if (p.bias) total += Load(p.bias + first);
  total = total < p.low ? p.low : total;
  total = total > p.high ? p.high : total;
  std::memcpy(p.result + first, &total, sizeof total);
}

template <int kLanes>
[[gnu::always_inline]] inline void Multiply(const Product p) {
  int row = 0;
  for (; row + 4 <= p.rows; row += 4) FourRows<kLanes>(p, row);
  // The last rows go one by one: `bias` may be `result`, so no row can be done twice.
  for (; row < p.rows; ++row) {
    const float* weights = p.matrix + static_cast<size_t>(row) * p.columns;
    Four sums = {};
    int column = 0;
    for (; column + 4 <= p.columns; column += 4) {
      sums += Load(weights + column) * Load(p.vector + column);
    }
    float total = (sums[0] + sums[1]) + (sums[2] + sums[3]);
    for (; column < p.columns; ++column) total += weights[column] * p.vector[column];
    p.result[row] = std::clamp(p.bias ? total + p.bias[row] : total, p.low, p.high);
  }
}

#ifdef __x86_64__
[[gnu::target("avx2,fma")]] void MultiplyAvx2(const Product& product) { Multiply<8>(product); }
#endif

}  // namespace

void FloatGemv(const float* matrix, const float* vector, const float* bias, int rows, int columns,
               float low, float high, float* result) {
  const Product product = {matrix, vector, bias, rows, columns, low, high, result};
#ifdef __x86_64__
  static const bool has_avx2 =
      cpuinfo_initialize() && cpuinfo_has_x86_avx2() && cpuinfo_has_x86_fma3();
  if (has_avx2) return MultiplyAvx2(product);
#endif
  Multiply<4>(product);
}

}  // namespace litesmith
