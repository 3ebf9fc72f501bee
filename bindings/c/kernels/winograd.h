// 3x3 convolutions by Winograd's F(2x2, 3x3), for floats and int8. Include a vectors.h first.
//
// A tile of 2x2 outputs reads 4x4 inputs. After a transform of each that only adds and subtracts,
// the tile takes 16 products for each pair of channels, in place of 36: one matrix product for each
// of the 16 positions. Each output still depends only on its own window. Larger tiles would save
// more, but they round worse, and carry a NaN or a large value into neighbouring outputs.
//
// For int8 it is exact. Inputs and weights are transformed into 16 bits, the weights at four times
// their size so that they stay whole.
#include "kernels/winograd_operator.h"

typedef int32_t Words __attribute__((vector_size(sizeof(Ints)), aligned(4), may_alias));
typedef uint16_t Halves __attribute__((vector_size(sizeof(Ints))));
typedef uint32_t Wholes __attribute__((vector_size(sizeof(Ints))));

INLINE void store(int32_t* to, Ints words) { *(Words*)to = (Words)words; }

// The transforms are the same for floats, for 16-bit inputs and for 32-bit sums.
typedef enum { kFloats, kHalves, kWholes } Kind;

INLINE Ints plus(Ints a, Ints b, Kind kind) {
  if (kind == kFloats) return (Ints)((Floats)a + (Floats)b);
  return kind == kHalves ? (Ints)((Halves)a + (Halves)b) : (Ints)((Wholes)a + (Wholes)b);
}

INLINE Ints minus(Ints a, Ints b, Kind kind) {
  if (kind == kFloats) return (Ints)((Floats)a - (Floats)b);
  return kind == kHalves ? (Ints)((Halves)a - (Halves)b) : (Ints)((Wholes)a - (Wholes)b);
}

// A tile's image and its first output.
typedef struct {
  size_t image, y, x;
} Place;

INLINE Place next_place(const WinogradJob* job, Place place) {
  if (place.x + 2 < job->output_width) return (Place){place.image, place.y, place.x + 2};
  if (place.y + 2 < job->output_height) return (Place){place.image, place.y + 2, 0};
  return (Place){place.image + 1, 0, 0};
}

// Transforms one tile's inputs into a row of each position's matrix.
INLINE void transform_input(const WinogradJob* job, Place place, int32_t* to, bool is_float) {
  const Kind kind = is_float ? kFloats : kHalves;
  const size_t depth = job->depth, step = job->input_step,
               pixel_bytes = job->channels * job->element_bytes;
  const char* pixels[16];
#pragma nounroll
  for (size_t y = 0; y < 4; ++y) {
    UNROLLED for (size_t x = 0; x < 4; ++x) {
      // Above or left of the image, these wrap round and so are too large.
      const size_t row = place.y + y - job->padding_top, column = place.x + x - job->padding_left;
      const size_t pixel = (place.image * job->height + row) * job->width + column;
      pixels[4 * y + x] = row < job->height && column < job->width
                              ? job->input + pixel * pixel_bytes
                              : job->padding;
    }
  }
  for (size_t next = 0; next < depth; next += kLanes) {
    // The last vector of floats overlaps. That of int8 runs on, into a row that is written later.
    const size_t at = is_float ? smaller(next, depth - kLanes) : next;
    const size_t count = smaller(job->channels - 2 * at, 2 * kLanes);
    Ints down[4][4];
    UNROLLED for (int x = 0; x < 4; ++x) {
      Ints own[4];
      UNROLLED for (int y = 0; y < 4; ++y) {
        const char* pixel = pixels[4 * y + x];
        own[y] = is_float ? load(pixel + 4 * at) : load_widened(pixel + 2 * at, count, true);
      }
      down[0][x] = minus(own[0], own[2], kind);
      down[1][x] = plus(own[1], own[2], kind);
      down[2][x] = minus(own[2], own[1], kind);
      down[3][x] = minus(own[1], own[3], kind);
    }
    int32_t* row = to + at;
    UNROLLED for (int y = 0; y < 4; ++y, row += 4 * step) {
      store(row, minus(down[y][0], down[y][2], kind));
      store(row + step, plus(down[y][1], down[y][2], kind));
      store(row + 2 * step, minus(down[y][2], down[y][1], kind));
      store(row + 3 * step, minus(down[y][1], down[y][3], kind));
    }
  }
}

// Multiplies kTileRows rows with one or two vectors of columns.
INLINE void multiply_words(const int32_t* rows, const int32_t* weights, size_t depth, int32_t* to,
                           int vectors, bool is_float) {
  Ints sums[kTileRows][2] = {0};
#pragma nounroll
  for (size_t at = 0; at < depth; ++at, weights += 2 * kLanes) {
    const Ints loaded[2] = {load(weights), load(weights + (vectors - 1) * kLanes)};
    UNROLLED for (int row = 0; row < kTileRows; ++row) {
      const Ints input = repeat_32(rows[row * depth + at]);
      UNROLLED for (int v = 0; v < vectors; ++v) {
        sums[row][v] =
            is_float ? (Ints)multiply_add((Floats)input, (Floats)loaded[v], (Floats)sums[row][v])
                     : add_pairs(sums[row][v], input, loaded[v]);
      }
    }
  }
  UNROLLED for (int row = 0; row < kTileRows; ++row) {
    UNROLLED for (int v = 0; v < vectors; ++v) store(to + (2 * row + v) * kLanes, sums[row][v]);
  }
}

// Turns one vector of each position's sums into the tile's four.
INLINE void transform_sums(const int32_t* sums, size_t step, Ints outputs[4], Kind kind) {
  Ints down[2][4];
  UNROLLED for (int x = 0; x < 4; ++x, sums += step) {
    const Ints second = load(sums + 4 * step), third = load(sums + 8 * step);
    down[0][x] = plus(plus(load(sums), second, kind), third, kind);
    down[1][x] = minus(minus(second, third, kind), load(sums + 12 * step), kind);
  }
  UNROLLED for (int y = 0; y < 2; ++y) {
    outputs[2 * y] = plus(plus(down[y][0], down[y][1], kind), down[y][2], kind);
    outputs[2 * y + 1] = minus(minus(down[y][1], down[y][2], kind), down[y][3], kind);
  }
}

// Stores `count` channels of one tile's outputs, from the `first` on.
INLINE void transform_output(const WinogradJob* job, Place place, const int32_t* sums, size_t first,
                             size_t count, bool is_float) {
  Ints results[2][4];
#pragma nounroll
  for (size_t v = 0; v < 2; ++v) {
    const size_t at = v * kLanes < count ? v * kLanes : 0;
    Ints* own = results[v];
    transform_sums(sums + at, job->sum_step, own, is_float ? kFloats : kWholes);
    const Ints bias = load(job->biases + first + at);
    UNROLLED for (int pixel = 0; pixel < 4; ++pixel) {
      if (is_float) {
        own[pixel] = (Ints)clamped((Floats)plus(own[pixel], bias, kFloats), repeat_float(job->low),
                                   repeat_float(job->high));
      } else {
        const Ints sum = add_32((Ints)((Words)own[pixel] >> 2), bias);
        own[pixel] = scaled(sum, (Floats)load(job->scales + first + at), repeat_float(job->high));
      }
    }
  }
#pragma nounroll
  for (size_t pixel = 0; pixel < 4; ++pixel) {
    const size_t y = place.y + pixel / 2, x = place.x + pixel % 2;
    if (y >= job->output_height || x >= job->output_width) continue;
    const size_t at =
        ((place.image * job->output_height + y) * job->output_width + x) * job->columns + first;
    if (is_float) {
      float* to = (float*)job->output + at;
      store_floats(to, count, (Floats)results[0][pixel]);
      if (count > kLanes) store_floats(to + kLanes, count - kLanes, (Floats)results[1][pixel]);
    } else {
      store_narrowed((uint8_t*)job->output + at, count, join(results[0][pixel], results[1][pixel]),
                     repeat_16(job->zero_point), repeat_16(job->low + job->zero_point), true);
    }
  }
}

// Computes one block of tiles.
INLINE void compute_block(const WinogradJob* shared, size_t thread, size_t block, bool is_float) {
  const WinogradJob job = *shared;  // A copy, which no store can change.
  const size_t depth = job.depth, first_tile = block * job.block_tiles;
  const size_t count = smaller(job.block_tiles, job.tiles - first_tile);
  const size_t rows = (count + kTileRows - 1) / kTileRows * kTileRows;
  int32_t *const inputs = job.scratch + thread * job.thread_step, *const sums =
                                                                      inputs + 16 * job.input_step;
  const size_t tile_row = first_tile / job.tiles_across;
  const Place start = {tile_row / job.tiles_down, tile_row % job.tiles_down * 2,
                       first_tile % job.tiles_across * 2};

  Place place = start;
  for (size_t row = 0; row < rows; ++row) {  // Spare rows repeat the last tile.
    transform_input(&job, place, inputs + row * depth, is_float);
    if (row + 1 < count) place = next_place(&job, place);
  }
  const int32_t* weights = job.weights;
  for (size_t first = 0; first < job.columns; first += 2 * kLanes) {
    const size_t columns = smaller(2 * kLanes, job.columns - first);
#pragma nounroll
    for (size_t position = 0; position < 16; ++position, weights += depth * 2 * kLanes) {
      for (size_t row = 0; row < rows; row += kTileRows) {
        const int32_t* from = inputs + position * job.input_step + row * depth;
        int32_t* to = sums + position * job.sum_step + row * 2 * kLanes;
        if (columns > kLanes) {
          multiply_words(from, weights, depth, to, 2, is_float);
        } else {
          multiply_words(from, weights, depth, to, 1, is_float);
        }
      }
    }
    place = start;
    for (size_t row = 0; row < count; ++row, place = next_place(&job, place)) {
      transform_output(&job, place, sums + row * 2 * kLanes, first, columns, is_float);
    }
  }
}

static void float_block(const WinogradJob* job, size_t thread, size_t block) {
  compute_block(job, thread, block, true);
}
static void int8_block(const WinogradJob* job, size_t thread, size_t block) {
  compute_block(job, thread, block, false);
}

static const Winograd float_winograd = {float_block, kTileRows, 2 * kLanes};
UNUSED static const Winograd int8_winograd = {int8_block, kTileRows, 2 * kLanes};
