// Compares one instruction set's kernels with plain loops, on seeded shapes and values.
//
//   check CASES
//
// Every buffer ends at a page that cannot be touched, and the kernels get a small stack.
#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "guarded.h"
#include "kernels/kernels.h"
#include "src/xnnpack/pack.h"

#define JOIN(a, b) a##b
#define OF_ISA(name, isa) JOIN(name, isa)

Gemm OF_ISA(litesmith_qs8_qc8w_gemm_, ISA)(void), OF_ISA(litesmith_qu8_gemm_, ISA)(void);
Depthwise OF_ISA(litesmith_qs8_qc8w_dwconv_, ISA)(void), OF_ISA(litesmith_qu8_dwconv_, ISA)(void);

typedef struct {
  bool is_signed;
  int input_zero, weight_zero, output_zero, least, most;
  int32_t* biases;
  float* scales;
  union xnn_qs8_qc8w_conv_minmax_params int8;
  union xnn_qu8_conv_minmax_params uint8;
} Op;

static int value(const Op* op, uint8_t byte) { return op->is_signed ? (int8_t)byte : byte; }
static const void* params(const Op* op) { return op->is_signed ? (void*)&op->int8 : &op->uint8; }

static Op seeded_op(bool is_signed, int channels, int terms) {
  const int low = is_signed ? -128 : 0, high = low + 255;
  Op op = {is_signed, between(low, high), is_signed ? 0 : between(0, 255), between(low, high), low,
           high};
  if (!between(0, 2)) op.least = between(low, low + 100), op.most = between(op.least, high);
  op.biases = guarded(channels * sizeof(int32_t));
  op.scales = guarded(channels * sizeof(float));
  // Powers of two give ties. The largest scales take a product past the range of an integer.
  const int kind = between(0, 9);
  for (int at = 0; at < channels; ++at) {
    op.biases[at] = kind ? between(-9999, 9999) : between(-(1 << 29), 1 << 29);
    op.scales[at] = between(50, 200) / (20000 * sqrtf(terms));
    if (kind < 2) op.scales[at] = kind ? 1.0f / (1 << between(1, 9)) : 255.0f;
    if (!is_signed) op.scales[at] = op.scales[0];
  }
  op.int8.fp32_scalar = (__typeof__(op.int8.fp32_scalar)){op.output_zero, op.least, op.most};
  op.uint8.fp32_scalar = (__typeof__(op.uint8.fp32_scalar)){op.weight_zero, op.scales[0],
                                                            op.output_zero, op.least, op.most};
  return op;
}

static uint8_t requantized(const Op* op, int channel, int32_t sum) {
  const double result =
      rint((float)(sum + op->biases[channel]) * op->scales[channel]) + op->output_zero;
  return (uint8_t)(int)fmin(fmax(result, op->least), op->most);
}

static void expect(const char* kernel, const uint8_t* got, const uint8_t* wanted, size_t size) {
  if (memcmp(got, wanted, size)) {
    printf("%s differs in case %d\n", kernel, case_number);
    exit(1);
  }
  release_all();
}

// Addresses of runs of input, as XNNPACK gives them: without their offset, or else the padding.
typedef struct {
  const void** given;
  const uint8_t** real;
  const uint8_t* zero;
  size_t offset;
} Runs;

static Runs seeded_runs(const Op* op, int count, int channels) {
  const int size = channels * 3;
  const uint8_t* input = seeded(size + kMayRead, op->is_signed);
  Runs runs = {guarded(count * sizeof(void*)), guarded(count * sizeof(void*)),
               memset(guarded(channels + kMayRead), op->input_zero, channels), (size_t)1 << 46};
  for (int at = 0; at < count; ++at) {
    const int choice = between(0, 5);
    runs.real[at] =
        choice ? input + (choice == 1 ? size - channels : between(0, size - channels)) : runs.zero;
    runs.given[at] = choice ? (void*)((uintptr_t)runs.real[at] - runs.offset) : runs.zero;
  }
  return runs;
}

static void check_gemm(Gemm gemm, bool is_signed) {
  const bool is_direct = between(0, 1);
  const int rows = between(1, gemm.rows), columns = between(1, 3 * gemm.columns);
  const int taps = is_direct ? 1 : between(1, 9);
  const int channels = between(0, 15) ? between(1, 70) : between(2000, 9000) / taps;
  const Op op = seeded_op(is_signed, columns, taps * channels);
  const uint8_t* weights = seeded(columns * taps * channels, is_signed);

  const int tiles = (columns + gemm.columns - 1) / gemm.columns,
            extra = is_signed ? 4 * gemm.columns : 0;
  const int tile_bytes =
      gemm.columns * (4 + taps * ((channels + gemm.step - 1) / gemm.step * gemm.step)) + extra;
  uint8_t* packed = guarded(tiles * tile_bytes);
  const struct xnn_qs8_packing_params int8 = {op.input_zero};
  const struct xnn_qu8_packing_params uint8 = {op.input_zero, op.weight_zero};
  (is_signed ? litesmith_pack_int8 : litesmith_pack_uint8)(
      1, columns, taps, channels, gemm.columns, gemm.step, 1, weights, op.biases, NULL, packed,
      extra, is_signed ? (const void*)&int8 : &uint8);
  for (int at = 0; is_signed && at < columns; ++at) {
    memcpy(packed + (at / gemm.columns + 1) * tile_bytes - extra + at % gemm.columns * 4,
           &op.scales[at], 4);
  }

  const int stride = columns + between(0, 5), size = (rows - 1) * stride + columns;
  uint8_t *got = guarded(size), *wanted = guarded(size);
  const Runs runs = seeded_runs(&op, taps * gemm.rows, channels);
  if (is_direct) {
    const int input_stride = channels + between(0, 5);
    const uint8_t* input = seeded((rows - 1) * input_stride + channels + kMayRead, is_signed);
    for (int row = 0; row < rows; ++row) runs.real[row] = input + row * input_stride;
    gemm.direct(rows, columns, channels, input, input_stride, packed, got, stride, gemm.columns,
                params(&op));
  } else {
    gemm.indirect(rows, columns, channels, taps * gemm.rows * sizeof(void*), runs.given, packed,
                  got, stride, gemm.columns, runs.offset, runs.zero, params(&op));
  }
  for (int row = 0; row < rows; ++row) {
    for (int column = 0; column < columns; ++column) {
      int32_t sum = 0;
      for (int at = 0; at < taps * channels; ++at) {
        const int input = value(&op, runs.real[at / channels * gemm.rows + row][at % channels]);
        sum += (input - op.input_zero) *
               (value(&op, weights[column * taps * channels + at]) - op.weight_zero);
      }
      wanted[row * stride + column] = requantized(&op, column, sum);
    }
  }
  expect("gemm", got, wanted, size);
}

static void check_depthwise(xnn_dwconv_ukernel_fn kernel, int taps, int tile, bool is_signed) {
  const int channels = between(1, 3 * tile), step = between(1, taps);
  const int width = between(0, 15) ? between(1, 9) : between(100, 600);
  const Op op = seeded_op(is_signed, channels, taps);
  const uint8_t* weights = seeded(taps * channels, is_signed);

  // This is the layout of XNNPACK's own packing.
  const int tile_bytes = tile * (4 + taps + (is_signed ? 4 : 0));
  uint8_t* packed = guarded((channels + tile - 1) / tile * tile_bytes);
  for (int channel = 0; channel < channels; ++channel) {
    uint8_t* own = packed + channel / tile * tile_bytes;
    int32_t bias = op.biases[channel];
    for (int tap = 0; tap < taps; ++tap) {
      own[(4 + tap) * tile + channel % tile] = weights[tap * channels + channel];
      bias -= op.input_zero * (value(&op, weights[tap * channels + channel]) - op.weight_zero);
    }
    memcpy(own + channel % tile * 4, &bias, 4);
    if (is_signed) memcpy(own + (4 + taps) * tile + channel % tile * 4, &op.scales[channel], 4);
  }

  const int gap = between(0, 5), size = width * (channels + gap) - gap;
  uint8_t *got = guarded(size), *wanted = guarded(size);
  const Runs runs = seeded_runs(&op, (width - 1) * step + taps, channels);
  kernel(channels, width, runs.given, packed, got, step * sizeof(void*), gap, runs.offset, 0,
         runs.zero, params(&op));
  for (int pixel = 0; pixel < width; ++pixel) {
    for (int channel = 0; channel < channels; ++channel) {
      int32_t sum = 0;
      for (int tap = 0; tap < taps; ++tap) {
        const int input = value(&op, runs.real[pixel * step + tap][channel]);
        sum += (input - op.input_zero) *
               (value(&op, weights[tap * channels + channel]) - op.weight_zero);
      }
      wanted[pixel * (channels + gap) + channel] = requantized(&op, channel, sum);
    }
  }
  expect("depthwise", got, wanted, size);
}

#ifdef WITH_qd8_f32_qc8w_gemm
DynamicGemm OF_ISA(litesmith_qd8_f32_qc8w_gemm_, ISA)(void);

static void check_dynamic(DynamicGemm gemm) {
  const bool is_direct = between(0, 1);
  const int rows = between(1, gemm.rows), columns = between(1, 70),
            taps = is_direct ? 1 : between(1, 9);
  const int channels = between(0, 9) ? between(1, 40) : between(1000, 2500);
  const Op op = {.is_signed = true, .input_zero = between(-128, 127)};
  const int8_t* weights = (int8_t*)seeded(columns * taps * channels, true);
  const int tiles = (columns + gemm.columns - 1) / gemm.columns;
  const size_t tile_bytes = gemm.columns * (12 + taps * (channels + channels % 2));
  uint8_t* packed = guarded(tiles * tile_bytes);
  litesmith_pack_int8(1, columns, taps, channels, gemm.columns, 2, 1, weights, NULL, NULL, packed,
                      gemm.columns * 8, &(struct xnn_qs8_packing_params){1});
  float scales[96], biases[96];
  for (int at = 0; at < tiles * gemm.columns; ++at) {
    uint8_t* end = packed + (at / gemm.columns + 1) * tile_bytes + at % gemm.columns * 4;
    scales[at] = between(1, 999) / 1e5f, biases[at] = between(-999, 999) / 1e2f;
    memcpy(end - 8 * gemm.columns, &scales[at], 4);
    memcpy(end - 4 * gemm.columns, &biases[at], 4);
  }
  struct xnn_qd8_quantization_params* by_row = guarded((is_direct ? rows : 1) * sizeof *by_row);
  for (int row = 0; row < (is_direct ? rows : 1); ++row) {
    by_row[row] = (struct xnn_qd8_quantization_params){
        is_direct ? between(-128, 127) : op.input_zero, between(1, 99) / 1e3f};
  }
  const struct xnn_f32_minmax_params range = {
      {between(0, 1) ? -INFINITY : -3, between(0, 1) ? INFINITY : 6}};
  const Runs runs = seeded_runs(&op, taps * gemm.rows, channels);
  const size_t stride = columns + between(0, 3),
               size = ((rows - 1) * stride + columns) * sizeof(float);
  float *got = guarded(size), *wanted = guarded(size);
  if (is_direct) {
    const uint8_t* input = seeded(rows * channels + kMayRead, true);
    for (int row = 0; row < rows; ++row) runs.real[row] = input + row * channels;
    gemm.direct(rows, columns, channels, input, channels, packed, got, stride * 4, gemm.columns * 4,
                &range, by_row);
  } else {
    // XNNPACK marks padding with one address, and keeps its bytes at another.
    for (int at = 0; at < taps * gemm.rows; ++at) {
      if (runs.given[at] == runs.zero) runs.given[at] = NULL;
    }
    gemm.indirect(rows, columns, channels, taps * gemm.rows * sizeof(void*), runs.given, packed,
                  got, stride * 4, gemm.columns * 4, runs.offset, NULL, runs.zero, &range, by_row);
  }
  for (int row = 0; row < rows; ++row) {
    const struct xnn_qd8_quantization_params own = by_row[is_direct ? row : 0];
    for (int column = 0; column < columns; ++column) {
      int32_t sum = 0;
      for (int at = 0; at < taps * channels; ++at) {
        const int8_t input = runs.real[at / channels * gemm.rows + row][at % channels];
        sum += (input - own.zero_point) * weights[column * taps * channels + at];
      }
      const float result = fmaf(sum * own.inv_scale, scales[column], biases[column]);
      wanted[row * stride + column] = fminf(fmaxf(result, range.scalar.min), range.scalar.max);
    }
  }
  expect("dynamic gemm", (uint8_t*)got, (uint8_t*)wanted, size);
}
#endif

static void* check_all(void* count) {
  const Depthwise int8 = OF_ISA(litesmith_qs8_qc8w_dwconv_, ISA)();
  const Depthwise uint8 = OF_ISA(litesmith_qu8_dwconv_, ISA)();
  for (case_number = 0; case_number < atoi(count); ++case_number) {
    check_gemm(OF_ISA(litesmith_qs8_qc8w_gemm_, ISA)(), true);
    check_gemm(OF_ISA(litesmith_qu8_gemm_, ISA)(), false);
#ifdef WITH_qd8_f32_qc8w_gemm
    check_dynamic(OF_ISA(litesmith_qd8_f32_qc8w_gemm_, ISA)());
#endif
    check_depthwise(int8.taps_3, 3, int8.channels, true);
    check_depthwise(int8.taps_9, 9, int8.channels, true);
    check_depthwise(int8.taps_25, 25, int8.channels, true);
    check_depthwise(uint8.taps_9, 9, uint8.channels, false);
    check_depthwise(uint8.taps_25, 25, uint8.channels, false);
  }
  printf("%d cases agree\n", case_number);
  return NULL;
}

int main(int argc, char** argv) {
  pthread_attr_t attributes;
  pthread_t thread;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, kStackBytes);
  pthread_attr_setguardsize(&attributes, 1 << 20);
  return pthread_create(&thread, &attributes, check_all, argv[1]) || pthread_join(thread, NULL);
}
