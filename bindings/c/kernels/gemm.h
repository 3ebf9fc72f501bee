// The matrix product behind convolutions and dense layers. Include a vectors.h first.
//
// A few rows of input are first gathered into a panel, in the form that the multiply instruction
// takes. Each 32-bit word of a row is one step: two 16-bit inputs or, with VNNI, four bytes. A word
// is then repeated across a vector and multiplied with the weights of kLanes outputs at once, so
// each lane of a sum is one whole output, and nothing has to be added across lanes.
#include "kernels/quantization.h"

enum {
  kStep = WITH_VNNI ? 4 : 2,
  kPanelSteps = 6144 / kTileRows,  // This bounds the stack, at 25 kB. Longer rows go in parts.
  kSlack = 16,                     // Gathering writes whole vectors.
};

// Where the rows are. Each has `taps` runs of `channels` bytes.
typedef struct {
  const uint8_t* const* runs;  // By tap, and then by row. There are kTileRows for each tap.
  size_t rows, taps, channels;
  size_t offset;           // To be added to each run's address,
  const uint8_t* zero;     // except to this one,
  const uint8_t* padding;  // in whose place this is read.
} Input;

typedef struct {
  _Alignas(64) int32_t words[kTileRows][kPanelSteps + kSlack];
  // For uint8 with VNNI, the sum of each row's bytes. Those of rows that a tile lacks are not set,
  // and may wrap round.
  uint32_t totals[kTileRows];
} Panel;

INLINE size_t steps_for_each_tap(const Input* input) {
  return (input->channels + kStep - 1) / kStep;
}

// Copies `chunk` bytes at a time: 16, or with VNNI also 32.
INLINE void gather_run(int32_t* to, const uint8_t* from, size_t steps, size_t chunk,
                       bool is_signed) {
  const int32_t* const end = to + steps;
#pragma nounroll
  do {
#if WITH_VNNI
    // Its inputs are unsigned. For int8, the packed bias allows for the 128.
    const __m256i sign_bits = _mm256_set1_epi8(is_signed ? -128 : 0);
    if (chunk == 32) {
      _mm256_storeu_si256((__m256i*)to, _mm256_loadu_si256((const __m256i*)from) ^ sign_bits);
    } else {
      _mm_storeu_si128((__m128i*)to,
                       _mm_loadu_si128((const __m128i*)from) ^ _mm256_castsi256_si128(sign_bits));
    }
#else
    copy_widened(to, from, is_signed);
#endif
    from += chunk;
    to += chunk / kStep;
  } while (to < end);
}

#if WITH_VNNI
INLINE int32_t total_of_bytes(int32_t* words, size_t count) {
  const __m256i zero = _mm256_setzero_si256();
  __m256i totals = zero;
  _mm256_storeu_si256((__m256i*)(words + count), zero);
  _Pragma("nounroll") for (size_t at = 0; at < count; at += 8) {
    totals =
        _mm256_add_epi64(totals, _mm256_sad_epu8(_mm256_load_si256((__m256i*)(words + at)), zero));
  }
  return (int32_t)__builtin_reduce_add(totals);
}
#endif

INLINE void gather_tap(Panel* panel, size_t at, const uint8_t* const* runs, const Input* input,
                       size_t skipped, size_t steps, size_t chunk, bool is_signed) {
  const size_t rows = input->rows, offset = input->offset;
  const uint8_t *const zero = input->zero, *const padding = input->padding;
  UNROLLED for (size_t row = 0; row < kTileRows; ++row) {
    if (row == rows) break;
    const uint8_t* run = runs[row] == zero ? padding : runs[row] + offset;
    gather_run(&panel->words[row][at], run + skipped * kStep, steps, chunk, is_signed);
  }
}

// Fills a panel with `count` steps of each row, from the step `first` on.
INLINE void gather(Panel* panel, const Input* input, size_t first, size_t count, bool is_signed) {
  const size_t tap_steps = steps_for_each_tap(input);
  const uint8_t* const* runs = input->runs;
  size_t skipped = 0;
  if (first) {
    runs += first / tap_steps * kTileRows;
    skipped = first % tap_steps;
  }
  for (size_t done = 0; done < count; runs += kTileRows, skipped = 0) {
    const size_t steps = smaller(tap_steps - skipped, count - done);
    if (steps * kStep <= 16) {  // As for an image. With a constant length, a run needs no loop.
      gather_tap(panel, done, runs, input, skipped, 1, 16, is_signed);
    } else if (WITH_VNNI && steps == 8) {
      gather_tap(panel, done, runs, input, skipped, 1, 32, is_signed);
    } else if (WITH_VNNI && steps % 8 == 0) {
      gather_tap(panel, done, runs, input, skipped, steps, 32, is_signed);
    } else {
      gather_tap(panel, done, runs, input, skipped, steps, 16, is_signed);
    }
    done += steps;
  }
#if WITH_VNNI
  for (size_t row = 0; !is_signed && row < input->rows; ++row)
    panel->totals[row] = total_of_bytes(panel->words[row], count);
#endif
}

// These are not inlined, since each shape of tile would get a copy.
__attribute__((noinline)) static void gather_int8(Panel* panel, const Input* input, size_t first,
                                                  size_t count) {
  gather(panel, input, first, count, true);
}

__attribute__((noinline)) static void gather_uint8(Panel* panel, const Input* input, size_t first,
                                                   size_t count) {
  gather(panel, input, first, count, false);
}

// What one call is to compute.
typedef struct {
  Input input;
  size_t steps, columns;
  const uint8_t* weights;  // For each tile of columns: biases, weights by step, and any scales.
  uint8_t* output;
  size_t row_stride, tile_stride;
  Quantization quantization;
} Product;

// Adds the products of a panel and some weights to the sums of a tile.
INLINE void accumulate(Ints sums[][2], const Panel* panel, size_t count, const uint8_t* weights,
                       const Quantization* quantization, int rows, int vectors, bool is_signed) {
#if WITH_VNNI
  // Its weights are signed. So uint8 ones lose 128, and what that leaves out is added here.
  const Ints sign_bits = repeat_32(is_signed ? 0 : 0x80808080);
  UNROLLED for (int row = 0; row < rows; ++row) {
    if (is_signed) continue;
    const Ints left_out = repeat_32(panel->totals[row] * (128 - quantization->weight_zero_point));
    UNROLLED for (int v = 0; v < vectors; ++v) sums[row][v] = add_32(sums[row][v], left_out);
  }
#else
  const Ints zero_point = repeat_16(quantization->weight_zero_point);
#endif
  const int32_t *words = panel->words[0], *const end = words + count;
#pragma nounroll
  do {
    Ints loaded[2];
    UNROLLED for (int v = 0; v < vectors; ++v) {
      const uint8_t* from = weights + v * kLanes * kStep;
#if WITH_VNNI
      loaded[v] = load(from) ^ sign_bits;
#else
      loaded[v] = load_weights(from, kLanes * kStep, zero_point, is_signed);
#endif
    }
    UNROLLED for (int row = 0; row < rows; ++row) {
      const Ints inputs = repeat_32(words[row * (kPanelSteps + kSlack)]);
      UNROLLED for (int v = 0; v < vectors; ++v) {
#if WITH_VNNI
        sums[row][v] = add_quads(sums[row][v], inputs, loaded[v]);
#else
        sums[row][v] = add_pairs(sums[row][v], inputs, loaded[v]);
#endif
      }
    }
    weights += kTileColumns * kStep;
  } while (++words != end);
}

// Computes one tile, of `rows` rows and one or two vectors of columns. The panel must hold the
// first part of the rows, and does so again afterwards.
INLINE void compute_tile(const Product* product, Panel* panel, const uint8_t* weights,
                         uint8_t* output, size_t columns, int rows, int vectors, bool is_signed) {
  const __auto_type fill = is_signed ? gather_int8 : gather_uint8;
  const Quantization* quantization = &product->quantization;
  Ints sums[kTileRows][2];
  UNROLLED for (int row = 0; row < rows; ++row) {
    UNROLLED for (int v = 0; v < vectors; ++v) sums[row][v] = load((const Ints*)weights + v);
  }
  weights += kTileColumns * sizeof(int32_t);

  for (size_t done = 0;;) {
    const size_t count = smaller(product->steps - done, kPanelSteps);
    accumulate(sums, panel, count, weights, quantization, rows, vectors, is_signed);
    weights += count * kTileColumns * kStep;
    done += count;
    if (__builtin_expect(done == product->steps, 1)) break;
    fill(panel, &product->input, done, smaller(product->steps - done, kPanelSteps));
  }

  Floats scales[2];
  UNROLLED for (int v = 0; v < vectors; ++v) {
    scales[v] =
        is_signed ? (Floats)load((const Ints*)weights + v) : repeat_float(quantization->scale);
  }
  const Floats most = repeat_float(quantization->most);
  const Ints zero_point = repeat_16(quantization->zero_point),
             least = repeat_16(quantization->least);
  const size_t row_stride = product->row_stride, real_rows = product->input.rows;
  UNROLLED for (int row = 0; row < rows; ++row) {
    if (row && (size_t)row == real_rows) break;
    const Ints first = scaled(sums[row][0], scales[0], most);
    const Ints second = vectors == 2 ? scaled(sums[row][1], scales[1], most) : first;
    store_narrowed(output, columns, join(first, second), zero_point, least, is_signed);
    output += row_stride;
  }
  if (__builtin_expect(product->steps > kPanelSteps, 0))
    fill(panel, &product->input, 0, kPanelSteps);
}

INLINE void compute_rows(const Product* product, Panel* panel, int rows, bool is_signed) {
  const size_t scale_bytes = is_signed ? sizeof(float) : 0;
  const size_t tile_bytes = kTileColumns * (sizeof(int32_t) + product->steps * kStep + scale_bytes);
  const uint8_t* weights = product->weights;
  uint8_t* output = product->output;
  ptrdiff_t left = product->columns;
  for (; left > kLanes;
       left -= kTileColumns, weights += tile_bytes, output += product->tile_stride) {
    compute_tile(product, panel, weights, output, smaller(left, kTileColumns), rows, 2, is_signed);
  }
  if (left > 0) compute_tile(product, panel, weights, output, left, rows, 1, is_signed);
}

INLINE void multiply(Product* product, const void* params, bool is_signed) {
  Panel panel;
  product->steps = product->input.taps * steps_for_each_tap(&product->input);
  product->quantization = quantization_of(params, is_signed);
  const size_t rows = product->input.rows, count = smaller(product->steps, kPanelSteps);
  (is_signed ? gather_int8 : gather_uint8)(&panel, &product->input, 0, count);
  if (rows == 1) {
    compute_rows(product, &panel, 1, is_signed);
  } else if (rows <= 4) {
    compute_rows(product, &panel, 4, is_signed);
  } else {
    compute_rows(product, &panel, kTileRows, is_signed);
  }
}

// The rest has the signatures that XNNPACK calls.
#define DEFINE_GEMM(type, is_signed)                                                           \
  __attribute__((noinline)) static void type##_indirect(                                       \
      size_t rows, size_t columns, size_t channels, size_t runs_bytes, const void** runs,      \
      const void* weights, void* output, size_t row_stride, size_t tile_stride, size_t offset, \
      const void* zero, const void* params) {                                                  \
    const size_t taps = runs_bytes / (kTileRows * sizeof(void*));                              \
    Product product = {                                                                        \
        .input = {(const uint8_t* const*)runs, rows, taps, channels, offset, zero, zero},      \
        .columns = columns,                                                                    \
        .weights = weights,                                                                    \
        .output = output,                                                                      \
        .row_stride = row_stride,                                                              \
        .tile_stride = tile_stride};                                                           \
    multiply(&product, params, is_signed);                                                     \
  }                                                                                            \
  static void type##_direct(size_t rows, size_t columns, size_t channels, const void* input,   \
                            size_t input_stride, const void* weights, void* output,            \
                            size_t row_stride, size_t tile_stride, const void* params) {       \
    const void* runs[kTileRows];                                                               \
    for (size_t row = 0; row < kTileRows; ++row) {                                             \
      runs[row] = (const void*)((uintptr_t)input + row * input_stride);                        \
    }                                                                                          \
    type##_indirect(rows, columns, channels, sizeof runs, runs, weights, output, row_stride,   \
                    tile_stride, 0, NULL, params);                                             \
  }                                                                                            \
  static const Gemm type##_gemm = {type##_direct, type##_indirect, kTileRows, kTileColumns, kStep};

DEFINE_GEMM(int8, true)
DEFINE_GEMM(uint8, false)
