// What the kernels in winograd.h share with the XNNPACK operator in winograd_operator.c.
#ifndef LITESMITH_WINOGRAD_OPERATOR_H_
#define LITESMITH_WINOGRAD_OPERATOR_H_

#include "kernels/kernels.h"

enum { kLeastWinogradChannels = 16, kMostWinogradTiles = 48 };

// One convolution. Tiles count across, then down, then through the batch.
typedef struct {
  const float* input;
  float* output;
  size_t height, width, channels;
  size_t output_height, output_width, columns;
  size_t padding_top, padding_left;
  size_t tiles_down, tiles_across, tiles, block_tiles;
  // By tile of columns, position, input channel and column.
  const float* weights;
  const float *biases, *zeros;
  float low, high;
  // Each thread has 16 matrices of transformed inputs, and then 16 of sums.
  float* scratch;
  size_t scratch_floats, input_step, sum_step;
} WinogradJob;

typedef struct {
  void (*compute_block)(const WinogradJob* job, size_t thread, size_t block);
  uint8_t rows, columns;  // Of the matrix product that it computes at a time.
} Winograd;

typedef struct {
  float* outputs[2][2];  // Null past the edge of the image.
} WinogradTile;

INLINE WinogradTile winograd_tile(const WinogradJob* job, size_t tile) {
  const size_t row = tile / job->tiles_across, image = row / job->tiles_down;
  const size_t top = row % job->tiles_down * 2, left = tile % job->tiles_across * 2;
  WinogradTile found = {0};
  for (size_t y = 0; y < 2 && top + y < job->output_height; ++y) {
    for (size_t x = 0; x < 2 && left + x < job->output_width; ++x) {
      const size_t pixel = (image * job->output_height + top + y) * job->output_width + left + x;
      found.outputs[y][x] = job->output + pixel * job->columns;
    }
  }
  return found;
}

struct winograd_config;
void litesmith_use_winograd(struct winograd_config* config, Winograd kernel);

#endif  // LITESMITH_WINOGRAD_OPERATOR_H_
