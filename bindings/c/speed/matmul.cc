// Each step multiplies two 16-bit numbers of a row with two of each column, and adds both products
// to a 32-bit sum. x86, Arm and WebAssembly all have instructions for that. Before a sum could
// overflow, it is moved into 64 bits.
#include "speed/matmul.h"

#include <cstring>
#include <utility>
#include <vector>

#include "speed/vectors.h"

namespace litesmith {
namespace {

constexpr size_t kRows = 6, kColumns = Product::kMostStored;  // Of a tile.
constexpr size_t kPackedBytes = 192
                                << 10;  // Columns are packed this many at a time, to stay in cache.

using Pair = int32_t;  // Two 16-bit numbers.
using Sums = int64_t[kRows][kColumns];

// One tile's operands. `columns` has kColumns pairs for each step.
struct Tile {
  const int16_t* rows;
  const Pair* columns;
  size_t steps, safe_steps, column_count;
};

// Vectors go by reference, since their ABI depends on the CPU.
template <size_t... kLane>
INLINED inline void AddProducts(Vector<int32_t, sizeof...(kLane)>& sums,
                                const Vector<int32_t, sizeof...(kLane)>& a,
                                const Vector<int32_t, sizeof...(kLane)>& b,
                                std::index_sequence<kLane...>) {
  using Narrow = Vector<int16_t, 2 * sizeof...(kLane)>;
  using Wide = Vector<int32_t, 2 * sizeof...(kLane)>;
  const Wide products =
      __builtin_convertvector((Narrow)a, Wide) * __builtin_convertvector((Narrow)b, Wide);
  sums += __builtin_shufflevector(products, products, 2 * kLane...) +
          __builtin_shufflevector(products, products, 2 * kLane + 1 ...);
}

template <size_t kLanes>
INLINED inline void Compute(const Tile& tile, Sums& sums) {
  using Pairs = Vector<int32_t, kLanes>;
  std::memset(sums, 0, sizeof sums);
  for (size_t column = 0; column < tile.column_count; column += 2 * kLanes) {
    for (size_t first = 0; first < tile.steps; first += tile.safe_steps) {
      Pairs partial[kRows][2] = {};
      const size_t end = std::min(tile.steps, first + tile.safe_steps);
#pragma nounroll
      for (size_t step = first; step < end; ++step) {
        Pairs left, right;
        std::memcpy(&left, tile.columns + step * kColumns + column, sizeof left);
        std::memcpy(&right, tile.columns + step * kColumns + column + kLanes, sizeof right);
#pragma unroll
        for (size_t row = 0; row < kRows; ++row) {
          Pair pair;
          std::memcpy(&pair, tile.rows + 2 * (row * tile.steps + step), sizeof pair);
          const Pairs repeated = Pairs{} + pair;
          AddProducts(partial[row][0], repeated, left, std::make_index_sequence<kLanes>());
          AddProducts(partial[row][1], repeated, right, std::make_index_sequence<kLanes>());
        }
      }
      int32_t narrow[kRows][2 * kLanes];
#pragma unroll
      for (size_t row = 0; row < kRows; ++row) {
        std::memcpy(narrow[row], &partial[row][0], sizeof(Pairs));
        std::memcpy(narrow[row] + kLanes, &partial[row][1], sizeof(Pairs));
      }
#pragma nounroll
      for (size_t row = 0; row < kRows; ++row) {
        for (size_t at = 0; at < 2 * kLanes; ++at) sums[row][column + at] += narrow[row][at];
      }
    }
  }
}

void ComputePortably(const Tile& tile, Sums& sums) { Compute<4>(tile, sums); }
#ifdef __x86_64__
[[gnu::target("avx2")]] void ComputeWithAvx2(const Tile& tile, Sums& sums) {
  Compute<8>(tile, sums);
}
[[gnu::target("avx512bw,avx512vnni"), clang::min_vector_width(512)]] void ComputeWithVnni(
    const Tile& tile, Sums& sums) {
  Compute<16>(tile, sums);
}
#endif

auto BestKernel() {
#ifdef __x86_64__
  if (HasAvx2() && cpuinfo_has_x86_avx512bw() && cpuinfo_has_x86_avx512vnni())
    return ComputeWithVnni;
  if (HasAvx2()) return ComputeWithAvx2;
#endif
  return ComputePortably;
}

}  // namespace

void MultiplyRows(const Product& product, size_t first_row, size_t end_row) {
  const auto compute = BestKernel();
  const size_t steps = (product.depth + 1) / 2, safe_steps = INT32_MAX / 2 / product.largest_term;
  const size_t tile_size = steps * kColumns;
  const size_t tiles = std::clamp<size_t>(kPackedBytes / sizeof(Pair) / tile_size, 1,
                                          (product.columns + kColumns - 1) / kColumns);
  // With an odd depth, each last pair keeps a zero.
  std::vector<int16_t> rows(2 * steps * kRows), column(2 * steps);
  std::vector<Pair> packed(tiles * tile_size);

  for (size_t first = 0; first < product.columns; first += tiles * kColumns) {
    const size_t count = std::min(tiles * kColumns, product.columns - first);
    for (size_t at = 0; at < count; ++at) {
      product.ReadColumn(first + at, column.data());
      Pair* to = &packed[at / kColumns * tile_size + at % kColumns];
      for (size_t step = 0; step < steps; ++step)
        std::memcpy(to + step * kColumns, &column[2 * step], sizeof(Pair));
    }
    for (size_t row = first_row; row < end_row; row += kRows) {
      const size_t row_count = std::min(kRows, end_row - row);
      for (size_t at = 0; at < row_count; ++at) product.ReadRow(row + at, &rows[2 * steps * at]);
      for (size_t done = 0; done < count; done += kColumns) {
        const Tile tile = {rows.data(), &packed[done * steps], steps, safe_steps,
                           std::min(kColumns, count - done)};
        alignas(64) Sums sums;
        compute(tile, sums);
        for (size_t at = 0; at < row_count; ++at)
          product.Store(row + at, first + done, tile.column_count, sums[at]);
      }
    }
  }
}

}  // namespace litesmith
