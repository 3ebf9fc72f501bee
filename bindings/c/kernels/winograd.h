// Float 3x3 convolutions by Winograd's F(2x2, 3x3). Include a vectors.h first.
//
// A tile of 2x2 outputs reads 4x4 inputs. After a transform of each that only adds and subtracts,
// the tile takes 16 products for each pair of channels, in place of 36: one matrix product for each
// of the 16 positions. Each output still depends only on its own window. Larger tiles would save
// more, but they round worse, and carry a NaN or a large value into neighbouring outputs.
#include <string.h>

#include "kernels/winograd_operator.h"

typedef float Unaligned __attribute__((vector_size(sizeof(Floats)), aligned(4), may_alias));
#define AT(address) (*(Unaligned*)(address))

// Transforms one tile's inputs. `to` has a matrix for each position, `step` floats apart.
static void transform_input(const WinogradJob* job, size_t tile, float* to, size_t step) {
  const size_t channels = job->channels, row = tile / job->tiles_across;
  const ptrdiff_t top = row % job->tiles_down * 2 - job->padding_top;
  const ptrdiff_t left = tile % job->tiles_across * 2 - job->padding_left;
  const float* image = job->input + row / job->tiles_down * job->height * job->width * channels;
  const float* pixels[4][4];
  UNROLLED for (int y = 0; y < 4; ++y) {
    UNROLLED for (int x = 0; x < 4; ++x) {
      const bool is_inside = (size_t)(top + y) < job->height && (size_t)(left + x) < job->width;
      pixels[y][x] =
          is_inside ? image + ((top + y) * job->width + left + x) * channels : job->zeros;
    }
  }
  for (size_t next = 0; next < channels; next += kLanes) {
    const size_t at = smaller(next, channels - kLanes);  // The last vector may overlap.
    Floats down[4][4];
    UNROLLED for (int x = 0; x < 4; ++x) {
      const Floats second = AT(pixels[1][x] + at), third = AT(pixels[2][x] + at);
      down[0][x] = AT(pixels[0][x] + at) - third;
      down[1][x] = second + third;
      down[2][x] = third - second;
      down[3][x] = second - AT(pixels[3][x] + at);
    }
    float* own = to + at;
    UNROLLED for (int y = 0; y < 4; ++y, own += 4 * step) {
      AT(own) = down[y][0] - down[y][2];
      AT(own + step) = down[y][1] + down[y][2];
      AT(own + 2 * step) = down[y][2] - down[y][1];
      AT(own + 3 * step) = down[y][1] - down[y][3];
    }
  }
}

// Multiplies kTileRows rows with one or two vectors of columns.
INLINE void multiply_floats(const float* rows, const float* weights, size_t depth, float* to,
                            int vectors) {
  Floats sums[kTileRows][2] = {0};
#pragma nounroll
  for (size_t at = 0; at < depth; ++at, weights += 2 * kLanes) {
    const Floats loaded[2] = {AT(weights), AT(weights + (vectors - 1) * kLanes)};
    UNROLLED for (int row = 0; row < kTileRows; ++row) {
      const Floats input = repeat_float(rows[row * depth + at]);
      UNROLLED for (int v = 0; v < vectors; ++v) {
        sums[row][v] = __builtin_elementwise_fma(input, loaded[v], sums[row][v]);
      }
    }
  }
  UNROLLED for (int row = 0; row < kTileRows; ++row) {
    UNROLLED for (int v = 0; v < vectors; ++v) AT(to + (row * 2 + v) * kLanes) = sums[row][v];
  }
}

// Turns one tile's sums into `count` of its output channels, from the `first` on.
static void transform_output(const WinogradJob* job, const WinogradTile* tile, const float* sums,
                             size_t step, size_t first, size_t count) {
  const Floats low = repeat_float(job->low), high = repeat_float(job->high);
  for (size_t at = 0; at < count; at += kLanes) {
    Floats down[2][4];
    UNROLLED for (int x = 0; x < 4; ++x) {
      const float* own = sums + x * step + at;
      const Floats second = AT(own + 4 * step), third = AT(own + 8 * step);
      down[0][x] = AT(own) + second + third;
      down[1][x] = second - third - AT(own + 12 * step);
    }
    const Floats bias = AT(job->biases + first + at);
    UNROLLED for (int y = 0; y < 2; ++y) {
      UNROLLED for (int x = 0; x < 2; ++x) {
        if (!tile->outputs[y][x]) continue;
        const Floats sum =
            x ? down[y][1] - down[y][2] - down[y][3] : down[y][0] + down[y][1] + down[y][2];
        store_floats(tile->outputs[y][x] + first + at, count - at, clamped(sum + bias, low, high));
      }
    }
  }
}

// Computes one block of tiles.
static void winograd_block(const WinogradJob* job, size_t thread, size_t block) {
  const size_t channels = job->channels, first_tile = block * job->block_tiles;
  const size_t count = smaller(job->block_tiles, job->tiles - first_tile);
  const size_t rows = (count + kTileRows - 1) / kTileRows * kTileRows;
  float* const inputs = job->scratch + thread * job->scratch_floats;
  float* const sums = inputs + 16 * job->input_step;
  WinogradTile tiles[kMostWinogradTiles];
  for (size_t row = 0; row < rows; ++row) {  // Spare rows repeat the last tile.
    const size_t tile = first_tile + smaller(row, count - 1);
    transform_input(job, tile, inputs + row * channels, job->input_step);
    tiles[row] = winograd_tile(job, tile);
  }
  const float* weights = job->weights;
  for (size_t first = 0; first < job->columns; first += 2 * kLanes) {
    const size_t columns = smaller(2 * kLanes, job->columns - first);
    for (size_t position = 0; position < 16; ++position, weights += channels * 2 * kLanes) {
      for (size_t row = 0; row < rows; row += kTileRows) {
        const float* from = inputs + position * job->input_step + row * channels;
        float* to = sums + position * job->sum_step + row * 2 * kLanes;
        if (columns > kLanes) {
          multiply_floats(from, weights, channels, to, 2);
        } else {
          multiply_floats(from, weights, channels, to, 1);
        }
      }
    }
    for (size_t row = 0; row < count; ++row) {
      transform_output(job, &tiles[row], sums + row * 2 * kLanes, job->sum_step, first, columns);
    }
  }
}

static const Winograd winograd = {winograd_block, kTileRows, 2 * kLanes};
