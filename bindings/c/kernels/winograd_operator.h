// What the kernels in winograd.h share with the XNNPACK operator in winograd_operator.c.
#ifndef LITESMITH_WINOGRAD_OPERATOR_H_
#define LITESMITH_WINOGRAD_OPERATOR_H_

#include "kernels/kernels.h"

enum { kLeastWinogradChannels = 16, kMostWinogradTiles = 48 };

// One convolution. Tiles count across, then down, then through the batch.
//
// A word is four bytes: a float or, for int8, two 16-bit numbers or a 32-bit sum.
typedef struct {
  const char* input;
  char* output;
  size_t element_bytes;
  size_t height, width, channels;
  size_t depth;  // The words of one pixel's channels, once they are transformed.
  size_t output_height, output_width, columns;
  size_t padding_top, padding_left;
  size_t tiles_down, tiles_across, tiles, block_tiles;
  const int32_t* weights;  // Words, by tile of columns, position, depth and column.
  const int32_t *biases, *scales;
  const char* padding;  // One pixel.
  float low, high;      // For int8 these are in steps, from the zero point.
  int16_t zero_point;
  // Each thread has 16 matrices of transformed inputs, and then 16 of sums. Steps are in words.
  int32_t* scratch;
  size_t thread_step, input_step, sum_step;
} WinogradJob;

typedef struct {
  void (*compute_block)(const WinogradJob* job, size_t thread, size_t block);
  uint8_t rows, columns;  // Of the matrix product that it computes at a time.
} Winograd;

struct winograd_config;
void litesmith_use_float_winograd(struct winograd_config* config, Winograd kernel);
void litesmith_use_int8_winograd(struct winograd_config* config, Winograd kernel);

#endif  // LITESMITH_WINOGRAD_OPERATOR_H_
